package include

import (
	"os"

	"golang.org/x/sys/unix"
)

// clone makes a file that shares the blocks of another until one is written, with its mode and times.
func clone(from *os.File, to *os.Root, name string) bool {
	folder, err := to.Open(".")
	if err != nil {
		return false
	}
	defer folder.Close()
	return unix.Fclonefileat(int(from.Fd()), int(folder.Fd()), name, unix.CLONE_NOFOLLOW) == nil
}
