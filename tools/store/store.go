// Package store keeps one record for each task, under one lock, in a folder that several processes share.
package store

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"dshbridge/internal/atomicfile"
	"dshbridge/internal/versioned"
	"dshbridge/tools/internal/folder"
)

// What a task's folder holds beside its tree's files.
const (
	recordFile  = "task.json"
	deletedFile = "deleted" // the record, once the task is being deleted
	lockFile    = "lock"
)

var format = versioned.Format{Version: 2}

// A Store is the tasks of one state folder. It touches nothing until it is used.
type Store struct {
	Dir string // the state folder
	// Copies is where new tasks, landing copies and caches go, if not into Dir.
	Copies string
	// EarlierCopies is another such folder, whose tasks still open.
	EarlierCopies string

	findForks sync.Once
	forks     map[string][]string // see oldForks
}

func (s *Store) work(names ...string) string {
	return filepath.Join(s.Dir, "work", filepath.Join(names...))
}

func (s *Store) copies(names ...string) string {
	return filepath.Join(cmp.Or(s.Copies, s.work()), filepath.Join(names...))
}

// LocksDir is the folder of the checkouts' locks.
func (s *Store) LocksDir() string { return s.work("locks") }

// CachesDir is the folder of the pool of build caches.
func (s *Store) CachesDir() string { return s.copies("caches") }

// TrialsDir holds a folder for each landing that is being checked.
func (s *Store) TrialsDir() string { return s.copies("landing") }

// TrialDir is where the landings of one checkout are checked.
func (s *Store) TrialDir(checkout string) string {
	return filepath.Join(s.TrialsDir(), Digest(checkout)[:12])
}

// TryDir is where the settings of one checkout are tried, without a task.
func (s *Store) TryDir(checkout string) string { return s.copies("try-" + Digest(checkout)[:12]) }

// taskDirs are the folders that may hold tasks.
func (s *Store) taskDirs() []string {
	dirs := []string{s.work("tasks")}
	for _, copies := range []string{s.Copies, s.EarlierCopies} {
		if copies != "" {
			dirs = append(dirs, filepath.Join(copies, "tasks"))
		}
	}
	return dirs
}

// dirOf is empty if no task has the id.
func (s *Store) dirOf(id string) string {
	for _, tasks := range s.taskDirs() {
		if dir := filepath.Join(tasks, filepath.Base(id)); folder.Exists(dir) {
			return dir
		}
	}
	return ""
}

// NewDir makes the folder for a new task.
func (s *Store) NewDir() (string, error) {
	dir := s.copies("tasks", strings.ToLower(rand.Text()[:12]))
	return dir, os.MkdirAll(dir, 0o700)
}

// Create stores a new record in its tree's folder, where any process then finds it by its session.
func (s *Store) Create(r *Record) error {
	if err := s.write(r); err != nil {
		return err
	}
	return s.index(r)
}

func (s *Store) index(r *Record) error {
	index := s.indexFile(r.Session)
	if err := os.MkdirAll(filepath.Dir(index), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(index, []byte(filepath.Base(r.Tree.Dir)))
}

func (s *Store) indexFile(session string) string { return s.work("sessions", Digest(session)) }

func (s *Store) write(r *Record) error {
	r.Revision++
	if r.conversion != nil {
		return s.writeConverted(r)
	}
	return format.Write(filepath.Join(r.Tree.Dir, recordFile), r)
}

// Find returns a session's record, or nil if it has none.
func (s *Store) Find(session string) (*Record, error) {
	if session == "" {
		return nil, nil
	}
	id, err := atomicfile.Read(s.indexFile(session))
	if errors.Is(err, fs.ErrNotExist) {
		return s.migrateLimits(session)
	}
	if err != nil {
		return nil, err
	}
	r, err := s.load(s.dirOf(string(id)))
	if r == nil && err == nil {
		return s.migrateLimits(session)
	}
	return r, err
}

// FindTask is Find without the sessions that only have limits.
func (s *Store) FindTask(session string) (*Record, error) {
	r, err := s.Find(session)
	if r == nil || r.LimitsOnly {
		return nil, err
	}
	return r, nil
}

// Reload reads a record again. It is nil once the task has been deleted.
func (s *Store) Reload(r *Record) (*Record, error) {
	if r.LimitsOnly && r.conversion != nil { // which has no folder yet
		return s.Find(r.Session)
	}
	return s.load(r.Tree.Dir)
}

// load returns nil for a folder without a record.
func (s *Store) load(dir string) (*Record, error) {
	if dir == "" {
		return nil, nil
	}
	r := &Record{}
	err := format.Read(filepath.Join(dir, recordFile), r)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case versioned.IsDamaged(err) && r.Version == 1:
		return s.migrate(dir)
	case err != nil:
		return nil, err
	}
	r.Tree.Dir = dir
	r.Tree.Locks = s.LocksDir()
	return r, nil
}

// List returns every task, open or closed. The error names those that cannot be read, and the
// rest are still returned.
func (s *Store) List() ([]*Record, error) {
	var tasks []*Record
	var failures []error
	for _, dir := range s.dirs() {
		r, err := s.load(dir)
		failures = append(failures, err)
		if r != nil && r.Session != "" && !r.LimitsOnly {
			tasks = append(tasks, r)
		}
	}
	slices.SortFunc(tasks, func(a, b *Record) int { return a.Created.Compare(b.Created) })
	return tasks, errors.Join(failures...)
}

func (s *Store) dirs() (dirs []string) {
	for _, tasks := range s.taskDirs() {
		entries, _ := os.ReadDir(tasks)
		for _, entry := range entries {
			if entry.IsDir() {
				dirs = append(dirs, filepath.Join(tasks, entry.Name()))
			}
		}
	}
	return dirs
}

// Owner returns the task, open or closed, whose copy a folder lies in, or nil.
func (s *Store) Owner(path string) *Record {
	owner, _ := s.load(s.ownerDir(path))
	return owner
}

// ownerDir is the task's folder that a path lies in, or empty.
func (s *Store) ownerDir(path string) string {
	for _, given := range s.taskDirs() {
		resolved, _ := filepath.EvalSymlinks(given)
		for _, tasks := range []string{given, resolved} {
			rel, err := filepath.Rel(tasks, path)
			if err != nil || !filepath.IsLocal(rel) {
				continue
			}
			id, _, _ := strings.Cut(rel, string(filepath.Separator))
			return filepath.Join(given, id)
		}
	}
	return ""
}

// Digest is a text's SHA-256, as a file's name can have it.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}
