package companion

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dshbridge/internal/atomicfile"
)

// The profiles of `dsh web` and of DSH Desktop.
const (
	WebProfile     = "web"
	DesktopProfile = "desktop"
)

// HasProfile reports whether the home has a profile of that name.
func (c *Client) HasProfile(name string) bool {
	info, err := os.Stat(filepath.Join(c.home, "profiles", name))
	return c.home != "" && err == nil && info.IsDir()
}

// profileHasRun looks for the manifest that DSH writes when it first starts a profile.
func (c *Client) profileHasRun(name string) bool {
	_, err := os.Stat(filepath.Join(c.home, "profiles", name, "package.json"))
	return c.home != "" && err == nil
}

// InstalledIn reports whether a profile loads the full companion.
func (c *Client) InstalledIn(profile string) bool {
	rows, _ := installedRows(c.home)
	return slices.ContainsFunc(rows, func(r installedRow) bool { return r.profile == profile && !r.disabled && isFull(r.module) })
}

// UsualProfiles are those to install into when the user names none. Desktop's comes first, so that
// the companion already answers if the DSH that the web profile's install waits for is Desktop.
func (c *Client) UsualProfiles() []string {
	switch {
	case !c.HasProfile(DesktopProfile):
		return []string{WebProfile}
	case !c.HasProfile(WebProfile):
		return []string{DesktopProfile}
	}
	return []string{DesktopProfile, WebProfile}
}

func patchPath(home, profile string) string {
	return filepath.Join(home, "profiles", profile, "cordis.patch.yml")
}

// readPatch gives the text of a patch file and the path to write it at, which is a link's target.
// A file that is not there is empty.
func readPatch(path string) (text, target string, err error) {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return "", path, nil
	}
	if target, err = filepath.EvalSymlinks(path); err != nil {
		return "", "", fmt.Errorf("it is a broken link (%w)", err)
	}
	data, err := atomicfile.Read(target)
	return string(data), target, err
}

// An installedRow is the companion's row in one profile.
type installedRow struct {
	profile, path, module string
	disabled              bool
}

// installedRows finds the companion in every profile. It is not sure if a file that may name it cannot be read.
func installedRows(home string) (rows []installedRow, sure bool) {
	sure = true
	profiles, _ := os.ReadDir(filepath.Join(home, "profiles"))
	for _, profile := range profiles {
		if profile.Type().IsRegular() {
			continue
		}
		path := patchPath(home, profile.Name())
		text, _, err := readPatch(path)
		if err == nil && !strings.Contains(text, rowID) {
			continue
		}
		if p, parseErr := parsePatch(text); err != nil || parseErr != nil {
			sure = false
		} else if p.entry != nil {
			rows = append(rows, installedRow{profile.Name(), path, p.module(), p.disabled()})
		}
	}
	return rows, sure
}
