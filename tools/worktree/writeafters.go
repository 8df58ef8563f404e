package worktree

import (
	"context"
	"errors"
	"os"
	"path"

	"dshbridge/tools/internal/disk"
	"dshbridge/tools/journal"
)

// readContent reads whatever is at a path, and follows no link.
func readContent(root *os.Root, path string) (journal.Content, error) {
	info, _, err := disk.Look(root, path)
	if err != nil {
		return journal.Content{}, err
	}
	return journal.ReadContent(root, path, info)
}

// writeAfters gives a throwaway folder what a set's edits leave, whatever it holds there now.
func writeAfters(ctx context.Context, folder string, set *journal.Set) error {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, e := range disk.DeletionsFirst(set.Edits, func(e journal.Edit) bool { return e.After.Exists }) {
		content, err := set.Load(e.After)
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		if err := replace(root, string(e.Path), content); err != nil {
			return err
		}
	}
	return nil
}

func replace(root *os.Root, name string, content journal.Content) error {
	info, obstacle, err := disk.Look(root, name)
	switch {
	case err != nil:
		return err
	case !content.Exists && disk.Storable(info):
		return removeWithFolders(root, name)
	case !content.Exists:
		return nil
	case obstacle != "":
		err = root.Remove(obstacle)
	case info != nil:
		err = root.RemoveAll(name)
	}
	if err := errors.Join(err, root.MkdirAll(path.Dir(name), 0o777)); err != nil {
		return err
	}
	if content.IsLink() {
		return root.Symlink(string(content.Data.Small()), name)
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, content.Mode.Perm())
	if err != nil {
		return err
	}
	return errors.Join(disk.WriteData(file, content.Data), file.Close())
}

// removeWithFolders also removes those that it leaves empty, as an apply does.
func removeWithFolders(root *os.Root, name string) error {
	err := root.Remove(name)
	dir := path.Dir(name)
	for dir != "." && root.Remove(dir) == nil {
		dir = path.Dir(dir)
	}
	return err
}
