package worktree

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
)

// The bridge never runs the LFS filter. A starting point has the pointers of LFS files, and a copy their content.
// This file reads and writes pointers and LFS objects.

func isPointer(data []byte) bool { return bytes.HasPrefix(data, []byte("version https://git-lfs")) }

const maxPointerBytes = 1024

var wholePointer = regexp.MustCompile(`^version https://git-lfs\S+\r?\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\r?\nsize (\d+)(?:\r?\n)?$`)

// A pointer stands for the content with a SHA-256 and a size, both as text.
type pointer struct{ oid, size string }

func parsePointer(data []byte) (pointer, bool) {
	if len(data) > maxPointerBytes {
		return pointer{}, false
	}
	match := wholePointer.FindSubmatch(data)
	if match == nil {
		return pointer{}, false
	}
	return pointer{string(match[1]), string(match[2])}, true
}

// readPointer reports whether a file is a pointer.
func readPointer(name string) (pointer, bool) {
	info, err := os.Lstat(name)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxPointerBytes {
		return pointer{}, false
	}
	return parsePointer([]byte(disk.ReadSmall(name)))
}

func pointerTo(content io.Reader) (pointer, error) {
	sum := sha256.New()
	size, err := io.Copy(sum, content)
	return pointer{fmt.Sprintf("%x", sum.Sum(nil)), fmt.Sprint(size)}, err
}

func (p pointer) text() []byte {
	return fmt.Appendf(nil, "version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %s\n", p.oid, p.size)
}

// isOf reports whether a file has the content that p stands for.
func (p pointer) isOf(name string) bool {
	file, info, err := disk.OpenRegular(os.OpenFile, name)
	if err != nil {
		return false
	}
	defer file.Close()
	if fmt.Sprint(info.Size()) != p.size {
		return false
	}
	found, err := pointerTo(file)
	return err == nil && found == p
}

// pointsTo reports whether e is the LFS pointer to the file at its path.
func pointsTo(ctx context.Context, g git.Repo, e git.Entry, root *os.Root) bool {
	p, isWhole := parsePointer(g.SmallBlob(ctx, e.ID))
	return isWhole && p.isOf(filepath.Join(root.Name(), e.Path))
}

// An lfsStore is a folder of LFS objects, such as .git/lfs.
type lfsStore string

func (r *repository) lfsStore() lfsStore {
	return lfsStore(resolve(r.common, cmp.Or(r.settings["lfs.storage"], "lfs")))
}

// lfsStore has the content of the user's uncommitted LFS files. Git-lfs looks for one beside each
// of a repository's alternates, so that of the copy finds it.
func (t *Tree) lfsStore() lfsStore { return lfsStore(t.path(gitDir, "lfs")) }

func (s lfsStore) path(p pointer) string {
	return filepath.Join(string(s), "objects", p.oid[:2], p.oid[2:4], p.oid)
}

// has goes by an object's name and size, as git-lfs does.
func (s lfsStore) has(p pointer) bool {
	info, err := os.Stat(s.path(p))
	return err == nil && fmt.Sprint(info.Size()) == p.size
}

// add stores content, whole or not at all.
func (s lfsStore) add(content disk.Data) (pointer, error) {
	oid, err := content.Digest()
	p := pointer{oid, fmt.Sprint(content.Size())}
	if err != nil || s.has(p) {
		return p, err
	}
	folder := filepath.Join(string(s), "tmp")
	if err := disk.MakeFolders(folder); err != nil {
		return p, err
	}
	file, err := os.CreateTemp(folder, "object")
	if err != nil {
		return p, err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(disk.WriteData(file, content), file.Chmod(0o644), file.Sync(), file.Close()); err != nil {
		return p, err
	}
	if !p.isOf(file.Name()) {
		return p, disk.ErrChanged
	}
	disk.GiveToFolderOwner(file.Name())
	if err := disk.MakeFolders(filepath.Dir(s.path(p))); err != nil {
		return p, err
	}
	return p, os.Rename(file.Name(), s.path(p))
}

func (s lfsStore) addFile(name string) (pointer, error) {
	content, err := disk.FileData(os.OpenFile, name)
	if err != nil {
		return pointer{}, err
	}
	return s.add(content)
}
