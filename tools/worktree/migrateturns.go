package worktree

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
	"dshbridge/tools/journal"
)

// oldTurnRecord is where 17c5283 kept each changed file as it was when the last turn ended.
// What they were before is in the starting point, which it never moved.
const oldTurnRecord = "turn"

// migrateTurns makes one turn of all that an older dshbridge knew a task in place to have changed.
// Where it recorded no end, that turn is still open.
func (t *Tree) migrateTurns(ctx context.Context) error {
	unlock, err := lockFileAt(ctx, t.path(turnLockFile)) // any reader may be the first
	if err != nil {
		return err
	}
	defer unlock()
	if disk.Exists(t.path(turnsFile)) {
		return nil
	}
	ended, err := t.journal().Load(oldTurnRecord)
	if errors.Is(err, fs.ErrNotExist) {
		return t.saveTurns(&turnLog{Open: &stretch{}})
	}
	if err != nil {
		return err
	}
	log := turnLog{Since: t.lastSetName(ended.Name)}
	log.Migrated = log.Since == t.lastSetName("")
	if err := readJSON(t.path(editsDir, oldTurnRecord), &log.identity); err != nil {
		return err
	}
	c, err := t.compareAt(t.Root)
	if err != nil {
		return err
	}
	defer c.close()
	tree := filepath.Join(c.scratch, "ended")
	changes, err := c.restoreEnd(ctx, tree, ended)
	if err != nil {
		return err
	}
	if len(changes) > 0 {
		if err := c.addTurn(ctx, &log, tree, changes, log.Since); err != nil {
			return err
		}
	}
	return t.saveTurns(&log)
}

// restoreEnd writes the recorded files to a new folder, and compares them with the starting point.
func (c *comparison) restoreEnd(ctx context.Context, tree string, ended *journal.Set) ([]git.Change, error) {
	t := c.task
	versions, err := c.git.Versions(ctx)
	if err != nil {
		return nil, err
	}
	var entries []git.Entry
	files := map[string]string{t.Prefix + "./": ""}
	for _, e := range ended.Edits {
		name := t.Prefix + string(e.Path)
		entries = append(entries, git.Entry{Path: name, Version: versions[name]})
		for dir := name; e.After.Exists && dir != "."; { // so that git converts line ends as in the checkout
			dir = path.Dir(dir)
			files[dir+"/.gitattributes"] = disk.ReadSmall(filepath.Join(t.Root, dir, ".gitattributes"))
		}
	}
	if err := disk.WriteFiles(tree, files); err != nil {
		return nil, err
	}
	if err := writeAfters(ctx, filepath.Join(tree, t.Prefix), ended); err != nil {
		return nil, err
	}
	out, err := c.diff(ctx, tree, entries, "-z", "--raw")
	return parseTally(out).changes, err
}
