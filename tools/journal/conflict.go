package journal

import (
	"io/fs"
	"os"
	"strings"

	"dshbridge/tools/internal/disk"
)

// A Conflict is the reason why one file cannot be written.
type Conflict string

func (c Conflict) Error() string { return string(c) }

// A FileConflict is a Conflict with its file.
type FileConflict struct {
	Path   string
	Reason Conflict
}

// CheckRoom returns a Conflict unless whatever is in a new file's way is among the deleted.
func CheckRoom(target *os.Root, path string, deleted map[string]bool) error {
	info, obstacle, err := disk.Look(target, path)
	switch {
	case err != nil:
		return err
	case obstacle != "" && !deleted[obstacle]:
		return Conflict(obstacle + " is not a folder")
	case info == nil || disk.Storable(info):
		return nil
	}
	return fs.WalkDir(target.FS(), path, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !deleted[name] {
			return Conflict(name + " is in the way")
		}
		return err
	})
}

// DeletedFiles knows a file that is to go under any spelling. Where case is ignored, a file that
// is renamed by case alone seems to be there already.
type DeletedFiles map[string]fs.FileInfo

// Add notes a file that is to go.
func (d DeletedFiles) Add(path string, info fs.FileInfo) { d[strings.ToLower(path)] = info }

// Has reports whether what was found at path is such a file.
func (d DeletedFiles) Has(path string, info fs.FileInfo) bool {
	return os.SameFile(info, d[strings.ToLower(path)])
}
