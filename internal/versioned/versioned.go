// Package versioned reads and writes the JSON files that the bridge stores. Each file names the
// version of its format, and a file of a later version is neither read nor overwritten.
package versioned

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"dshbridge/internal/atomicfile"
	"dshbridge/internal/textfile"
)

// ErrNewer is for a file of a later version than this program knows.
var ErrNewer = errors.New("was written by a newer dshbridge: upgrade this one")

// A DamagedError is for a file that is not JSON of the expected shape and version.
type DamagedError struct {
	Path  string
	Cause error // may quote the file, so the message leaves it out
}

func (e *DamagedError) Error() string { return e.Path + " is damaged" }

// IsDamaged reports whether err is a *DamagedError.
func IsDamaged(err error) bool {
	_, damaged := errors.AsType[*DamagedError](err)
	return damaged
}

// A Header is embedded in each stored struct.
type Header struct {
	Version int `json:"version"`
}

func (h *Header) header() *Header { return h }

// A Record is a pointer to a struct that embeds Header.
type Record interface{ header() *Header }

// A Format is one kind of stored file.
type Format struct {
	Version int
	Strict  bool // an unknown key is damage
}

// Read fills a record from a file. The error is ErrNewer, a *DamagedError, or the file system's.
// After an error the record may be partly filled.
func (f Format) Read(path string, into Record) error {
	text, err := textfile.Read(path)
	if errors.Is(err, textfile.ErrEncoding) {
		return &DamagedError{path, err}
	}
	if err != nil {
		return err
	}
	return f.Decode(path, text, into)
}

// Decode is Read for a file's text that is already in memory.
func (f Format) Decode(path string, text []byte, into Record) error {
	err := f.unmarshal(text, into)
	if err == nil && into.header().Version == f.Version {
		return nil
	}
	if newer := f.refuseNewer(path, text); newer != nil {
		return newer
	}
	if err == nil {
		err = fmt.Errorf("its version should be %d", f.Version)
	}
	return &DamagedError{path, err}
}

func (f Format) unmarshal(text []byte, into Record) error {
	if err := json.Unmarshal(text, into); err != nil || !f.Strict {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// refuseNewer looks at the version alone, since a later one may give the rest any shape.
func (f Format) refuseNewer(path string, text []byte) error {
	var header Header
	if json.Unmarshal(text, &header) == nil && header.Version > f.Version {
		return fmt.Errorf("%s (format version %d) %w", path, header.Version, ErrNewer)
	}
	return nil
}

// Write sets the record's version and replaces the file in one step, or returns ErrNewer.
// It makes the folder if need be, and the file is private to the user.
func (f Format) Write(path string, record Record) error {
	old, _ := textfile.Read(path) // A missing or damaged file is replaced.
	if err := f.refuseNewer(path, old); err != nil {
		return err
	}
	record.header().Version = f.Version
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // A person may read the file.
	if err := encoder.Encode(record); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.WritePrivate(path, text.Bytes())
}
