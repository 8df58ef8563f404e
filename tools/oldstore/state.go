package oldstore

import (
	"os"
	"path/filepath"
	"time"

	"dshbridge/tools/internal/disk"
)

// A State is where a task stands. A task without a copy is Open, then Applied, since its changes
// are in place, or Discarded if they were undone.
type State string

const (
	Open      State = "open"
	Kept      State = "kept"      // its session is closed, and its copy is still at Workdir
	Applied   State = "applied"   // closed, with its changes in the checkout
	Branched  State = "branched"  // closed, with its changes on a branch
	Discarded State = "discarded" // closed, with nothing taken
)

// Closed reports whether a task in this state has been put away, and so will expire.
func (s State) Closed() bool { return s == Applied || s == Branched || s == Discarded }

// A Closing is how a task was closed.
type Closing struct {
	State     State  `json:"state"`
	Branch    string `json:"branch,omitempty"`
	Unchanged bool   `json:"unchanged,omitempty"` // Discarded, with nothing to discard
	KeepDays  int    `json:"keepDays"`            // how long it can be undone
}

// stateRecord is a Closing as it is stored. The file's time is that of the close.
type stateRecord struct {
	Version int `json:"version"`
	Closing
}

// Closing reads how the task was last closed. The rename of its copy is what closes or reopens
// it, so a copy that is at Workdir counts as Kept whatever the record says.
func (t *Task) Closing() Closing {
	var stored stateRecord
	err := readJSON(t.path(stateFile), &stored)
	switch putAway := t.Isolated && disk.Exists(t.path(closedDir)); {
	case putAway && !stored.State.Closed():
		return Closing{State: Discarded, KeepDays: DefaultKeepDays} // the record is damaged
	case err != nil:
		return Closing{State: Open}
	case t.Isolated && !putAway:
		return Closing{State: Kept}
	}
	return stored.Closing
}

// State reads the task's state, which another process may change unless the task is locked.
func (t *Task) State() State { return t.Closing().State }

// StateTime is when the task was last closed, kept or reopened, or else when it began.
func (t *Task) StateTime() time.Time {
	for _, name := range []string{stateFile, recordFile} {
		if info, err := os.Stat(t.path(name)); err == nil {
			return info.ModTime()
		}
	}
	return time.Time{}
}

// RecordPath is where another package may keep a file about the task. It lies outside the copy,
// stays the same when the task is closed or reopened, and goes when the task is deleted.
func (t *Task) RecordPath(name string) string { return t.path(filepath.Base(name)) }

// Close records how the task ended and, unless it is Kept, moves its copy away from Workdir.
func (t *Task) Close(how Closing) error {
	if err := writeJSON(t.path(stateFile), stateRecord{formatVersion, how}); err != nil {
		return err
	}
	if !how.State.Closed() {
		return nil
	}
	return t.PutAway()
}

// reopen moves a closed copy back to Workdir.
func (t *Task) reopen() error {
	if !disk.Exists(t.path(closedDir)) {
		return nil
	}
	if err := t.Reopen(); err != nil {
		return err
	}
	_ = writeJSON(t.path(stateFile), stateRecord{formatVersion, Closing{State: Kept}}) // only for its time
	return nil
}
