package worktree

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
)

// A turnRecord is what a task without a copy had changed when its last turn ended: an editSet that
// has each file as it was then. What they were before is in the starting point.
type turnRecord struct {
	editSet
	identity
	Turn int `json:"turn"`
}

const turnFile = "turn"

func (t *Task) lastTurn() (r turnRecord) {
	_ = readJSON(t.path(editsDir, turnFile), &r) // one that is damaged is made anew
	r.dir, r.keep = t.path(editsDir), true
	return r
}

// LastTurn is the last turn that Review has recorded, or 0.
func (t *Task) LastTurn() int { return t.lastTurn().Turn }

// recordTurn keeps the changed files as they are now, unless this turn or a later one is recorded.
func (c *comparison) recordTurn(ctx context.Context, turn int, changes []change) error {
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
	set, err := t.newEditSet(kindTurn)
	if err != nil {
		return err
	}
	defer set.close()
	for _, change := range changes {
		path := t.relative(change.path)
		info, _, err1 := look(target, path)
		now, err2 := readContent(target, path, info)
		if err := errors.Join(ctx.Err(), err1, err2, set.add(path, nil, content{}, now)); err != nil {
			return err
		}
	}
	ended := turnRecord{editSet: *set, Turn: turn}
	if len(changes) > 0 {
		ended.identity, err = c.identityNow(ctx), set.data.Sync()
	}
	if err := errors.Join(err, writeJSON(t.path(editsDir, turnFile), ended)); err != nil {
		return err
	}
	set.keep = true
	_ = os.Remove(t.path(editsDir, filepath.Base(last.Name)+".data"))
	return nil
}

// toUndoInPlace returns the last undo or redo, or else the last turn's changes.
func (t *Task) toUndoInPlace(ctx context.Context) ([]*editSet, error) {
	last := t.lastTurn()
	defer last.close()
	if sets, err := t.doneEditSets(); err != nil || len(sets) > 0 && sets[0].Name > last.Name {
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
	set, err := t.newEditSet(kindTurn)
	if err != nil {
		return nil, err
	}
	if err := c.addStartingPoint(ctx, set, &last.editSet); err != nil {
		set.close()
		return nil, err
	}
	return []*editSet{set}, nil
}

// addStartingPoint gives set the edits of ended, each with the file as it was when the task began.
func (c *comparison) addStartingPoint(ctx context.Context, set, ended *editSet) error {
	versions, err := c.git.versions(ctx)
	if err != nil {
		return err
	}
	originals, err := c.task.loadOriginals()
	if err != nil {
		return err
	}
	defer originals.close()
	start, err := c.checkOutStart(ctx, ended, versions)
	if err != nil {
		return err
	}
	defer start.Close()
	blobs, err := c.git.blobs(ctx)
	if err != nil {
		return err
	}
	defer blobs.close()
	nested := slices.Sorted(slices.Values(c.from.Nested))
	for _, e := range ended.Edits {
		path := c.task.prefix + string(e.Path)
		if !versions[path].present() && (covers(c.from.Ignored, path) || covers(nested, path)) {
			continue // it may have been the user's all along, and only look new since an ignore rule or a .git is gone
		}
		info, _, err1 := look(start, path)
		before, err2 := readContent(start, path, info)
		after, err3 := ended.load(e.After)
		if err := errors.Join(err1, err2, err3); err != nil {
			return err
		}
		if before, err = c.asItWas(ctx, originals, blobs, entry{path, versions[path]}, before, after); err != nil {
			return err
		}
		if err := set.add(string(e.Path), nil, before, after); err != nil {
			return err
		}
	}
	return nil
}

// checkOutStart writes the starting point's versions of a turn's files to a scratch folder.
func (c *comparison) checkOutStart(ctx context.Context, ended *editSet, versions map[string]version) (*os.Root, error) {
	g, dir := c.git, filepath.Join(c.scratch, "start")
	var paths []string
	for _, e := range ended.Edits {
		path := c.task.prefix + string(e.Path)
		if versions[path].present() {
			paths = append(paths, path)
		}
		if filepath.Base(path) == ".gitattributes" {
			g.tree = dir // where git finds none of the task's, and so reads the starting point's
		}
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	if _, err := g.feed(ctx, paths, "checkout-index", "-z", "--prefix="+filepath.ToSlash(dir)+"/", "--stdin"); err != nil {
		return nil, err
	}
	return os.OpenRoot(dir)
}

// asItWas mends what a checkout of the starting point does not give back.
func (c *comparison) asItWas(ctx context.Context, originals *originals, blobs *blobReader, e entry, before, after content) (content, error) {
	path := e.path
	if original, known := originals.byPath[path]; known {
		return originals.load(original)
	}
	if !before.regular() || !after.regular() && !c.from.isLFS(path) {
		return before, nil
	}
	if c.from.isLFS(path) && isPointer(before.data) {
		if data, found := c.task.storedLFSContent(ctx, before.data); found {
			before.data = data
		} else if !isPointer(after.data) {
			return before, errors.New(c.task.relative(path) + " is an LFS file whose content is not at hand; run git lfs fetch, and try again")
		}
	}
	// A checkout may add CRs that the user's file did not have. Those that git stores were there.
	if c.from.Converts && bytes.Contains(after.data, []byte("\n")) && !bytes.Contains(after.data, []byte("\r")) {
		stored, err := blobs.read(e.id)
		if err != nil {
			return before, err
		}
		if bytes.Equal(stored, toLF(before.data)) {
			before.data = stored
		}
	}
	if c.from.NoRunBits && after.regular() {
		before.Mode = after.Mode
	}
	return before, nil
}
