// Package journal changes a set of files all or none, even across a kill, and can take the change back.
package journal

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"dshbridge/internal/versioned"
	"dshbridge/tools/internal/disk"
)

// A Stored has its data in an editSet's data file.
type Stored struct {
	Content
	At   int64 `json:"at,omitempty"`
	Size int64 `json:"size,omitempty"`
}

// An Edit changes one file.
type Edit struct {
	Path   disk.RawPath `json:"path"` // below the folder that is written to
	Before Stored       `json:"before"`
	After  Stored       `json:"after"`
	found  fs.FileInfo  // what the plan saw there, or nil
}

// An Set is edits that are made all or none. It is stored with what they replace, so that they
// can be taken back, after a kill or by an undo. Only one file at a time is in memory.
type Set struct {
	versioned.Header
	Kind  string `json:"kind"`
	Name  string `json:"name"` // of its files in editsDir; later sets sort later
	Edits []Edit `json:"edits"`

	Dir      string   `json:"-"`
	DataFile *os.File `json:"-"`
	size     int64
	Keep     bool `json:"-"` // whether a record names the data file
}

func (s *Set) Close() {
	if s.DataFile != nil {
		_ = s.DataFile.Close()
		if !s.Keep {
			_ = os.Remove(s.DataFile.Name())
		}
		s.DataFile = nil
	}
}

// Add notes that a file, which is now as found, is to become after.
func (s *Set) Add(path string, found fs.FileInfo, before, after Content) error {
	e := Edit{Path: disk.RawPath(path)}
	if before.Exists {
		e.found = found
	}
	var err1, err2 error
	e.Before, err1 = s.store(before)
	e.After, err2 = s.store(after)
	s.Edits = append(s.Edits, e)
	return errors.Join(err1, err2)
}

func (s *Set) store(c Content) (Stored, error) {
	n, err := s.DataFile.Write(c.Data)
	c.Data = nil
	s.size += int64(n)
	return Stored{c, s.size - int64(n), int64(n)}, err
}

func (s *Set) Load(stored Stored) (c Content, err error) {
	if s.DataFile == nil {
		if s.DataFile, err = os.Open(filepath.Join(s.Dir, filepath.Base(s.Name)+".data")); err != nil {
			return c, err
		}
	}
	c = stored.Content
	c.Data = make([]byte, stored.Size)
	_, err = io.ReadFull(io.NewSectionReader(s.DataFile, stored.At, stored.Size), c.Data)
	return c, err
}

// Record stores the set under a name, after its data has reached the disk.
func (s *Set) Record(name string) error {
	err := s.DataFile.Sync()
	if err == nil {
		err = format.Write(filepath.Join(s.Dir, name), s)
	}
	s.Keep = err == nil
	return err
}

var format = versioned.Format{Version: 1}
