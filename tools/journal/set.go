package journal

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"dshbridge/internal/versioned"
	"dshbridge/tools/internal/disk"
)

// A Set is edits that are made all or none. Its data file holds each file's bytes before and after.
type Set struct {
	versioned.Header
	Kind  string `json:"kind"`
	Name  string `json:"name"` // of its files; later sets sort later
	Edits []Edit `json:"edits"`

	dir        string
	data       *os.File // open while a new set takes edits
	size       int64    // of the data so far
	isRecorded bool     // whether a record names the data file
}

// An Edit changes one file.
type Edit struct {
	Path   disk.RawPath `json:"path"` // below the folder that is written to
	Before Stored       `json:"before"`
	After  Stored       `json:"after"`
	found  fs.FileInfo  // what the plan saw there, or nil
}

// Stored is a Content whose data lies in a set's data file. Set.Load reads it.
type Stored struct {
	Content
	At   int64 `json:"at,omitempty"`
	Size int64 `json:"size,omitempty"`
}

// Add notes that a file, which is now as found, is to become after.
func (s *Set) Add(path string, found fs.FileInfo, before, after Content) error {
	storedBefore, err := s.store(before)
	if err != nil {
		return err
	}
	storedAfter, err := s.store(after)
	if err != nil {
		return err
	}
	edit := Edit{Path: disk.RawPath(path), Before: storedBefore, After: storedAfter}
	if before.Exists {
		edit.found = found
	}
	s.Edits = append(s.Edits, edit)
	return nil
}

func (s *Set) store(content Content) (Stored, error) {
	stored := Stored{Content: content, At: s.size, Size: content.Data.Size()}
	stored.Data = disk.Data{}
	s.size += stored.Size
	return stored, disk.WriteData(s.data, content.Data)
}

// Load gives a stored content its data, which can be read for as long as the set's data file is there.
func (s *Set) Load(stored Stored) (Content, error) {
	content := stored.Content
	if stored.Size == 0 {
		return content, nil
	}
	data, err := disk.NewData(stored.Size, func() (io.ReadCloser, error) {
		file, err := os.Open(s.dataFile())
		if err != nil {
			return nil, err
		}
		return struct {
			io.Reader
			io.Closer
		}{io.NewSectionReader(file, stored.At, stored.Size), file}, nil
	})
	content.Data = data
	return content, err
}

// Record stores a new set under a name, after its data has reached the disk.
func (s *Set) Record(name string) error {
	if err := s.data.Sync(); err != nil {
		return err
	}
	if err := format.Write(filepath.Join(s.dir, name), s); err != nil {
		return err
	}
	s.isRecorded = true
	return nil
}

// Close ends a new set, and deletes its data unless a record names it.
func (s *Set) Close() {
	if s.data == nil {
		return
	}
	_ = s.data.Close()
	s.data = nil
	if !s.isRecorded {
		_ = os.Remove(s.dataFile())
	}
}

func (s *Set) dataFile() string { return filepath.Join(s.dir, filepath.Base(s.Name)+dataSuffix) }
