package worktree

import (
	"context"
	"io/fs"
	"path/filepath"
)

// Size leaves out the history that the task shares with its checkout.
func (t *Tree) Size(ctx context.Context) int64 {
	return sizeOf(ctx, t.Dir) - sizeOf(ctx, t.path(gitDir, "borrowed"))
}

func sizeOf(ctx context.Context, folder string) (size int64) {
	_ = filepath.WalkDir(folder, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return ctx.Err()
	})
	return size
}
