package journal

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

	"dshbridge/tools/internal/disk"
)

// BeforeStep lets tests stop or fail a write between any two of its steps.
var BeforeStep = func() error { return nil }

// ErrPartlyWritten means that a write failed, and so did taking it back.
var ErrPartlyWritten = errors.New("the files are partly changed; mend the cause, and the next call on the task puts them back")

// A Writer makes a set's edits. It first stages all new content inside the
// target, so that each file then changes by one rename, which can be undone.
type Writer struct {
	Target  *os.Root
	Staging string
	Set     *Set
	undo    []func() error
}

func (w *Writer) Staged(i int) string { return w.Staging + "/new" + strconv.Itoa(i) }

func (w *Writer) backup(i int) string { return w.Staging + "/old" + strconv.Itoa(i) }

// Write heeds ctx until the first file changes. If last fails, the edits are taken back.
func (w *Writer) Write(ctx context.Context, last func() error) error {
	err := w.stage(ctx)
	for i := 0; err == nil && i < len(w.Set.Edits); i++ {
		err = w.carryOut(i, w.Set.Edits[i])
	}
	if err == nil {
		err = last()
	}
	if err != nil {
		if failed := w.rollBack(); failed != nil {
			return fmt.Errorf("%w: %w", ErrPartlyWritten, errors.Join(err, failed))
		}
	}
	_ = w.Target.RemoveAll(w.Staging) // the next write tries again
	if err == nil {
		PruneFolders(w.Target, w.Set.Edits, func(e Edit) bool { return !e.After.Exists })
	}
	return err
}

func (w *Writer) stage(ctx context.Context) error {
	if err := w.Target.RemoveAll(w.Staging); err != nil || len(w.Set.Edits) == 0 {
		return err
	}
	if err := w.Target.Mkdir(w.Staging, 0o777); err != nil {
		return err
	}
	err := w.Target.WriteFile(w.Staging+"/.gitignore", []byte("*\n"), 0o600)
	for i, e := range w.Set.Edits {
		if err = errors.Join(err, ctx.Err()); err != nil {
			break
		}
		if e.After.Exists {
			err = w.create(w.Staged(i), e.After)
		}
	}
	return err
}

func (w *Writer) create(name string, stored Stored) error {
	c, err := w.Set.Load(stored)
	if err != nil {
		return err
	}
	if c.IsLink() {
		return w.Target.Symlink(filepath.FromSlash(string(c.Data)), name)
	}
	out, err := w.Target.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, c.Mode)
	if err != nil {
		return err
	}
	_, err = out.Write(c.Data)
	if !c.Umask {
		_ = out.Chmod(c.Mode) // not every file system has modes
	}
	return errors.Join(err, out.Sync(), out.Close())
}

func (w *Writer) carryOut(i int, e Edit) error {
	if err := BeforeStep(); err != nil {
		return err
	}
	name := string(e.Path)
	info, obstacle, err := disk.Look(w.Target, name)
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
		return w.move(w.Staged(i), name)
	}
	// The file is replaced in one go, so that a kill never leaves it missing.
	if w.Target.Link(name, w.backup(i)) != nil {
		if err := w.create(w.backup(i), e.Before); err != nil {
			return err
		}
	}
	if err := disk.Rename(w.Target, w.Staged(i), name); err != nil {
		return err
	}
	w.undo = append(w.undo, func() error { return disk.Rename(w.Target, w.backup(i), name) })
	return nil
}

func untouched(before, now fs.FileInfo) bool {
	if before == nil || now == nil {
		return before == nil && now == nil
	}
	return before.Mode() == now.Mode() && before.Size() == now.Size() && before.ModTime().Equal(now.ModTime())
}

func (w *Writer) move(from, to string) error {
	if err := disk.Rename(w.Target, from, to); err != nil {
		return err
	}
	w.undo = append(w.undo, func() error { return disk.Rename(w.Target, to, from) })
	return nil
}

func (w *Writer) makeFolder(name string) error {
	if _, err := w.Target.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := w.makeFolder(path.Dir(name)); err != nil {
		return err
	}
	if err := w.Target.Mkdir(name, 0o777); err != nil {
		return err
	}
	w.undo = append(w.undo, func() error { return w.Target.Remove(name) })
	return nil
}

// removeEmpty removes a folder that holds nothing but folders.
func (w *Writer) removeEmpty(name string) error {
	entries, err := fs.ReadDir(w.Target.FS(), name)
	for _, entry := range entries {
		if err == nil && entry.IsDir() {
			err = w.removeEmpty(name + "/" + entry.Name())
		}
	}
	if err != nil {
		return err
	}
	if err := w.Target.Remove(name); err != nil {
		return err
	}
	w.undo = append(w.undo, func() error { return w.Target.Mkdir(name, 0o777) })
	return nil
}

func (w *Writer) rollBack() (err error) {
	for _, undo := range slices.Backward(w.undo) {
		err = errors.Join(err, undo())
	}
	return err
}

// PruneFolders removes the folders that are empty now that some files are gone, as git does.
func PruneFolders(root *os.Root, edits []Edit, gone func(Edit) bool) {
	for _, e := range edits {
		for dir := path.Dir(string(e.Path)); gone(e) && dir != "."; dir = path.Dir(dir) {
			if info, _, _ := disk.Look(root, dir); info == nil || !info.IsDir() || root.Remove(dir) != nil {
				break
			}
		}
	}
}
