package worktree

import (
	"context"

	"dshbridge/internal/diskuse"
)

// Size is how much of the disk Remove would free. History that is linked to the checkout's frees none.
func (t *Tree) Size(ctx context.Context) int64 { return diskuse.Of(ctx, t.Dir) }
