package worktree

import (
	"os"
	"time"
)

// changeTime is zero for a file that is not there.
func changeTime(name string) time.Time {
	info, err := os.Lstat(name)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}
