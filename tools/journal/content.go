package journal

import (
	"io/fs"
	"os"
	"path/filepath"

	"dshbridge/tools/internal/disk"
)

// A Content is one state of a file on disk, byte for byte. The zero Content is "not there".
type Content struct {
	Exists bool        `json:"exists,omitempty"`
	Mode   fs.FileMode `json:"mode,omitempty"`  // permissions, or fs.ModeSymlink with the target as Data
	Umask  bool        `json:"umask,omitempty"` // whether the umask is still to be taken from Mode
	Owner  *disk.Owner `json:"owner,omitempty"` // nil for that of a new file in the same folder
	Data   disk.Data   `json:"-"`
}

// IsLink reports whether it is a symbolic link.
func (c Content) IsLink() bool { return c.Mode.Type() == fs.ModeSymlink }

// Regular reports whether it is a plain file.
func (c Content) Regular() bool { return c.Exists && !c.IsLink() }

// SameData compares all but permissions and owners.
func (c Content) SameData(other Content) bool {
	return c.Exists == other.Exists && c.IsLink() == other.IsLink() && c.Data.Equal(other.Data)
}

// Same is SameData with the same permissions.
func (c Content) Same(other Content) bool { return c.Mode == other.Mode && c.SameData(other) }

// ReadContent reads what disk.Look has found at a path. The root must stay open while the Content is used.
func ReadContent(root *os.Root, path string, info fs.FileInfo) (Content, error) {
	if !disk.Storable(info) {
		return Content{}, nil
	}
	if info.Mode().IsRegular() {
		data, err := disk.FileData(root.OpenFile, path)
		return Content{Exists: true, Mode: info.Mode().Perm(), Owner: disk.OwnerOf(info), Data: data}, err
	}
	target, err := root.Readlink(path)
	data := disk.Bytes([]byte(filepath.ToSlash(target)))
	return Content{Exists: true, Mode: fs.ModeSymlink, Owner: disk.OwnerOf(info), Data: data}, err
}

// WithRunBit makes a file executable for those who may read it, or for nobody.
func WithRunBit(perm fs.FileMode, runs bool) fs.FileMode {
	switch {
	case !runs:
		return perm &^ 0o111
	case perm&0o100 == 0:
		return perm | perm&0o444>>2
	}
	return perm
}
