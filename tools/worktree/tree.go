// Package worktree tracks what a task changes in a git checkout, makes private
// copies for tasks, and merges their changes back.
//
// Whoever works in a task's folder can write anything there, .git included. So
// git only ever works from a git directory inside Tree.Dir, and a checkout's
// own .git is read as data. Git 2.32 or later is needed.
//
// The caller keeps two calls that change one Tree from running at once. Calls that only read may
// run at any time, in any process. A call that was killed may be repeated.
package worktree

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"dshbridge/tools/internal/disk"
	"dshbridge/tools/journal"
)

// What Tree.Dir holds.
const (
	startFile     = "start.json"
	startLockFile = "start.lock"   // held while the starting point's index is replaced
	resultsFile   = "applied.json" // see merger.earlierResults
	turnsFile     = "turns.json"
	commandsFile  = "commands.json"
	protectFile   = "protected.json"
	turnLockFile  = "turn.lock"
	nextStartFile = "next-start.json" // with the files at nextPath, what a refresh is about to start from
	editsDir      = "edits"
	gitDir        = "git"
	copyDir       = "copy"
	closedDir     = "closed" // the copy, once it is put away
)

// A Tree is the files of one task: a folder, and the state that it had when work began.
type Tree struct {
	Dir   string `json:"-"` // the task's own folder, <store>/tasks/<id>
	Locks string `json:"-"` // the folder of the checkouts' locks

	Source    string   `json:"source"`              // the folder given
	Workdir   string   `json:"workdir"`             // where the work is done: Source, or the same folder in a private copy
	Isolated  bool     `json:"isolated"`            // whether the task owns a private copy
	Tracked   bool     `json:"tracked"`             // whether Changes and Diff work
	Reason    string   `json:"reason,omitempty"`    // why not, when Tracked is false
	NotCopied []string `json:"notCopied,omitempty"` // what the private copy lacks
	Root      string   `json:"root,omitempty"`      // the top of the checkout, with links resolved
	Prefix    string   `json:"prefix,omitempty"`    // the task's folder below Root: empty, or ending in a slash
	Name      string   `json:"name,omitempty"`      // of the copy's top folder, if not that of Root

	options CopyOptions // known only while the task starts
	place   string      // for a submodule's copy, where it lies in the copy that holds it
	owner   *Tree       // for a submodule's copy or a trial, the task that it serves
}

func (t *Tree) id() string { return filepath.Base(t.Dir) }

func (t *Tree) path(names ...string) string {
	return filepath.Join(t.Dir, filepath.Join(names...))
}

// tree is the top of the working tree in which the task's changes are made.
func (t *Tree) tree() string {
	name := cmp.Or(t.Name, filepath.Base(t.Root))
	switch {
	case !t.Isolated:
		return t.Root
	case t.place != "":
		return t.place
	case t.IsPutAway():
		return t.path(closedDir, name)
	}
	return t.path(copyDir, name)
}

// storeDirs are the folders in which the bridge keeps tasks and locks.
func (t *Tree) storeDirs() []string {
	if t.owner != nil {
		return t.owner.storeDirs()
	}
	return []string{filepath.Dir(filepath.Dir(t.Dir)), filepath.Dir(t.Locks)}
}

// CopyTop is where the top of the task's copy is now, put away or not. Without a copy it is Root.
func (t *Tree) CopyTop() string { return t.tree() }

// CopyPath is the task's folder below CopyTop.
func (t *Tree) CopyPath() string { return filepath.Join(t.tree(), t.Prefix) }

// Holds reports whether a folder lies in the task's copy.
func (t *Tree) Holds(folder string) bool {
	tree, err1 := filepath.EvalSymlinks(t.tree())
	folder, err2 := filepath.EvalSymlinks(folder)
	_, inside := below(tree, folder)
	return t.Isolated && err1 == nil && err2 == nil && inside
}

// IsPutAway reports whether the copy has been moved away from Workdir.
func (t *Tree) IsPutAway() bool { return t.Isolated && disk.Exists(t.path(closedDir)) }

// PutAway moves the copy away from Workdir, so that nothing goes on working in it.
func (t *Tree) PutAway() error {
	if !t.Isolated || t.IsPutAway() {
		return nil
	}
	if err := journal.BeforeStep(); err != nil {
		return err
	}
	err := disk.WhileBusy(func() error { return os.Rename(t.path(copyDir), t.path(closedDir)) })
	if errors.Is(err, fs.ErrNotExist) {
		return os.Mkdir(t.path(closedDir), 0o700)
	}
	return err
}

// Reopen moves a copy that was put away back to Workdir.
func (t *Tree) Reopen() error {
	if !t.IsPutAway() {
		return nil
	}
	if err := journal.BeforeStep(); err != nil {
		return err
	}
	// A job that outlived the close may have made the folder anew.
	if disk.Exists(t.path(copyDir)) {
		aside := t.path(fmt.Sprint("written-after-close-", time.Now().UnixNano()))
		if err := os.Rename(t.path(copyDir), aside); err != nil {
			return err
		}
	}
	return disk.WhileBusy(func() error { return os.Rename(t.path(closedDir), t.path(copyDir)) })
}

// Remove deletes all of Dir, with the copy, applied or not.
func (t *Tree) Remove() error {
	t.removeStaging()
	// The starting point goes first: a half-removed copy must never pass for a task that deleted files.
	if err := os.Remove(t.path(startFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return disk.RemoveAll(t.Dir)
}
