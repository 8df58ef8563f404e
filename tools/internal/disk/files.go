// Package disk has the file operations that git, journal and worktree share.
package disk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// Look is Lstat that follows no link on the way either. If a parent of path is
// not a folder, it returns that parent. The info is nil when nothing is there.
func Look(root *os.Root, path string) (info fs.FileInfo, obstacle string, err error) {
	for end := range len(path) + 1 {
		if end < len(path) && path[end] != '/' {
			continue
		}
		info, err = root.Lstat(path[:end])
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil, "", nil
		case err != nil:
			return nil, "", err
		case end < len(path) && !info.IsDir():
			return nil, path[:end], nil
		}
	}
	return info, "", nil
}

// Storable reports whether git can hold such a file.
func Storable(info fs.FileInfo) bool {
	return info != nil && (info.Mode().IsRegular() || info.Mode().Type() == fs.ModeSymlink)
}

// Exists follows no link, and is true if it cannot tell.
func Exists(name string) bool {
	_, err := os.Lstat(name)
	return !errors.Is(err, fs.ErrNotExist)
}

// OpenRegular opens a file that someone may have replaced by a pipe or a device.
func OpenRegular(open func(string, int, fs.FileMode) (*os.File, error), name string) (*os.File, fs.FileInfo, error) {
	file, err := open(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file", name)
	}
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, info, nil
}

// ReadSmall returns the start of one of git's small files, or nothing.
func ReadSmall(name string) string {
	file, _, err := OpenRegular(os.OpenFile, name)
	if err != nil {
		return ""
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, 16<<20))
	return string(data)
}

// CopyFile keeps the time too: from that of an index, git knows which of its
// entries are too young to be trusted. It never writes into a file that is
// there, which may be a hard link to one of the user's.
func CopyFile(from, to string) error {
	in, info, err := OpenRegular(os.OpenFile, from)
	if err != nil {
		return err
	}
	defer in.Close()
	_ = os.Remove(to)
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close(), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

// CopyIfPresent is CopyFile for a file that need not be there.
func CopyIfPresent(from, to string) error {
	if err := CopyFile(from, to); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// WriteFiles creates files below dir; a name that ends in a slash is a folder.
func WriteFiles(dir string, files map[string]string) error {
	for name, text := range files {
		folder, base := filepath.Split(name)
		err := os.MkdirAll(filepath.Join(dir, folder), 0o700)
		if err == nil && base != "" {
			err = os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// RemoveAll also removes folders that were made read-only, as module caches are. It outlasts a
// program that still adds files, such as the git of a process that was killed.
func RemoveAll(dir string) error {
	const writerEndsWithin = 10 * time.Second
	for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		err := removeReadOnlyToo(dir)
		isRefilled := errors.Is(err, fs.ErrExist)
		if !isRefilled || time.Since(start) > writerEndsWithin {
			return err
		}
	}
}

func removeReadOnlyToo(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	if root, err := os.OpenRoot(dir); err == nil {
		_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				_ = root.Chmod(name, 0o700)
			}
			return nil
		})
		_ = root.Close()
	}
	return os.RemoveAll(dir)
}
