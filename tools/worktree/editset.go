package worktree

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"dshbridge/tools/journal"
)

// What an editSet did.
const (
	kindApply   = "apply"
	kindUndo    = "undo"
	kindRedo    = "redo"
	kindRefresh = "refresh" // the one kind that is written to the copy
	kindTurn    = "turn"    // what a task without a copy did itself
)

// pendingFile is the record of the set that is being written. Its rename marks the set as done.
const pendingFile = "pending"

func (t *Tree) newEditSet(kind string) (_ *journal.Set, err error) {
	s := &journal.Set{Kind: kind, Dir: t.path(editsDir)}
	s.Version = formatVersion
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return nil, err
	}
	last := 0
	files, _ := os.ReadDir(s.Dir)
	for _, file := range files {
		_, _ = fmt.Sscanf(file.Name(), "%d.", &last)
	}
	s.Name = fmt.Sprintf("%06d", last+1)
	s.DataFile, err = os.OpenFile(filepath.Join(s.Dir, s.Name+".data"), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	return s, err
}

func (t *Tree) loadEditSet(record string) (*journal.Set, error) {
	s := &journal.Set{Dir: t.path(editsDir), Keep: true}
	if err := readJSON(filepath.Join(s.Dir, record), s); err != nil {
		return nil, err
	}
	if s.Version != formatVersion {
		return nil, newerFormat(filepath.Join(s.Dir, record), s.Version)
	}
	return s, nil
}

// doneEditSets returns the sets that were written to the checkout, the newest first.
func (t *Tree) doneEditSets() (sets []*journal.Set, err error) {
	files, _ := os.ReadDir(t.path(editsDir))
	for i := len(files) - 1; i >= 0; i-- {
		if strings.HasSuffix(files[i].Name(), ".json") {
			s, err := t.loadEditSet(files[i].Name())
			if err != nil {
				return nil, err
			}
			sets = append(sets, s)
		}
	}
	return sets, nil
}

// filesOf lists what the set changes, without counts of lines.
func filesOf(s *journal.Set) []File {
	files := make([]File, len(s.Edits))
	for i, e := range s.Edits {
		files[i] = File{Path: string(e.Path), Status: status(e.Before.Exists, e.After.Exists)}
	}
	return files
}
