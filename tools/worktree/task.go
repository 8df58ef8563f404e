package worktree

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"dshbridge/internal/atomicfile"
	"dshbridge/tools/internal/disk"
)

// What a task's folder in the store holds.
const (
	recordFile    = "task.json"
	startFile     = "start.json"
	journalFile   = "applied.json"
	stateFile     = "state.json"
	sizeFile      = "size.json"
	deletedFile   = "deleted" // the record, once the task is being deleted
	lockFile      = "lock"
	turnLockFile  = "turn.lock"
	warningFile   = "warning.txt"     // for the next result, about a write that was cut short
	nextStartFile = "next-start.json" // with the files at nextPath, what a refresh is about to start from
	editsDir      = "edits"
	gitDir        = "git"
	copyDir       = "copy"
	closedDir     = "closed" // the copy, once the task is closed
)

// A Task is a folder together with the state that it had when work began.
type Task struct {
	Source    string   `json:"source"`              // the folder given
	Workdir   string   `json:"workdir"`             // where the work is done: Source, or the same folder in a private copy
	Isolated  bool     `json:"isolated"`            // whether the task owns a private copy
	Tracked   bool     `json:"tracked"`             // whether Changes and Diff work
	Reason    string   `json:"reason,omitempty"`    // why not, when Tracked is false
	NotCopied []string `json:"notCopied,omitempty"` // what the private copy lacks
	Session   string   `json:"session,omitempty"`   // set by Bind

	store  *Store
	id     string
	root   string // the top of the checkout, with links resolved
	prefix string // the task's folder below root: empty, or ending in a slash

	options CopyOptions // known only while the task begins
	place   string      // for a submodule's copy, where it lies in the copy that holds it
}

// record is a Task as it is stored.
type record struct {
	Version int `json:"version"`
	*Task
	Root   string `json:"root,omitempty"`
	Prefix string `json:"prefix,omitempty"`
}

func (t *Task) save() error {
	return writeJSON(t.path(recordFile), record{formatVersion, t, t.root, t.prefix})
}

func (t *Task) path(names ...string) string {
	return filepath.Join(t.store.taskDir(t.id), filepath.Join(names...))
}

// tree is the top of the working tree in which the task's changes are made.
func (t *Task) tree() string {
	switch {
	case !t.Isolated:
		return t.root
	case t.place != "":
		return t.place
	case disk.Exists(t.path(closedDir)):
		return t.path(closedDir, filepath.Base(t.root))
	}
	return t.path(copyDir, filepath.Base(t.root))
}

// Begin records the present state of folder as a task's starting point, and
// with isolate makes the private copy. Without isolate, a folder whose changes
// cannot be tracked still gets a task, with Tracked false.
func (s *Store) Begin(ctx context.Context, folder string, isolate bool) (*Task, error) {
	return s.BeginWith(ctx, folder, isolate, CopyOptions{})
}

// BeginWith is Begin with a say in what a private copy holds.
func (s *Store) BeginWith(ctx context.Context, folder string, isolate bool, options CopyOptions) (*Task, error) {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(folder); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder", folder)
	}
	t := &Task{Source: folder, Workdir: folder, Isolated: isolate, options: options, store: s, id: strings.ToLower(rand.Text()[:12])}
	if err := os.MkdirAll(t.path(), 0o700); err != nil {
		return nil, err
	}
	if err := t.begin(ctx); err != nil {
		return nil, errors.Join(err, disk.RemoveAll(t.path()))
	}
	return t, nil
}

func (t *Task) begin(ctx context.Context) error {
	// Saved first, so that a copy cut short can still name its source.
	if err := t.save(); err != nil {
		return err
	}
	switch err := t.snapshot(ctx); {
	case ctx.Err() != nil:
		return ctx.Err()
	case err == nil:
		t.Tracked = true
	case t.Isolated:
		return fmt.Errorf("cannot make a private copy of %s: %w", t.Source, err)
	default:
		t.Reason = err.Error()
		if err := disk.RemoveAll(t.path(gitDir)); err != nil {
			return err
		}
	}
	return t.save()
}

// Fork begins a task in the folder where parent works, whose changes count
// from now. It owns no copy, so it is not Isolated even if parent is.
func (s *Store) Fork(ctx context.Context, parent *Task) (*Task, error) {
	return s.Begin(ctx, parent.Workdir, false)
}

// Bind records the task's session, by which any process can Find it.
func (t *Task) Bind(sessionID string) error {
	t.Session = sessionID
	if err := t.save(); err != nil {
		return err
	}
	name := t.store.sessionFile(sessionID)
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(name, []byte(t.id))
}

// Remove deletes the task's record and its copy, applied or not.
func (t *Task) Remove() error {
	t.removeStaging()
	if err := t.forget(); err != nil {
		return err
	}
	return disk.RemoveAll(t.path())
}

// forget comes first in deleting a task: a half-removed copy must never pass for a task that deleted files.
func (t *Task) forget() error {
	if os.Rename(t.path(recordFile), t.path(deletedFile)) != nil { // as it may on a full disk
		if err := os.Remove(t.path(recordFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	session := t.store.sessionFile(t.Session)
	if id, _ := atomicfile.Read(session); string(id) == t.id {
		_ = os.Remove(session) // Find ignores one that is left
	}
	return nil
}

// IsRemoved reports whether the task has been deleted since it was read.
func (t *Task) IsRemoved() bool { return !disk.Exists(t.path(recordFile)) }

// CopyPath is where the task's folder in its copy is now, closed or not.
func (t *Task) CopyPath() string { return filepath.Join(t.tree(), t.prefix) }

// Holds reports whether a folder lies in the task's copy.
func (t *Task) Holds(folder string) bool {
	tree, err1 := filepath.EvalSymlinks(t.tree())
	folder, err2 := filepath.EvalSymlinks(folder)
	_, inside := below(tree, folder)
	return t.Isolated && err1 == nil && err2 == nil && inside
}
