package toolchain

import (
	"context"
	"io/fs"
	"path/filepath"
)

func diskUse(ctx context.Context, dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.Type().IsRegular() {
			info, err := entry.Info()
			if err == nil {
				size += info.Size()
			}
		}
		return ctx.Err()
	})
	return size
}
