package journal

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"

	"dshbridge/tools/internal/disk"
)

// A Content is one state of a file on disk, byte for byte. The zero content is "not there".
type Content struct {
	Exists bool        `json:"exists,omitempty"`
	Mode   fs.FileMode `json:"mode,omitempty"`  // permissions, or fs.ModeSymlink with the target as data
	Umask  bool        `json:"umask,omitempty"` // whether the umask is still to be taken from Mode
	Data   []byte      `json:"-"`
}

func (c Content) IsLink() bool { return c.Mode.Type() == fs.ModeSymlink }

func (c Content) Regular() bool { return c.Exists && !c.IsLink() }

// SameData compares all but permissions.
func (c Content) SameData(other Content) bool {
	return c.Exists == other.Exists && c.IsLink() == other.IsLink() && bytes.Equal(c.Data, other.Data)
}

// ReadContent reads what look has found at a path.
func ReadContent(root *os.Root, path string, info fs.FileInfo) (Content, error) {
	switch {
	case !disk.Storable(info):
		return Content{}, nil
	case info.Mode().IsRegular():
		data, err := disk.ReadFile(root, path)
		return Content{Exists: true, Mode: info.Mode().Perm(), Data: data}, err
	}
	target, err := root.Readlink(path)
	return Content{Exists: true, Mode: fs.ModeSymlink, Data: []byte(filepath.ToSlash(target))}, err
}
