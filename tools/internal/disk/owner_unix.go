//go:build unix

package disk

import (
	"io/fs"
	"os"
	"syscall"
)

// OwnerOf is nil if the owner is unknown.
func OwnerOf(info fs.FileInfo) *Owner {
	if info == nil {
		return nil
	}
	stat, known := info.Sys().(*syscall.Stat_t)
	if !known {
		return nil
	}
	return &Owner{User: int(stat.Uid), Group: int(stat.Gid)}
}

// OwnerIn is the owner for a new file in a folder, or nil for this process's own. What root writes
// for another user must stay theirs to edit, and a set-group-ID folder hands down its group.
func OwnerIn(folder fs.FileInfo) *Owner {
	if folder == nil || os.Geteuid() != 0 && folder.Mode()&fs.ModeSetgid == 0 {
		return nil
	}
	return OwnerOf(folder)
}
