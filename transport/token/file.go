package token

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"dshbridge/internal/atomicfile"
	"dshbridge/internal/textfile"
)

const (
	fileVersion = 1
	lockTimeout = 10 * time.Second
)

var errNewer = errors.New("written by a newer dshbridge: upgrade this one")

type file struct {
	Version   int    `json:"version"`
	Set       string `json:"set,omitempty"`
	Generated string `json:"generated,omitempty"`
}

func (s Store) path() string { return filepath.Join(s.Dir, "token.json") }

// read returns an empty file if there is none yet.
func (s Store) read() (file, error) {
	if _, err := os.Lstat(s.path()); errors.Is(err, fs.ErrNotExist) { // a broken link is unreadable, not absent
		return file{}, nil
	}
	data, err := textfile.Read(s.path())
	if err != nil && !errors.Is(err, textfile.ErrEncoding) { // no text is damage, below
		return file{}, fmt.Errorf("cannot read the token file: %w; mend that, or replace it with `dshbridge token rotate`", err)
	}
	var f file
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields() // or a garbled key would put an earlier token back in force
	err = decoder.Decode(&f)
	if f.Version > fileVersion {
		return file{}, fmt.Errorf("the token file %s was %w", s.path(), errNewer)
	}
	// The decoder's own message could quote the secret.
	if err != nil || !json.Valid(data) || f.Version != fileVersion || !absentOrValid(f.Set) || !absentOrValid(f.Generated) {
		return file{}, fmt.Errorf("the token file %s is damaged: replace it with `dshbridge token rotate` or `dshbridge token set`", s.path())
	}
	return f, nil
}

func absentOrValid(value string) bool { return value == "" || check(value, MinLength) == nil }

// update rewrites the file under a lock. If the file is damaged, change gets an
// empty one and the reason, which it returns to leave the file as it is.
func (s Store) update(change func(f *file, damage error) error) (file, error) {
	lock, err := s.lock()
	if err != nil {
		return file{}, fmt.Errorf("cannot keep a token in %s: %w", s.Dir, err)
	}
	defer lock.Close()
	f, err := s.read()
	if errors.Is(err, errNewer) {
		return file{}, err
	}
	before := f
	if err := change(&f, err); err != nil {
		return file{}, err
	}
	if f == before && f.Version == fileVersion { // as when another process has just generated the token
		return f, nil
	}
	f.Version = fileVersion
	if err := s.write(f); err != nil {
		return file{}, fmt.Errorf("cannot write %s: %w", s.path(), err)
	}
	return f, nil
}

func (s Store) lock() (*flock.Flock, error) {
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	lock := flock.New(filepath.Join(s.Dir, "token.lock"))
	_, err := lock.TryLockContext(ctx, 10*time.Millisecond)
	return lock, err
}

func (s Store) write(f file) error {
	data, err := json.Marshal(f)
	if err != nil {
		return err
	}
	// The new file takes the old one's mode, which someone may have widened.
	if info, err := os.Stat(s.path()); err == nil && info.Mode().IsRegular() {
		if err := os.Chmod(s.path(), 0o600); err != nil {
			return err
		}
	}
	return atomicfile.Write(s.path(), data)
}
