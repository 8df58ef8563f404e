package worktree

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
)

// globalAttributesFile, in a git directory of the store's, has the attributes that any .gitattributes overrules.
const globalAttributesFile = "info/global-attributes"

// readRules reads a file of ignore or attribute rules, so that others can be joined to it.
func readRules(name string) string {
	return strings.TrimPrefix(disk.ReadSmall(name), "\ufeff") + "\n"
}

// globalRulesFile names the user's file for all repositories.
func (r *repository) globalRulesFile(setting, defaultName string) string {
	name, isSet := r.settings[setting]
	if isSet {
		return resolve(r.root, name)
	}
	home, _ := os.UserHomeDir()
	return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git", defaultName)
}

// sharedIgnoreFiles are those that hold beside the .gitignore files, the weakest first.
func (r *repository) sharedIgnoreFiles() []string {
	return []string{r.globalRulesFile("core.excludesfile", "ignore"), filepath.Join(r.common, "info", "exclude")}
}

// addRules appends to a file of rules in the git directory.
func addRules(g git.Repo, file, rules string) error {
	name := filepath.Join(g.Dir, file)
	return os.WriteFile(name, []byte(disk.ReadSmall(name)+rules), 0o600)
}

var errUTF16Rules = errors.New("has text in UTF-16, which git cannot read, so what it names is not ignored; save it as UTF-8")

// refuseUTF16 fails for an ignore file that PowerShell's > has written, or its >> has added to.
// The secrets that it was meant to hide would be copied.
func refuseUTF16(ignoreFiles ...string) error {
	for _, name := range ignoreFiles {
		if strings.Contains(disk.ReadSmall(name), "\x00") {
			return fmt.Errorf("%s %w", name, errUTF16Rules)
		}
	}
	return nil
}

// refuseUTF16Above looks at each .gitignore that could have ignored one of the files.
func (s *snapshot) refuseUTF16Above(files []git.Entry) error {
	seen := map[string]bool{}
	var names []string
	for _, e := range files {
		for folder := path.Dir(e.Path); !seen[folder]; folder = path.Dir(folder) {
			seen[folder] = true
			names = append(names, filepath.Join(s.repo.root, folder, ".gitignore"))
		}
	}
	return refuseUTF16(names...)
}
