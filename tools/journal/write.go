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

// ErrPartlyWritten means that a write failed, and so did taking it back. The set is still pending.
var ErrPartlyWritten = errors.New("the files are partly changed; mend the cause, and the next call on the task puts them back")

// A writer makes a set's edits. It first stages all new content inside the
// target, so that each file then changes by one rename, which can be undone.
type writer struct {
	target  *os.Root
	staging string
	set     *Set
	undo    []func() error
}

func stagedName(staging string, edit int) string { return staging + "/new" + strconv.Itoa(edit) }
func backupName(staging string, edit int) string { return staging + "/old" + strconv.Itoa(edit) }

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
		return w.rollBack(err)
	}
	_ = removeStaging(w.target, w.staging) // What stays is found by HasStaging.
	for _, e := range w.set.Edits {
		if !e.After.Exists {
			pruneFolders(w.target, string(e.Path))
		}
	}
	return nil
}

// rollBack takes back the steps so far, and returns the error to report.
func (w *writer) rollBack(cause error) error {
	var failed error
	for _, undo := range slices.Backward(w.undo) {
		failed = errors.Join(failed, undo())
	}
	if failed != nil {
		return fmt.Errorf("%w: %w", ErrPartlyWritten, errors.Join(cause, failed))
	}
	_ = removeStaging(w.target, w.staging)
	return cause
}

func (w *writer) stage(ctx context.Context) error {
	if err := removeStaging(w.target, w.staging); err != nil || len(w.set.Edits) == 0 {
		return err
	}
	if err := w.target.Mkdir(w.staging, 0o777); err != nil {
		return err
	}
	if err := w.target.WriteFile(w.staging+"/"+ignoreFile, []byte("*\n"), 0o666); err != nil {
		return err
	}
	for i, e := range w.set.Edits {
		if err := ctx.Err(); err != nil {
			return err
		}
		if !e.After.Exists {
			continue
		}
		if err := w.create(stagedName(w.staging, i), e.After, w.ownerFor(e)); err != nil {
			return err
		}
	}
	return nil
}

// ignoreFile hides a staging folder from the user's git.
const ignoreFile = ".gitignore"

// removeStaging removes the ignore file last, so that a kill leaves nothing for git to see.
func removeStaging(target *os.Root, staging string) error {
	if info, _ := target.Lstat(staging); info != nil && info.IsDir() {
		files, _ := fs.ReadDir(target.FS(), staging)
		for _, file := range files {
			if file.Name() != ignoreFile {
				_ = target.Remove(staging + "/" + file.Name())
			}
		}
	}
	return target.RemoveAll(staging)
}

// ownerFor is the owner of the file that an edit replaces, brings back or makes.
func (w *writer) ownerFor(e Edit) *disk.Owner {
	if e.found != nil {
		return disk.OwnerOf(e.found)
	}
	if e.After.Owner != nil {
		return e.After.Owner
	}
	return w.ownerOfNew(string(e.Path))
}

// ownerOfNew goes by the nearest folder above name that is already there.
func (w *writer) ownerOfNew(name string) *disk.Owner {
	for name != "." {
		name = path.Dir(name)
		folder, _ := w.target.Lstat(name)
		if folder != nil && folder.IsDir() {
			return disk.OwnerIn(folder)
		}
	}
	return nil
}

func (w *writer) create(name string, stored Stored, owner *disk.Owner) error {
	content, err := w.set.Load(stored)
	if err != nil {
		return err
	}
	if content.IsLink() {
		err := w.target.Symlink(filepath.FromSlash(string(content.Data.Small())), name)
		owner.Give(w.target.Lchown, name)
		return err
	}
	out, err := w.target.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, content.Mode)
	if err != nil {
		return err
	}
	if !content.Umask {
		_ = out.Chmod(content.Mode) // Not every file system has modes.
	}
	owner.Give(w.target.Lchown, name)
	return errors.Join(disk.WriteData(out, content.Data), out.Sync(), out.Close())
}

func (w *writer) carryOut(i int, e Edit) error {
	if err := BeforeStep(); err != nil {
		return err
	}
	name := string(e.Path)
	info, obstacle, err := disk.Look(w.target, name)
	if err != nil {
		return err
	}
	replacesFolder := e.found == nil && info != nil && info.IsDir()
	if replacesFolder {
		if err := w.removeEmpty(name); err != nil {
			return err
		}
		info = nil
	}
	if obstacle != "" || !untouched(e.found, info) {
		return fmt.Errorf("%s changed meanwhile; try again", name)
	}
	staged := stagedName(w.staging, i)
	backup := backupName(w.staging, i)
	switch {
	case !e.After.Exists:
		return w.move(name, backup)
	case e.found == nil:
		if err := w.makeFolder(path.Dir(name)); err != nil {
			return err
		}
		return w.move(staged, name)
	}
	// The file is replaced in one go, so that a kill never leaves it missing.
	if w.target.Link(name, backup) != nil {
		if err := w.create(backup, e.Before, w.ownerFor(e)); err != nil {
			return err
		}
	}
	if err := disk.Rename(w.target, staged, name); err != nil {
		return err
	}
	w.undo = append(w.undo, func() error { return disk.Rename(w.target, backup, name) })
	return nil
}

func untouched(before, now fs.FileInfo) bool {
	if before == nil || now == nil {
		return before == nil && now == nil
	}
	return before.Mode() == now.Mode() && before.Size() == now.Size() && before.ModTime().Equal(now.ModTime())
}

func (w *writer) move(from, to string) error {
	if err := disk.Rename(w.target, from, to); err != nil {
		return err
	}
	w.undo = append(w.undo, func() error { return disk.Rename(w.target, to, from) })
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
	w.ownerOfNew(name).Give(w.target.Lchown, name)
	w.undo = append(w.undo, func() error { return w.target.Remove(name) })
	return nil
}

// removeEmpty removes a folder that holds nothing but folders.
func (w *writer) removeEmpty(name string) error {
	info, err := w.target.Lstat(name)
	if err != nil {
		return err
	}
	entries, err := fs.ReadDir(w.target.FS(), name)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !entry.IsDir() {
			break
		}
		if err := w.removeEmpty(name + "/" + entry.Name()); err != nil {
			return err
		}
	}
	if err := w.target.Remove(name); err != nil {
		return err
	}
	w.undo = append(w.undo, func() error {
		err := w.target.Mkdir(name, 0o700)
		disk.OwnerOf(info).Give(w.target.Lchown, name)
		_ = w.target.Chmod(name, info.Mode()) // Not every file system has modes.
		return err
	})
	return nil
}

// pruneFolders removes the folders that are empty now that a file is gone, as git does.
func pruneFolders(root *os.Root, gone string) {
	for dir := path.Dir(gone); dir != "."; dir = path.Dir(dir) {
		info, _, _ := disk.Look(root, dir)
		isFolder := info != nil && info.IsDir()
		if !isFolder || root.Remove(dir) != nil {
			return
		}
	}
}
