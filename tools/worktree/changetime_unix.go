//go:build unix

package worktree

import (
	"time"

	"golang.org/x/sys/unix"
)

// changeTime is zero for a file that is not there. Unlike the modification time, no program can set it.
func changeTime(name string) time.Time {
	var stat unix.Stat_t
	if unix.Lstat(name, &stat) != nil {
		return time.Time{}
	}
	return time.Unix(stat.Ctim.Unix())
}
