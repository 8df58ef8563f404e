package worktree

import (
	"errors"
	"io/fs"
	"os"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
	"dshbridge/tools/journal"
)

// originals are those of the user's uncommitted files that git's form of them does not give back:
// private ones, and those whose line ends it converts.
type originals struct {
	*journal.Set
	byPath map[string]journal.Stored
}

const originalsFile = "originals"

// keepOriginals comes before the starting point takes those files from the folder. It forgets what it had of them.
func (t *Tree) keepOriginals(entries []git.Entry, converts bool) error {
	root, err := os.OpenRoot(t.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	old, err := t.loadOriginals()
	if err != nil {
		return err
	}
	var added []string
	for _, e := range entries {
		delete(old.byPath, e.Path)
		info, _, _ := disk.Look(root, e.Path)
		if info == nil || !info.Mode().IsRegular() {
			continue
		}
		isPrivate := info.Mode()&0o044 == 0
		if isPrivate || converts && info.Size() <= 1<<20 {
			added = append(added, e.Path)
		}
	}
	if len(added) == 0 && len(old.byPath) == len(old.Edits) {
		return nil
	}
	set, err := t.journal().New(kindTurn)
	if err != nil {
		return err
	}
	defer set.Close()
	for path, stored := range old.byPath {
		original, err := old.Load(stored)
		if err := errors.Join(err, set.Add(path, nil, original, journal.Content{})); err != nil {
			return err
		}
	}
	for _, path := range added {
		original, err := readContent(root, path)
		if err := errors.Join(err, set.Add(path, nil, original, journal.Content{})); err != nil {
			return err
		}
	}
	return set.Record(originalsFile)
}

func (t *Tree) loadOriginals() (*originals, error) {
	set, err := t.journal().Load(originalsFile)
	if errors.Is(err, fs.ErrNotExist) {
		return &originals{Set: &journal.Set{}}, nil
	} else if err != nil {
		return nil, err
	}
	o := &originals{set, map[string]journal.Stored{}}
	for _, e := range set.Edits {
		o.byPath[string(e.Path)] = e.Before
	}
	return o, nil
}
