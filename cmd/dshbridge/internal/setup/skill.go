package setup

import (
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dshbridge/cmd/dshbridge/internal/configfile"
)

//go:embed SKILL.md
var skill string

// checksumMark begins an installed skill's last line, by which setup knows one that nobody has edited.
const checksumMark = "<!-- dshbridge setup v1 "

func withChecksum(text string) string {
	return fmt.Sprintf("%s%s%.4x -->\n", text, checksumMark, sha256.Sum256([]byte(text)))
}

func (c Client) skillPath() string { return filepath.Join(c.skills, "dsh-delegate", "SKILL.md") }

// readSkill reports whether the skill is there, and if so whether it is as some release wrote it.
func readSkill(path string) (found, unedited bool, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, false, nil
	}
	text, _, _ := strings.Cut(string(data), checksumMark)
	return true, string(data) == withChecksum(text), err
}

func (r Request) installSkill() error {
	path := r.Client.skillPath()
	switch found, unedited, err := readSkill(path); {
	case err != nil:
		return err
	case found && !unedited:
		r.printf("The skill %s has your edits, so it stays. Delete it to get the current one.", path)
		return nil
	}
	if err := configfile.Replace(path, withChecksum(skill), false); err != nil {
		return err
	}
	r.printf("Installed the skill %s.", path)
	return nil
}

func (r Request) removeSkill() error {
	if r.Client.skills == "" {
		return nil
	}
	path := r.Client.skillPath()
	clients := Clients(r.Home)
	user := slices.IndexFunc(clients, func(c Client) bool { return c.skills == r.Client.skills && len(c.registered()) > 0 })
	switch found, unedited, err := readSkill(path); {
	case err != nil || !found:
		return err
	case user >= 0:
		r.printf("The skill %s stays for %s.", path, clients[user].Title)
	case !unedited:
		r.printf("The skill %s has your edits, so it stays.", path)
	default:
		if err := os.Remove(path); err != nil {
			return err
		}
		_ = os.Remove(filepath.Dir(path)) // It fails if the user has put more there.
		r.printf("Removed the skill %s.", path)
	}
	return nil
}
