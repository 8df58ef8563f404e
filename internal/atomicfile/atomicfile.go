// Package atomicfile replaces and reads small files that several processes share.
//
// Windows refuses to replace a file while anyone has it open, a virus scanner included, and to open
// one while it is being replaced. These functions wait that out, for up to two seconds.
package atomicfile

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/robustio"
)

// Write replaces a file in one step, so that a kill leaves the old content or the new.
// The file keeps its mode, and a new one is private to the user.
func Write(path string, data []byte) error {
	old, _ := os.Stat(path)
	return write(path, data, old)
}

// WritePrivate is Write for a file that only the user may read, whatever mode it had.
func WritePrivate(path string, data []byte) error { return write(path, data, nil) }

func write(path string, data []byte, modeOf os.FileInfo) error {
	next, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path))
	if err != nil {
		return err
	}
	_, err = next.Write(data)
	if modeOf != nil {
		_ = next.Chmod(modeOf.Mode()) // Not every file system has modes.
	}
	if err = errors.Join(err, next.Sync(), next.Close()); err == nil {
		err = robustio.Rename(next.Name(), path)
	}
	if err != nil {
		_ = os.Remove(next.Name())
	}
	return err
}

// Read is os.ReadFile for a file that another process may be replacing.
func Read(path string) ([]byte, error) { return robustio.ReadFile(path) }
