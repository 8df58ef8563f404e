// Package diskuse measures how much of the disk files take.
package diskuse

import (
	"context"
	"io/fs"
	"path/filepath"
)

// An allocation is the disk space behind a file, which hard links share.
type allocation struct {
	id    [2]uint64 // the device and the inode
	bytes int64
	links uint64
}

// Of returns the bytes that deleting the folders would free. The holes in a sparse file count for
// nothing, and so does a file that also has a hard link elsewhere. It follows no symbolic link,
// passes over what it cannot read, and stops counting when ctx ends.
func Of(ctx context.Context, folders ...string) int64 {
	var total int64
	linksSeen := map[[2]uint64]uint64{}
	for _, folder := range folders {
		_ = filepath.WalkDir(folder, func(name string, entry fs.DirEntry, err error) error {
			if err != nil {
				return ctx.Err()
			}
			file := allocationOf(name)
			isShared := file.links > 1 && !entry.IsDir()
			if isShared {
				linksSeen[file.id]++
			}
			if !isShared || linksSeen[file.id] == file.links {
				total += file.bytes
			}
			return ctx.Err()
		})
	}
	return total
}
