// Package folder reads and compares the paths of folders.
package folder

import (
	"os"
	"path/filepath"
	"strings"

	"dshbridge/tools/remedy"
)

// Resolve makes an absolute path of one as a caller writes it, and checks it: DSH would create it.
// A caller that does not share our working directory must give an absolute one.
func Resolve(written string, mustBeAbsolute bool) (string, error) {
	path := written
	if _, err := os.Stat(path); err != nil {
		path = strings.Trim(path, " \t\r\n\"'") // as pasted from a shell or a file manager
	}
	if rest, found := strings.CutPrefix(path, "~"); found && (rest == "" || os.IsPathSeparator(rest[0])) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", remedy.Invalid("cannot expand ~ in %q (%v). Give an absolute path.", written, err)
		}
		path = home + rest
	}
	if path == "" || mustBeAbsolute && !filepath.IsAbs(path) {
		return "", remedy.Invalid("{workspace_path} %q does not say where the folder is. Give an absolute path.", written)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if !Exists(path) {
		return "", remedy.Invalid("{workspace_path} %s is not an existing folder. Check the path; nothing was created.", path)
	}
	return path, nil
}

// Exists is false for anything but a folder.
func Exists(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Same sees through links and letter case.
func Same(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// Contains reports whether a folder is top, or lies below it.
func Contains(top, path string) bool {
	topInfo, err := os.Stat(top)
	if err != nil {
		return false
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	for ; ; path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && os.SameFile(info, topInfo) {
			return true
		}
		if path == filepath.Dir(path) {
			return false
		}
	}
}
