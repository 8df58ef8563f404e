package oldstore

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"dshbridge/internal/atomicfile"
	"dshbridge/internal/textfile"
	"dshbridge/tools/internal/disk"
)

const formatVersion = 1

// A Store keeps tasks in one folder, which several processes may share.
type Store struct {
	dir    string
	newDir string // if set, new tasks are kept here, and only their sessions' files and locks in dir
}

// NewStore returns the store in dir, which lies directly in the state folder.
// It touches nothing until it is used.
func NewStore(dir string) *Store {
	if abs, err := filepath.Abs(dir); err == nil {
		dir = abs
	}
	return &Store{dir: dir}
}

// WithNewTasksIn returns a store that keeps new tasks in another folder, given as an absolute path,
// and still opens those in its own.
func (s *Store) WithNewTasksIn(dir string) *Store { return &Store{dir: s.dir, newDir: dir} }

// dirs are the folders that may hold tasks.
func (s *Store) dirs() []string {
	if s.newDir == "" {
		return []string{s.dir}
	}
	return []string{s.dir, s.newDir}
}

func (s *Store) taskDir(id string) string {
	dir := filepath.Join(s.dir, "tasks", id)
	if s.newDir == "" || disk.Exists(dir) {
		return dir
	}
	return filepath.Join(s.newDir, "tasks", id)
}

func (s *Store) sessionFile(sessionID string) string {
	return filepath.Join(s.dir, "sessions", digest([]byte(sessionID)))
}

// Find returns the task bound to a session, or nil when there is none or it is closed.
func (s *Store) Find(sessionID string) (*Task, error) {
	t, err := s.FindAny(sessionID)
	if t != nil && t.State().Closed() {
		return nil, nil
	}
	return t, err
}

// FindAny is Find for a task in any state.
func (s *Store) FindAny(sessionID string) (*Task, error) {
	id, err := atomicfile.Read(s.sessionFile(sessionID))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	t, err := s.load(string(id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return t, err
}

// List returns every task that has a session, open or closed, from records alone.
// The error names those that cannot be read, and the rest are still returned.
func (s *Store) List() (tasks []*Task, err error) {
	for _, id := range s.ids() {
		t, failed := s.load(id)
		if failed == nil && t.Session != "" {
			tasks = append(tasks, t)
		} else if !errors.Is(failed, fs.ErrNotExist) {
			err = errors.Join(err, failed)
		}
	}
	return tasks, err
}

// Owner returns the task, open or closed, whose copy a folder lies in, or nil.
func (s *Store) Owner(folder string) *Task {
	for _, given := range s.dirs() {
		resolved, _ := filepath.EvalSymlinks(given)
		for _, dir := range []string{given, resolved} {
			if rel, ok := below(filepath.Join(dir, "tasks"), folder); ok {
				id, _, _ := strings.Cut(rel, "/")
				t, _ := s.load(id)
				return t
			}
		}
	}
	return nil
}

func (s *Store) ids() (ids []string) {
	entries, _ := s.entries()
	for _, entry := range entries {
		if entry.IsDir() {
			ids = append(ids, entry.Name())
		}
	}
	return ids
}

func (s *Store) entries() (all []fs.DirEntry, err error) {
	for _, dir := range s.dirs() {
		entries, failed := os.ReadDir(filepath.Join(dir, "tasks"))
		if all = append(all, entries...); !errors.Is(failed, fs.ErrNotExist) {
			err = errors.Join(err, failed)
		}
	}
	return all, err
}

func (s *Store) load(id string) (*Task, error) {
	t := s.task(filepath.Base(id))
	stored := record{Task: t}
	if err := readJSON(t.path(recordFile), &stored); err != nil {
		return nil, err
	}
	if stored.Version != formatVersion {
		return nil, newerFormat(t.path(recordFile), stored.Version)
	}
	return t, nil
}

func newerFormat(name string, version int) error {
	return fmt.Errorf("%s has format version %d and this dshbridge reads version %d: upgrade dshbridge", name, version, formatVersion)
}

// A Copy is a private copy that is still on disk.
type Copy struct {
	Session string // empty if its creation or removal was cut short
	Source  string
	Path    string
	Size    int64 // bytes, without the history that it shares with Source
}

// Copies lists the private copies that are not closed.
func (s *Store) Copies(ctx context.Context) ([]Copy, error) {
	dirs, err := s.entries()
	if err != nil {
		return nil, err
	}
	var copies []Copy
	for _, dir := range dirs {
		c := Copy{Path: s.taskDir(dir.Name())}
		folder := filepath.Join(c.Path, copyDir)
		if !disk.Exists(folder) || disk.Exists(filepath.Join(c.Path, closedDir)) {
			continue
		}
		if t, err := s.load(dir.Name()); err == nil {
			c.Session, c.Source = t.Session, t.Source
			if t.Session != "" {
				c.Path = t.CopyTop()
			}
		}
		c.Size = sizeOf(ctx, folder)
		copies = append(copies, c)
	}
	return copies, ctx.Err()
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func readJSON(name string, into any) error {
	data, err := textfile.Read(name)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s is damaged: %w", name, err)
	}
	return nil
}

func writeJSON(name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return atomicfile.Write(name, data)
}
