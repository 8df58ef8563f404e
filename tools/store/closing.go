package store

import (
	"slices"
	"time"

	"dshbridge/dsh"
	"dshbridge/tools/remedy"
	"dshbridge/tools/worktree"
)

// A State is where a task stands. A task without a copy is Open, then Applied, since its changes
// are in place, or Discarded if they were undone.
type State string

// The states.
const (
	Open      State = "open"
	Kept      State = "kept"      // its session is closed, and its copy is still there
	Applied   State = "applied"   // closed, with its changes in the checkout
	Branched  State = "branched"  // closed, with its changes on a branch
	Discarded State = "discarded" // closed, with nothing taken
)

// IsClosed reports whether a task in this state has been put away.
func (s State) IsClosed() bool { return s == Applied || s == Branched || s == Discarded }

// A Closing is a task's state, and how it got there.
type Closing struct {
	State     State     `json:"state"`
	At        time.Time `json:"at,omitzero"`
	KeepDays  int       `json:"keepDays,omitempty"`  // how long it can be undone
	Unchanged bool      `json:"unchanged,omitempty"` // Discarded, with nothing to discard
	Branch    string    `json:"branch,omitempty"`
	Paths     []string  `json:"paths,omitempty"` // the part that was taken, if not all
	LeftOut   []string  `json:"leftOut,omitempty"`
	Verdict   *Verdict  `json:"verdict,omitempty"` // for the work as it was taken or dropped
	Bytes     int64     `json:"bytes,omitempty"`   // on disk, once that has been measured
}

// An Action is what closing does with a copy's changes. Without one, there must be none.
type Action string

// The actions.
const (
	Apply   Action = "apply"
	Branch  Action = "branch"
	Discard Action = "discard"
	Keep    Action = "keep"
)

// Takes reports whether the action writes the work to the user's repository.
func (a Action) Takes() bool { return a == Apply || a == Branch }

// A CloseRequest says what is to become of a task.
type CloseRequest struct {
	Action Action   `json:"action"`
	Branch string   `json:"branch,omitempty"` // its name, if not one made of the title
	Paths  []string `json:"paths,omitempty"`  // the part to take, if not all
	Expect string   `json:"expect,omitempty"` // the id of the changes that the caller was shown
	Force  bool     `json:"force,omitempty"`  // take the work without a check
}

// Equal reports whether two requests ask for the same.
func (r CloseRequest) Equal(other CloseRequest) bool {
	return r.Action == other.Action && r.Branch == other.Branch && r.Expect == other.Expect &&
		r.Force == other.Force && slices.Equal(r.Paths, other.Paths)
}

// A Landing is a close that the supervisor carries out, since it may take a run of the check.
type Landing struct {
	Request CloseRequest `json:"request"`
	At      time.Time    `json:"at"`
	// Mend has it wait for the task's prompt, and send work that does not land back to the agent.
	Mend      bool `json:"mend,omitempty"`
	Mended    bool `json:"mended,omitempty"`
	Cancelled bool `json:"cancelled,omitempty"`

	Done    bool          `json:"done,omitempty"`
	Closed  Closed        `json:"closed,omitzero"`
	Failure *remedy.Error `json:"failure,omitempty"`
	Told    bool          `json:"told,omitempty"` // a caller has had the outcome
}

// Closed is what a close did.
type Closed struct {
	Files      []worktree.File `json:"files,omitempty"`
	LeftOut    []string        `json:"leftOut,omitempty"`
	Applied    bool            `json:"applied,omitempty"`
	Branch     string          `json:"branch,omitempty"`
	KeptAt     string          `json:"keptAt,omitempty"`
	WasRunning bool            `json:"wasRunning,omitempty"`
	Background []dsh.Work      `json:"background,omitempty"` // that goes on
	Verdict    *Verdict        `json:"verdict,omitempty"`    // of the landing, also one that failed
	RunSetup   bool            `json:"runSetup,omitempty"`   // the work changes what setup installs
	Warnings   []string        `json:"warnings,omitempty"`
}
