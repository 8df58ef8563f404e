package task

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"dshbridge/tools/internal/folder"
	"dshbridge/tools/internal/project"
	"dshbridge/tools/oldstore"
	"dshbridge/tools/worktree/include"
)

// pythonPath lists the folders of a copy that Python is to search first, from the task's folder.
// An editable install in the user's Python would import the original's code, and pass whatever the task did.
func pythonPath(workdir string, owner *oldstore.Task, commands string) (folders []string) {
	top, own := placeOf(workdir)
	original, source := placeOf(owner.Source)
	environments := slices.Concat(environmentsNear(original, source), environmentsNamed(commands))
	for _, packages := range slices.Concat(project.PythonFolders(top, filepath.ToSlash(own)), project.EditableFolders(original, environments)) {
		rel, _ := filepath.Rel(own, packages)
		if rel = filepath.ToSlash(rel); folder.Exists(filepath.Join(top, packages)) && !slices.Contains(folders, rel) {
			folders = append(folders, rel)
		}
	}
	return folders
}

// environmentsNear lists those in a folder below top, and in each folder up to top.
func environmentsNear(top, own string) (found []string) {
	for ; ; own = filepath.Dir(own) {
		entries, _ := os.ReadDir(filepath.Join(top, own))
		for _, entry := range entries {
			if child := filepath.Join(top, own, entry.Name()); !entry.Type().IsRegular() && include.IsEnvironment(child) {
				found = append(found, child)
			}
		}
		if own == filepath.Dir(own) {
			return found
		}
	}
}

var (
	shellWord   = regexp.MustCompile(`"[^"]*"|'[^']*'|(?:\\ |[^\s"'=;(&|<>])+`)
	programPath = regexp.MustCompile(`^(.+)[/\\](?:bin|Scripts)\b`)
	homePrefix  = regexp.MustCompile(`^(?:~|\$HOME|\$\{HOME\})`)
)

// environmentsNamed lists the folders whose programs some commands name by a full path.
func environmentsNamed(commands string) (found []string) {
	home, _ := os.UserHomeDir()
	for _, word := range shellWord.FindAllString(commands, -1) {
		word = homePrefix.ReplaceAllLiteralString(strings.ReplaceAll(strings.Trim(word, `"'`), `\ `, " "), home)
		if match := programPath.FindStringSubmatch(word); match != nil && filepath.IsAbs(word) {
			found = append(found, match[1])
		}
	}
	return found
}
