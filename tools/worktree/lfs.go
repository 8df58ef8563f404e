package worktree

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"

	"dshbridge/internal/atomicfile"
	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
)

// The LFS filter is never run. This file does the little of its work that tasks need.

func isPointer(data []byte) bool { return bytes.HasPrefix(data, []byte("version https://git-lfs")) }

var (
	oidLine      = regexp.MustCompile(`(?m)^oid sha256:([0-9a-f]{64})\r?$`)
	wholePointer = regexp.MustCompile(`^version \S+\r?\n(ext-.*\n)*oid sha256:[0-9a-f]{64}\r?\nsize \d+(\r?\n)?$`)
)

const errPointerEdited = conflict("the task edited the LFS pointer, not the content")

// oidOf returns the SHA-256 of the content that a pointer stands for, or nothing.
func oidOf(pointer []byte) string {
	if !isPointer(pointer) {
		return ""
	}
	if match := oidLine.FindSubmatch(pointer); match != nil {
		return string(match[1])
	}
	return ""
}

// pointsTo reports whether e is the LFS pointer to the file at its path.
func pointsTo(ctx context.Context, g git.Repo, e git.Entry, root *os.Root) bool {
	pointer, err := g.Run(ctx, "cat-file", "blob", e.ID)
	if err != nil || !isPointer([]byte(pointer)) {
		return false
	}
	file, info, err := disk.OpenRegular(root.OpenFile, e.Path)
	if err != nil {
		return false
	}
	defer file.Close()
	if !bytes.Contains([]byte(pointer), fmt.Appendf(nil, "\nsize %d\n", info.Size())) {
		return false
	}
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return err == nil && oidOf([]byte(pointer)) == fmt.Sprintf("%x", sum.Sum(nil))
}

func (r *repository) lfsObject(oid string) string {
	return filepath.Join(resolve(r.common, cmp.Or(r.settings["lfs.storage"], "lfs")), "objects", oid[:2], oid[2:4], oid)
}

// storedLFSContent looks for what a pointer stands for among the checkout's LFS objects.
func (t *Tree) storedLFSContent(ctx context.Context, pointer []byte) ([]byte, bool) {
	repo, err := t.repository(ctx)
	oid := oidOf(pointer)
	if err != nil || oid == "" {
		return nil, false
	}
	return readLFSContent(repo.lfsObject(oid), oid)
}

func readLFSContent(name, oid string) ([]byte, bool) {
	file, _, err := disk.OpenRegular(os.OpenFile, name)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	return data, err == nil && digest(data) == oid
}

// storeLFSContent puts content among the checkout's LFS objects, and returns its pointer.
func (r *repository) storeLFSContent(data []byte) (pointer []byte, err error) {
	oid := digest(data)
	if name := r.lfsObject(oid); !disk.Exists(name) {
		if err = os.MkdirAll(filepath.Dir(name), 0o777); err == nil {
			err = atomicfile.Write(name, data)
		}
	}
	return fmt.Appendf(nil, "version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", oid, len(data)), err
}

// lfsContent returns what to write for a pointer that the task has moved or copied: the content,
// unless the user has none either.
func (c *comparison) lfsContent(ctx context.Context, id string, pointer []byte) ([]byte, error) {
	if len(c.from.LFS) > 0 && !wholePointer.Match(pointer) {
		return nil, errPointerEdited
	}
	if c.lfsPaths == nil {
		versions, err := c.git.Versions(ctx)
		if err != nil {
			return nil, err
		}
		c.lfsPaths = map[string][]string{}
		for _, path := range c.from.LFS {
			known := versions[string(path)].ID
			c.lfsPaths[known] = append(c.lfsPaths[known], string(path))
		}
	}
	for _, path := range c.lfsPaths[id] {
		if data, found := readLFSContent(filepath.Join(c.task.Root, path), oidOf(pointer)); found {
			return data, nil
		}
	}
	if data, found := c.task.storedLFSContent(ctx, pointer); found {
		return data, nil
	}
	for _, path := range c.lfsPaths[id] {
		if !isPointer([]byte(disk.ReadSmall(filepath.Join(c.task.Root, path)))) {
			return nil, conflict("an LFS pointer to what " + c.task.relative(path) + " no longer holds")
		}
	}
	return pointer, nil
}

// asCommitted returns what a branch holds for a file's bytes: a pointer for LFS content, and the content
// for a pointer that has been moved out of LFS.
func (c *comparison) asCommitted(ctx context.Context, r *repository, e git.Entry, filter string, data []byte) ([]byte, error) {
	switch {
	case !e.Regular() || len(data) == 0:
	case !isPointer(data):
		if filter == "lfs" && r.hasFilter(filter) {
			return r.storeLFSContent(data)
		}
	case filter != "lfs" && len(c.from.LFS) > 0:
		return c.lfsContent(ctx, e.ID, data)
	case filter == "lfs" && !wholePointer.Match(data):
		return nil, errPointerEdited
	}
	return data, nil
}
