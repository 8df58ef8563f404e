package disk

import (
	"errors"
	"os"
	"runtime"
	"syscall"
	"time"
)

// Windows' error numbers, which package syscall names only there.
const (
	winAccessDenied     = syscall.Errno(5)
	winSharingViolation = syscall.Errno(32)
	winLockViolation    = syscall.Errno(33)
	winHandleDiskFull   = syscall.Errno(39)
	winDiskFull         = syscall.Errno(112)
)

// isBusy reports whether Windows refused because an editor or a virus scanner has the file open.
func isBusy(err error) bool {
	return runtime.GOOS == "windows" &&
		(errors.Is(err, winAccessDenied) || errors.Is(err, winSharingViolation) || errors.Is(err, winLockViolation))
}

// WhileBusy repeats an operation on a file for about two and a half seconds, if another program holds it.
func WhileBusy(operation func() error) error {
	for pause := 10 * time.Millisecond; ; pause *= 2 {
		err := operation()
		if !isBusy(err) || pause > 2*time.Second {
			return err
		}
		time.Sleep(pause)
	}
}

// IsFull reports whether a write failed for lack of space.
func IsFull(err error) bool {
	if runtime.GOOS == "windows" {
		return errors.Is(err, winDiskFull) || errors.Is(err, winHandleDiskFull)
	}
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}

// Rename also replaces a read-only file, which Windows refuses by itself.
func Rename(root *os.Root, from, to string) error {
	return WhileBusy(func() error {
		err := root.Rename(from, to)
		if !isBusy(err) {
			return err
		}
		info, _ := root.Lstat(to)
		isReadOnly := info != nil && info.Mode().IsRegular() && info.Mode()&0o200 == 0
		if !isReadOnly || root.Chmod(to, info.Mode()|0o200) != nil {
			return err
		}
		if err = root.Rename(from, to); err != nil {
			_ = root.Chmod(to, info.Mode())
		}
		return err
	})
}
