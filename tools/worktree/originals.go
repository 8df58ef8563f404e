package worktree

import (
	"errors"
	"io/fs"
	"os"
)

// originals are those of the user's uncommitted files that git's form of them does not give back:
// private ones, and those whose line ends it converts.
type originals struct {
	*editSet
	byPath map[string]storedContent
}

const originalsFile = "originals"

func (s *snapshot) keepOriginals(uncommitted []entry) error {
	root, err := os.OpenRoot(s.repo.root)
	if err != nil {
		return err
	}
	defer root.Close()
	var set *editSet
	for _, e := range uncommitted {
		info, _, _ := look(root, e.path)
		if info == nil || !info.Mode().IsRegular() || info.Mode()&0o044 != 0 && (!s.Converts || info.Size() > 1<<20) {
			continue
		}
		if set == nil {
			if set, err = s.task.newEditSet(kindTurn); err != nil {
				return err
			}
			defer set.close()
		}
		original, err := readContent(root, e.path, info)
		if err := errors.Join(err, set.add(e.path, nil, original, content{})); err != nil {
			return err
		}
	}
	if set == nil {
		return nil
	}
	return set.record(originalsFile)
}

func (t *Task) loadOriginals() (*originals, error) {
	set, err := t.loadEditSet(originalsFile)
	if errors.Is(err, fs.ErrNotExist) {
		return &originals{editSet: &editSet{}}, nil
	} else if err != nil {
		return nil, err
	}
	o := &originals{set, map[string]storedContent{}}
	for _, e := range set.Edits {
		o.byPath[string(e.Path)] = e.Before
	}
	return o, nil
}
