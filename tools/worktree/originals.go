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

func (s *snapshot) keepOriginals(uncommitted []git.Entry) error {
	root, err := os.OpenRoot(s.repo.root)
	if err != nil {
		return err
	}
	defer root.Close()
	var set *journal.Set
	for _, e := range uncommitted {
		info, _, _ := disk.Look(root, e.Path)
		if info == nil || !info.Mode().IsRegular() || info.Mode()&0o044 != 0 && (!s.Converts || info.Size() > 1<<20) {
			continue
		}
		if set == nil {
			if set, err = s.task.journal().New(kindTurn); err != nil {
				return err
			}
			defer set.Close()
		}
		original, err := journal.ReadContent(root, e.Path, info)
		if err := errors.Join(err, set.Add(e.Path, nil, original, journal.Content{})); err != nil {
			return err
		}
	}
	if set == nil {
		return nil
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
