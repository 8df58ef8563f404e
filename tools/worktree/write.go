package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
)

// beforeStep lets tests stop or fail a write between any two of its steps.
var beforeStep = func() error { return nil }

// errPartlyWritten means that a write failed, and so did taking it back.
var errPartlyWritten = errors.New("the files are partly changed; mend the cause, and the next call on the task puts them back")

// A writer makes a set's edits. It first stages all new content inside the
// target, so that each file then changes by one rename, which can be undone.
type writer struct {
	target  *os.Root
	staging string
	set     *editSet
	undo    []func() error
}

func (w *writer) staged(i int) string { return w.staging + "/new" + strconv.Itoa(i) }
func (w *writer) backup(i int) string { return w.staging + "/old" + strconv.Itoa(i) }

// write heeds ctx until the first file changes. If last fails, the edits are taken back.
func (w *writer) write(ctx context.Context, last func() error) error {
	err := w.stage(ctx)
	for i := 0; err == nil && i < len(w.set.Edits); i++ {
		err = w.carryOut(i, w.set.Edits[i])
	}
	if err == nil {
		err = last()
	}
	if err != nil {
		if failed := w.rollBack(); failed != nil {
			return fmt.Errorf("%w: %w", errPartlyWritten, errors.Join(err, failed))
		}
	}
	_ = w.target.RemoveAll(w.staging) // the next write tries again
	if err == nil {
		pruneFolders(w.target, w.set.Edits, func(e edit) bool { return !e.After.Exists })
	}
	return err
}

func (w *writer) stage(ctx context.Context) error {
	if err := w.target.RemoveAll(w.staging); err != nil || len(w.set.Edits) == 0 {
		return err
	}
	if err := w.target.Mkdir(w.staging, 0o777); err != nil {
		return err
	}
	err := w.target.WriteFile(w.staging+"/.gitignore", []byte("*\n"), 0o600)
	for i, e := range w.set.Edits {
		if err = errors.Join(err, ctx.Err()); err != nil {
			break
		}
		if e.After.Exists {
			err = w.create(w.staged(i), e.After)
		}
	}
	return err
}

func (w *writer) create(name string, stored storedContent) error {
	c, err := w.set.load(stored)
	if err != nil {
		return err
	}
	if c.isLink() {
		return w.target.Symlink(filepath.FromSlash(string(c.data)), name)
	}
	out, err := w.target.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, c.Mode)
	if err != nil {
		return err
	}
	_, err = out.Write(c.data)
	if !c.Umask {
		_ = out.Chmod(c.Mode) // not every file system has modes
	}
	return errors.Join(err, out.Sync(), out.Close())
}

func (w *writer) carryOut(i int, e edit) error {
	if err := beforeStep(); err != nil {
		return err
	}
	name := string(e.Path)
	info, obstacle, err := look(w.target, name)
	if err != nil {
		return err
	}
	if e.found == nil && info != nil && info.IsDir() {
		if err := w.removeEmpty(name); err != nil {
			return err
		}
		info = nil
	}
	if obstacle != "" || !untouched(e.found, info) {
		return fmt.Errorf("%s changed meanwhile; try again", name)
	}
	switch {
	case !e.After.Exists:
		return w.move(name, w.backup(i))
	case e.found == nil:
		if err := w.makeFolder(path.Dir(name)); err != nil {
			return err
		}
		return w.move(w.staged(i), name)
	}
	// The file is replaced in one go, so that a kill never leaves it missing.
	if w.target.Link(name, w.backup(i)) != nil {
		if err := w.create(w.backup(i), e.Before); err != nil {
			return err
		}
	}
	if err := rename(w.target, w.staged(i), name); err != nil {
		return err
	}
	w.undo = append(w.undo, func() error { return rename(w.target, w.backup(i), name) })
	return nil
}

func untouched(before, now fs.FileInfo) bool {
	if before == nil || now == nil {
		return before == nil && now == nil
	}
	return before.Mode() == now.Mode() && before.Size() == now.Size() && before.ModTime().Equal(now.ModTime())
}

func (w *writer) move(from, to string) error {
	if err := rename(w.target, from, to); err != nil {
		return err
	}
	w.undo = append(w.undo, func() error { return rename(w.target, to, from) })
	return nil
}

func (w *writer) makeFolder(name string) error {
	if _, err := w.target.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := w.makeFolder(path.Dir(name)); err != nil {
		return err
	}
	if err := w.target.Mkdir(name, 0o777); err != nil {
		return err
	}
	w.undo = append(w.undo, func() error { return w.target.Remove(name) })
	return nil
}

// removeEmpty removes a folder that holds nothing but folders.
func (w *writer) removeEmpty(name string) error {
	entries, err := fs.ReadDir(w.target.FS(), name)
	for _, entry := range entries {
		if err == nil && entry.IsDir() {
			err = w.removeEmpty(name + "/" + entry.Name())
		}
	}
	if err != nil {
		return err
	}
	if err := w.target.Remove(name); err != nil {
		return err
	}
	w.undo = append(w.undo, func() error { return w.target.Mkdir(name, 0o777) })
	return nil
}

func (w *writer) rollBack() (err error) {
	for _, undo := range slices.Backward(w.undo) {
		err = errors.Join(err, undo())
	}
	return err
}

// pruneFolders removes the folders that are empty now that some files are gone, as git does.
func pruneFolders(root *os.Root, edits []edit, gone func(edit) bool) {
	for _, e := range edits {
		for dir := path.Dir(string(e.Path)); gone(e) && dir != "."; dir = path.Dir(dir) {
			if info, _, _ := look(root, dir); info == nil || !info.IsDir() || root.Remove(dir) != nil {
				break
			}
		}
	}
}
