package toolchain

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// An agent can write anything in a copy and in a lent cache, links and pipes included.
// So both are reached only through an os.Root, and no open waits.

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// resolved follows the links in a path, as far as it exists.
func resolved(path string) string {
	target, err := filepath.EvalSymlinks(path)
	if err == nil {
		return target
	}
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	return filepath.Join(resolved(parent), filepath.Base(path))
}

func holds(root *os.Root, name string) bool {
	_, err := root.Lstat(name)
	return err == nil
}

// isFolder is false for a link to a folder.
func isFolder(root *os.Root, name string) bool {
	info, err := root.Lstat(name)
	return err == nil && info.IsDir()
}

func readFile(root *os.Root, name string, most int64) ([]byte, error) {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > most:
		return nil, fmt.Errorf("it is larger than %d KiB", most>>10)
	}
	return io.ReadAll(io.LimitReader(file, most))
}

// textOf returns a manifest, a lock file or a script, or nothing if it cannot be read.
func textOf(root *os.Root, name string) string {
	data, _ := readFile(root, name, 32<<20)
	return string(data)
}

// entriesOf lists a folder in no order, or nothing if it cannot be read.
func entriesOf(root *os.Root, name string) []fs.DirEntry {
	dir, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer dir.Close()
	entries, _ := dir.ReadDir(-1)
	return entries
}

// walk visits what lies below a folder, and enters each real folder for which visit returns true.
func walk(root *os.Root, dir string, visit func(name string, entry fs.DirEntry) bool) {
	for _, entry := range entriesOf(root, dir) {
		name := path.Join(dir, entry.Name())
		if visit(name, entry) && entry.IsDir() {
			walk(root, name, visit)
		}
	}
}

// remove deletes a file or a whole folder, also a read-only one such as a Go module.
func remove(root *os.Root, name string) error {
	if root.RemoveAll(name) == nil {
		return nil
	}
	if isFolder(root, name) {
		_ = root.Chmod(name, 0o700)
		walk(root, name, func(name string, entry fs.DirEntry) bool {
			return entry.IsDir() && root.Chmod(name, 0o700) == nil
		})
	}
	return root.RemoveAll(name)
}

// keepOnly empties a folder of all but some real folders below it, which are named from the root.
func keepOnly(root *os.Root, dir string, kept []string) (err error) {
	for _, entry := range entriesOf(root, dir) {
		name := path.Join(dir, entry.Name())
		leadsToKept := slices.ContainsFunc(kept, func(folder string) bool { return strings.HasPrefix(folder, name+"/") })
		switch {
		case entry.IsDir() && leadsToKept:
			err = errors.Join(err, keepOnly(root, name, kept))
		case !entry.IsDir() || !slices.Contains(kept, name):
			err = errors.Join(err, remove(root, name))
		}
	}
	return err
}

// writeIn gives a file of a cache some text, whatever lies in its place.
func writeIn(cache *os.Root, name, text string) {
	if textOf(cache, name) != text && remove(cache, name) == nil && cache.MkdirAll(path.Dir(name), 0o700) == nil {
		_ = cache.WriteFile(name, []byte(text), 0o600)
	}
}

// copyIn copies a file of the user's into a cache that lacks it, and reports whether it is there now.
// It makes no hard link, through which an agent could write to the original.
func copyIn(cache *os.Root, name, original string) bool {
	if holds(cache, name) {
		return true
	}
	from, err := os.Open(original)
	if err != nil {
		return false
	}
	defer from.Close()
	info, err := from.Stat()
	if err != nil || cache.MkdirAll(path.Dir(name), 0o700) != nil {
		return false
	}
	partial := name + "." + rand.Text()
	to, err := cache.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm()|0o600)
	if err != nil {
		return false
	}
	_, err = io.Copy(to, from)
	if errors.Join(err, to.Close()) != nil || cache.Rename(partial, name) != nil {
		_ = cache.Remove(partial)
		return false
	}
	return true
}

// linkIn shows a file or folder of the user's in a cache that lacks it, and reports whether it is there now.
// The sandbox lets nothing write through the link.
func linkIn(cache *os.Root, name, original string) bool {
	target, err := cache.Readlink(name)
	isLink := err == nil
	if !isLink && holds(cache, name) {
		return true
	}
	_, err = os.Stat(original)
	hasOriginal := err == nil
	if isLink && hasOriginal && target == original {
		return true
	}
	if isLink {
		_ = cache.Remove(name) // a link to nothing would keep the tool from fetching it anew
	}
	return hasOriginal && cache.MkdirAll(path.Dir(name), 0o700) == nil && cache.Symlink(original, name) == nil
}

// showIn is linkIn for a file, which is copied where the system allows no links.
func showIn(cache *os.Root, name, original string) bool {
	return linkIn(cache, name, original) || copyIn(cache, name, original)
}

// linkBelow links each entry that lies some levels below a folder of the user's, so that a tool can add others beside them.
func linkBelow(cache *os.Root, name, original string, levels int) {
	if levels == 0 {
		linkIn(cache, name, original)
		return
	}
	entries, _ := os.ReadDir(original)
	for _, entry := range entries {
		if !matches(entry.Name(), "*.lck", "*.lock") {
			linkBelow(cache, path.Join(name, entry.Name()), filepath.Join(original, entry.Name()), levels-1)
		}
	}
}

// userFolder is where the user has a tool keep its files: in the folder that a variable names, or below the home folder.
func userFolder(variable string, belowHome ...string) string {
	named := os.Getenv(variable)
	if filepath.IsAbs(named) {
		return named
	}
	return inHome(belowHome...)
}

func inHome(names ...string) string {
	home, _ := os.UserHomeDir()
	return filepath.Join(home, filepath.Join(names...))
}
