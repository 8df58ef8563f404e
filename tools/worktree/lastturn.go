package worktree

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
	"dshbridge/tools/journal"
)

// A turnRecord is what a task without a copy had changed when its last turn ended: an editSet that
// has each file as it was then. What they were before is in the starting point.
type turnRecord struct {
	journal.Set
	identity
	Turn int `json:"turn"`
}

const turnFile = "turn"

func (t *Tree) lastTurn() (r turnRecord) {
	_ = readJSON(t.path(editsDir, turnFile), &r) // one that is damaged is made anew
	return r
}

// LastTurn is the last turn that Review has recorded, or 0.
func (t *Tree) LastTurn() int { return t.lastTurn().Turn }

// recordTurn keeps the changed files as they are now, unless this turn or a later one is recorded.
func (c *comparison) recordTurn(ctx context.Context, turn int, changes []git.Change) error {
	t := c.task
	unlock, err := lockFileAt(ctx, t.path(turnLockFile))
	if err != nil {
		return err
	}
	defer unlock()
	last := t.lastTurn()
	if turn <= last.Turn {
		return nil
	}
	target, err := t.openTarget()
	if err != nil {
		return err
	}
	defer target.Close()
	set, err := t.journal().New(kindTurn)
	if err != nil {
		return err
	}
	defer set.Close()
	for _, change := range changes {
		path := t.relative(change.Path)
		info, _, err1 := disk.Look(target, path)
		now, err2 := journal.ReadContent(target, path, info)
		if err := errors.Join(ctx.Err(), err1, err2, set.Add(path, nil, journal.Content{}, now)); err != nil {
			return err
		}
	}
	ended := turnRecord{Set: *set, Turn: turn}
	if len(changes) > 0 {
		ended.identity = c.identityNow(ctx)
	}
	if err := set.RecordIn(turnFile, &ended); err != nil {
		return err
	}
	_ = os.Remove(t.path(editsDir, filepath.Base(last.Name)+".data"))
	return nil
}

// toUndoInPlace returns the last undo or redo, or else the last turn's changes.
func (t *Tree) toUndoInPlace(ctx context.Context) ([]*journal.Set, error) {
	last := t.lastTurn()
	if sets, err := t.journal().Done(); err != nil || len(sets) > 0 && sets[0].Name > last.Name {
		return sets[:min(len(sets), 1)], err
	}
	if len(last.Edits) == 0 {
		return nil, nil
	}
	c, err := t.compare(ctx)
	if err != nil {
		return nil, err
	}
	defer c.close()
	ended, err := t.journal().Load(turnFile)
	if err != nil {
		return nil, err
	}
	set, err := t.journal().New(kindTurn)
	if err != nil {
		return nil, err
	}
	if err := c.addStartingPoint(ctx, set, ended); err != nil {
		set.Close()
		return nil, err
	}
	return []*journal.Set{set}, nil
}

// addStartingPoint gives set the edits of ended, each with the file as it was when the task began.
func (c *comparison) addStartingPoint(ctx context.Context, set, ended *journal.Set) error {
	versions, err := c.git.Versions(ctx)
	if err != nil {
		return err
	}
	originals, err := c.task.loadOriginals()
	if err != nil {
		return err
	}
	defer originals.Close()
	start, err := c.checkOutStart(ctx, ended, versions)
	if err != nil {
		return err
	}
	defer start.Close()
	nested := slices.Sorted(slices.Values(c.from.Nested))
	for _, e := range ended.Edits {
		path := c.task.Prefix + string(e.Path)
		if !versions[path].Present() && (covers(c.from.Ignored, path) || covers(nested, path)) {
			continue // it may have been the user's all along, and only look new since an ignore rule or a .git is gone
		}
		info, _, err1 := disk.Look(start, path)
		before, err2 := journal.ReadContent(start, path, info)
		after, err3 := ended.Load(e.After)
		if err := errors.Join(err1, err2, err3); err != nil {
			return err
		}
		if before, err = c.asItWas(ctx, originals, git.Entry{Path: path, Version: versions[path]}, before, after); err != nil {
			return err
		}
		if err := set.Add(string(e.Path), nil, before, after); err != nil {
			return err
		}
	}
	return nil
}

// checkOutStart writes the starting point's versions of a turn's files to a scratch folder.
func (c *comparison) checkOutStart(ctx context.Context, ended *journal.Set, versions map[string]git.Version) (*os.Root, error) {
	g, dir := c.git, filepath.Join(c.scratch, "start")
	var paths []string
	for _, e := range ended.Edits {
		path := c.task.Prefix + string(e.Path)
		if versions[path].Present() {
			paths = append(paths, path)
		}
		if filepath.Base(path) == ".gitattributes" {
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
			before.Data = disk.Bytes(data)
		} else if !isPointer(after.Data.Small()) {
			return before, errors.New(c.task.relative(path) + " is an LFS file whose content is not at hand; run git lfs fetch, and try again")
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
