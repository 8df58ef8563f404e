package supervise

import (
	"strings"
	"time"

	"dshbridge/dsh"
)

// The statuses that a task's prompt has beside those of a turn.
const (
	CheckFailed dsh.Status = "check-failed"
	SetupFailed dsh.Status = "setup-failed"
	OverLimit   dsh.Status = "over-limit"
	Blocked     dsh.Status = "blocked" // a task that it builds on has failed
	Unknown     dsh.Status = "unknown" // no bridge saw it end, and DSH cannot be asked
)

// The statuses that only a row has. A result says running, or how the prompt ended.
const (
	Queued  dsh.Status = "queued"
	Landing dsh.Status = "landing"
)

// An Action is what the supervisor does next for a task.
type Action int

// The actions, in the order of a task's life.
const (
	Rest     Action = iota // nothing, until a caller or a parent gives it work
	Wait                   // for DSH's log, the record or another task
	ReadLog                // and decide again
	Inspect                // the files, and decide again
	Start                  // record the starting point, and fill the copy
	Equip                  // lend a cache, and set the agent's variables
	SetUp                  // run setup
	Send                   // the prompt or its follow-up
	Stop                   // the work, for a limit or a cancel
	Settle                 // after the last turn: delete schedules, stop jobs, record the folder
	Check                  // run the check
	FollowUp               // record one
	Withdraw               // End for a cancelled message, unless DSH has it after all
	End                    // record the ending
	Reopen                 // an ended prompt, since a job has woken its agent
	Unwatch                // an ended prompt whose jobs have ended
	Land                   // check what would result, and take it
)

// needsPlace reports whether an action must wait for one of --jobs.
func (a Action) needsPlace() bool { return a == Start || a == Equip || a == SetUp || a == Send }

// How long a wait lasts at most, for what DSH or another task may not announce.
const (
	lookAtLogIn    = 15 * time.Second
	lookAtJobsIn   = 3 * time.Second
	lookAtOthersIn = time.Second
)

// Waiting is what holds a task up, other than its own model. The zero value is nothing.
type Waiting struct {
	For   Obstacle
	Tasks []string // their sessions, if it waits for other tasks
}

// An Obstacle is a kind of Waiting.
type Obstacle string

// The obstacles.
const (
	ForPlace     Obstacle = "a free place"
	ForTasks     Obstacle = "other tasks"
	ForPrompt    Obstacle = "another prompt"
	ForSetup     Obstacle = "setup"
	ForSubagents Obstacle = "subagents"
	ForCheck     Obstacle = "the check"
	ForLanding   Obstacle = "its landing"
)

// IsQueued reports whether the task has yet to be given a place.
func (w Waiting) IsQueued() bool { return w.For == ForPlace || w.For == ForTasks }

func (w Waiting) String() string {
	if len(w.Tasks) == 0 {
		return string(w.For)
	}
	ids := make([]string, len(w.Tasks))
	for i, session := range w.Tasks {
		ids[i] = ShortID(session)
	}
	return strings.Join(ids, ", ")
}

// MarshalText makes a Waiting a short text in JSON.
func (w Waiting) MarshalText() ([]byte, error) { return []byte(w.String()), nil }

// SessionPrefix begins the id of each of DSH's sessions.
const SessionPrefix = "session-"

// ShortID is how a task is named to a person. Every tool and command takes it.
func ShortID(session string) string {
	id := strings.TrimPrefix(session, SessionPrefix)
	return id[:min(len(id), 8)]
}
