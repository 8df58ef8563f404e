//go:build unix

package diskuse

import "syscall"

// blockSize is the unit of st_blocks, whatever blocks the file system has.
const blockSize = 512

// allocationOf is zero for a file that cannot be read.
func allocationOf(name string) allocation {
	var stat syscall.Stat_t
	if syscall.Lstat(name, &stat) != nil {
		return allocation{}
	}
	//nolint:unconvert // The fields' types differ between systems.
	return allocation{id: [2]uint64{uint64(stat.Dev), stat.Ino}, bytes: stat.Blocks * blockSize, links: uint64(stat.Nlink)}
}
