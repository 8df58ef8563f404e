package worktree

import (
	"os"
	"path/filepath"
	"strings"
)

// within reports whether path is folder or lies below it. All lies within "".
func within(path, folder string) bool {
	folder = strings.TrimSuffix(folder, "/")
	rest, ok := strings.CutPrefix(path, folder)
	return folder == "" || ok && (rest == "" || rest[0] == '/')
}

// below returns path relative to folder, with slashes, if it lies within it.
func below(folder, path string) (string, bool) {
	rel, err := filepath.Rel(folder, path)
	return filepath.ToSlash(rel), err == nil && filepath.IsLocal(rel)
}

// spelledOnDisk corrects the case of a path below root, which macOS accepts
// in any spelling and git in one.
func spelledOnDisk(root, path string) string {
	names := strings.Split(path, "/")
	for i, name := range names {
		entries, _ := os.ReadDir(root)
		for _, entry := range entries {
			if entry.Name() == name {
				names[i] = name
				break
			}
			if strings.EqualFold(entry.Name(), name) {
				names[i] = entry.Name()
			}
		}
		root = filepath.Join(root, names[i])
	}
	return strings.Join(names, "/")
}
