package worktree

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
	"dshbridge/tools/journal"
)

// addTurn records changes for an undo: each file as the starting point has it, and as a working tree does now.
func (c *comparison) addTurn(ctx context.Context, log *turnLog, tree string, changes []git.Change, after string) error {
	if err := c.keepObjects(ctx); err != nil {
		return err
	}
	set, err := c.task.journal().New(kindTurn)
	if err != nil {
		return err
	}
	defer set.Close()
	if err := c.addEdits(ctx, set, tree, changes); err != nil {
		return err
	}
	ended := turn{Record: "turn-" + set.Name, After: after}
	for _, change := range changes {
		ended.Changes = append(ended.Changes, storedChange{disk.RawPath(change.Path), change.Before, change.After})
	}
	log.Turns = append(log.Turns, ended)
	return set.Record(ended.Record)
}

func (c *comparison) addEdits(ctx context.Context, set *journal.Set, tree string, changes []git.Change) error {
	originals, err := c.task.loadOriginals()
	if err != nil {
		return err
	}
	start, err := c.checkOutStart(ctx, changes)
	if err != nil {
		return err
	}
	defer start.Close()
	now, err := os.OpenRoot(tree)
	if err != nil {
		return err
	}
	defer now.Close()
	nested := union(c.from.Nested, nil)
	for _, change := range changes {
		if !change.Before.Present() && (covers(c.from.Ignored, change.Path) || covers(nested, change.Path)) {
			continue // it may have been the user's all along, and only look new since an ignore rule or a .git is gone
		}
		before, err1 := readContent(start, change.Path)
		after, err2 := readContent(now, change.Path)
		if err := errors.Join(err1, err2, ctx.Err()); err != nil {
			return err
		}
		before, err := c.asItWas(ctx, originals, git.Entry{Path: change.Path, Version: change.Before}, before, after)
		if err != nil {
			return err
		}
		if err := set.Add(c.task.relative(change.Path), nil, before, after); err != nil {
			return err
		}
	}
	return nil
}

// checkOutStart writes the starting point's versions of a turn's files to a scratch folder.
func (c *comparison) checkOutStart(ctx context.Context, changes []git.Change) (*os.Root, error) {
	g := c.git
	dir := filepath.Join(c.scratch, "start")
	var paths []string
	for _, change := range changes {
		if change.Before.Present() {
			paths = append(paths, change.Path)
		}
		if filepath.Base(change.Path) == ".gitattributes" {
			g.Tree = dir // where git finds none of the task's, and so reads the starting point's
		}
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	if _, err := g.Feed(ctx, paths, "checkout-index", "-z", "--prefix="+filepath.ToSlash(dir)+"/", "--stdin"); err != nil {
		return nil, err
	}
	return os.OpenRoot(dir)
}

// asItWas mends what a checkout of the starting point does not give back.
func (c *comparison) asItWas(ctx context.Context, originals *originals, e git.Entry, before, after journal.Content) (journal.Content, error) {
	path := e.Path
	if original, known := originals.byPath[path]; known {
		return originals.Load(original)
	}
	if !before.Regular() || !after.Regular() && !c.from.isLFS(path) {
		return before, nil
	}
	if c.from.isLFS(path) && isPointer(before.Data.Small()) {
		if data, found := c.storedLFSContent(ctx, before.Data.Small()); found {
			before.Data = data
		}
	}
	// A checkout may add CRs that the user's file did not have. Those that git stores were there.
	head, err := after.Data.Head(disk.MaxSmall)
	if err != nil {
		return before, err
	}
	hasOnlyLF := bytes.Contains(head, []byte("\n")) && !bytes.Contains(head, []byte("\r"))
	if c.from.Converts && hasOnlyLF && !git.IsBlob(before.Data, e.ID) {
		checkedOut, err := before.Data.ReadAll()
		if err != nil {
			return before, err
		}
		stored := disk.Bytes(toLF(checkedOut))
		if git.IsBlob(stored, e.ID) {
			before.Data = stored
		}
	}
	if c.from.NoRunBits && after.Regular() {
		before.Mode = after.Mode
	}
	return before, nil
}
