package worktree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// A content is one state of a file on disk, byte for byte. The zero content is "not there".
type content struct {
	Exists bool        `json:"exists,omitempty"`
	Mode   fs.FileMode `json:"mode,omitempty"`  // permissions, or fs.ModeSymlink with the target as data
	Umask  bool        `json:"umask,omitempty"` // whether the umask is still to be taken from Mode
	data   []byte
}

func (c content) isLink() bool  { return c.Mode.Type() == fs.ModeSymlink }
func (c content) regular() bool { return c.Exists && !c.isLink() }

// sameData compares all but permissions.
func (c content) sameData(other content) bool {
	return c.Exists == other.Exists && c.isLink() == other.isLink() && bytes.Equal(c.data, other.data)
}

// readContent reads what look has found at a path.
func readContent(root *os.Root, path string, info fs.FileInfo) (content, error) {
	switch {
	case !storable(info):
		return content{}, nil
	case info.Mode().IsRegular():
		data, err := readFile(root, path)
		return content{Exists: true, Mode: info.Mode().Perm(), data: data}, err
	}
	target, err := root.Readlink(path)
	return content{Exists: true, Mode: fs.ModeSymlink, data: []byte(filepath.ToSlash(target))}, err
}

// A storedContent has its data in an editSet's data file.
type storedContent struct {
	content
	At   int64 `json:"at,omitempty"`
	Size int64 `json:"size,omitempty"`
}

// An edit changes one file.
type edit struct {
	Path   rawPath       `json:"path"` // below the folder that is written to
	Before storedContent `json:"before"`
	After  storedContent `json:"after"`
	found  fs.FileInfo   // what the plan saw there, or nil
}

// What an editSet did.
const (
	kindApply   = "apply"
	kindUndo    = "undo"
	kindRedo    = "redo"
	kindRefresh = "refresh" // the one kind that is written to the copy
	kindTurn    = "turn"    // what a task without a copy did itself
)

// An editSet is edits that are made all or none. It is stored with what they replace, so that they
// can be taken back, after a kill or by an undo. Only one file at a time is in memory.
type editSet struct {
	Version int    `json:"version"`
	Kind    string `json:"kind"`
	Name    string `json:"name"` // of its files in editsDir; later sets sort later
	Edits   []edit `json:"edits"`

	dir  string
	data *os.File
	size int64
	keep bool // whether a record names the data file
}

// pendingFile is the record of the set that is being written. Its rename marks the set as done.
const pendingFile = "pending"

func (t *Task) newEditSet(kind string) (_ *editSet, err error) {
	s := &editSet{Version: formatVersion, Kind: kind, dir: t.path(editsDir)}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, err
	}
	last := 0
	files, _ := os.ReadDir(s.dir)
	for _, file := range files {
		_, _ = fmt.Sscanf(file.Name(), "%d.", &last)
	}
	s.Name = fmt.Sprintf("%06d", last+1)
	s.data, err = os.OpenFile(filepath.Join(s.dir, s.Name+".data"), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	return s, err
}

func (t *Task) loadEditSet(record string) (*editSet, error) {
	s := &editSet{dir: t.path(editsDir), keep: true}
	if err := readJSON(filepath.Join(s.dir, record), s); err != nil {
		return nil, err
	}
	if s.Version != formatVersion {
		return nil, newerFormat(filepath.Join(s.dir, record), s.Version)
	}
	return s, nil
}

// doneEditSets returns the sets that were written to the checkout, the newest first.
func (t *Task) doneEditSets() (sets []*editSet, err error) {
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

func (s *editSet) close() {
	if s.data != nil {
		_ = s.data.Close()
		if !s.keep {
			_ = os.Remove(s.data.Name())
		}
		s.data = nil
	}
}

// add notes that a file, which is now as found, is to become after.
func (s *editSet) add(path string, found fs.FileInfo, before, after content) error {
	e := edit{Path: rawPath(path)}
	if before.Exists {
		e.found = found
	}
	var err1, err2 error
	e.Before, err1 = s.store(before)
	e.After, err2 = s.store(after)
	s.Edits = append(s.Edits, e)
	return errors.Join(err1, err2)
}

func (s *editSet) store(c content) (storedContent, error) {
	n, err := s.data.Write(c.data)
	c.data = nil
	s.size += int64(n)
	return storedContent{c, s.size - int64(n), int64(n)}, err
}

func (s *editSet) load(stored storedContent) (c content, err error) {
	if s.data == nil {
		if s.data, err = os.Open(filepath.Join(s.dir, filepath.Base(s.Name)+".data")); err != nil {
			return c, err
		}
	}
	c = stored.content
	c.data = make([]byte, stored.Size)
	_, err = io.ReadFull(io.NewSectionReader(s.data, stored.At, stored.Size), c.data)
	return c, err
}

// record stores the set under a name, after its data has reached the disk.
func (s *editSet) record(name string) error {
	err := s.data.Sync()
	if err == nil {
		err = writeJSON(filepath.Join(s.dir, name), s)
	}
	s.keep = err == nil
	return err
}

// files lists what the set changes, without counts of lines.
func (s *editSet) files() []File {
	files := make([]File, len(s.Edits))
	for i, e := range s.Edits {
		files[i] = File{Path: string(e.Path), Status: status(e.Before.Exists, e.After.Exists)}
	}
	return files
}
