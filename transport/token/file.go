package token

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"dshbridge/internal/versioned"
)

const lockTimeout = 10 * time.Second

// The format is strict, or a garbled key would put an earlier token back in force.
var format = versioned.Format{Version: 1, Strict: true}

type file struct {
	versioned.Header
	Set       string `json:"set,omitempty"`
	Generated string `json:"generated,omitempty"`
}

func (s Store) path() string { return filepath.Join(s.Dir, "token.json") }

// read returns an empty file if there is none yet.
func (s Store) read() (file, error) {
	if _, err := os.Lstat(s.path()); errors.Is(err, fs.ErrNotExist) { // a broken link is unreadable, not absent
		return file{}, nil
	}
	var f file
	err := format.Read(s.path(), &f)
	valid := absentOrValid(f.Set) && absentOrValid(f.Generated)
	switch {
	case errors.Is(err, versioned.ErrNewer):
		return file{}, fmt.Errorf("the token file %w", err)
	case versioned.IsDamaged(err), !valid:
		return file{}, fmt.Errorf("the token file %s is damaged: replace it with `dshbridge token rotate` or `dshbridge token set`", s.path())
	case err != nil:
		return file{}, fmt.Errorf("cannot read the token file: %w; mend that, or replace it with `dshbridge token rotate`", err)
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
	if errors.Is(err, versioned.ErrNewer) {
		return file{}, err
	}
	before := f
	if err := change(&f, err); err != nil {
		return file{}, err
	}
	if f == before && f.Version == format.Version { // as when another process has just generated the token
		return f, nil
	}
	if err := format.Write(s.path(), &f); err != nil {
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
