package worktree

import "dshbridge/tools/internal/disk"

// IsDiskFull reports whether a write failed for lack of space.
func IsDiskFull(err error) bool { return disk.IsFull(err) }
