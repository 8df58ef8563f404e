// Package dsh is the bridge's model of DeepSeek Harness: sessions, their event logs, turns and
// the decisions that turns wait for.
//
// DSH's log is the truth. A turn's result is a pure function of a session's events, and after any
// doubt the log is read again, so a Client keeps nothing that it could not rebuild. A Wire fills
// in how one generation of DSH is spoken to; nothing in this package asks which one it has.
package dsh

import (
	"context"
	"encoding/json"
)

// Dialer connects to DSH. It returns once the listener has heard of every pending ask.
// The context bounds the connecting alone.
type Dialer func(context.Context, Listener) (Wire, error)

// Newest stands for the end of a log in Wire.Page.
const Newest = -1

// Wire is one connection to DSH, safe for concurrent use. It never reconnects and never repeats
// a request that changes something. Its errors are *Error, or the context's own. A call that this
// DSH lacks fails with CodeUnsupported.
type Wire interface {
	// Name is "classic" or "remote".
	Name() string
	// Lost is closed when events may have been missed. The wire is then of no further use.
	Lost() <-chan struct{}
	// Ping returns once DSH has answered on the event stream.
	Ping(ctx context.Context) error
	// Close returns once the listener will hear no more.
	Close()

	Traits(ctx context.Context) (Traits, error)
	// Diagnose tries each call that the bridge uses, without running any.
	Diagnose(ctx context.Context) (Diagnosis, error)

	Workspaces(ctx context.Context) (Workspaces, error)
	// AddWorkspace registers an existing folder, or finds it registered.
	AddWorkspace(ctx context.Context, path string) (Workspace, error)
	// RemoveWorkspace unregisters a folder. Its files and its sessions stay.
	RemoveWorkspace(ctx context.Context, id string) error
	// EachSession lists stored and live sessions, subagents included. DSH's list grows with every
	// task, so it comes a row at a time.
	EachSession(ctx context.Context, visit func(Session)) error
	// Create starts a session, and names the preset that it got.
	Create(ctx context.Context, wanted NewSession) (session, usedPreset string, err error)
	// Fork copies a session through its last finished turn.
	Fork(ctx context.Context, session string) (string, error)
	// Load makes a stored session live.
	Load(ctx context.Context, session string) error
	Rename(ctx context.Context, session, title string) error
	// Archive files a session away, whether or not something still runs in it.
	Archive(ctx context.Context, session string) error
	// CheckArchive fails with CodeArchived if archiving keeps a session from running turns.
	CheckArchive(ctx context.Context, session string) error
	// Unarchive lets an archived session take prompts again, where archiving stops them.
	Unarchive(ctx context.Context, session string) error
	// Command runs a slash command. One that DSH lacks or refuses is an error.
	Command(ctx context.Context, session, line string) (string, error)

	Catalog(ctx context.Context) (Catalog, error)
	Presets(ctx context.Context) ([]Preset, error)
	// Model is what the session's next turn will use.
	Model(ctx context.Context, session string) (Selection, error)
	// SelectModel also overwrites the user's default, possibly after it has returned.
	SelectModel(ctx context.Context, session string, model Selection) (Selection, error)
	Providers(ctx context.Context) ([]Provider, error)
	// HasKey reports whether the credential of that name is set. DSH never tells its value.
	HasKey(ctx context.Context, name string) (bool, error)
	Settings(ctx context.Context) ([]Setting, error)
	// ReplaceSetting writes a namespace's User section, if its Revision is still the current one.
	ReplaceSetting(ctx context.Context, setting Setting) error

	// Follow returns the last page of a log, and sends the listener every later event until
	// Unfollow. Events may arrive before it returns, and may repeat. Following again starts afresh.
	// Calls of Follow and Unfollow for one session never overlap.
	Follow(ctx context.Context, session string) (Page, error)
	// Unfollow does not block.
	Unfollow(session string)
	// Page reads the events below a seq, back through so many messages. Where DSH allows, it leaves
	// a stored session stored. It reads subagents' logs too, as Follow does.
	Page(ctx context.Context, session string, before, messages int) (Page, error)
	// Projections are at least as new as the last event that the listener was sent.
	Projections(ctx context.Context, session string) (Projections, error)

	// Jobs lists a session's jobs that have not ended. From 0.2 a foreground command is one too.
	Jobs(ctx context.Context, session string) ([]Job, error)
	// KillJob ends a job, of which DSH then tells the session's agent.
	KillJob(ctx context.Context, session, job string) error
	// InterruptSubagent ends a subagent's turn. One that has ended is no error.
	InterruptSubagent(ctx context.Context, parent, subagent string) error
	// GoalArmed reports whether DSH will start further rounds of the session's goal.
	GoalArmed(ctx context.Context, session string) (bool, error)
	// Schedules names those that will start turns in a session. A DSH without schedules has none.
	Schedules(ctx context.Context, session string) (ids []string, err error)
	DeleteSchedule(ctx context.Context, session, id string) error

	// Prompt queues text under a key, which the log repeats as the message's source.rpcId.
	Prompt(ctx context.Context, session, key, text string, steer bool) error
	// Withdraw removes a message from a live session's queue, and reports whether it was there.
	Withdraw(ctx context.Context, session, messageID string) (bool, error)
	// Cancel ends the running turn. With none, or in a session that is not live, it does nothing.
	Cancel(ctx context.Context, session string) error
	// Decide and Answer fail with CodeNotPending if the ask was settled by someone else.
	Decide(ctx context.Context, ask Ask, outcome Outcome) error
	// Answer dismisses the questions if answers is nil. The caller has checked the answers.
	Answer(ctx context.Context, ask Ask, answers []Answer) error
}

// Listener hears what a wire's sockets say. Its methods are called by their readers and return
// at once. They may not call the wire, and the wire calls them holding none of its locks.
type Listener interface {
	Event(session string, event Event)
	// Stale says that a followed log must be read again: it changed unheard, or its stream ended.
	Stale(session string)
	// Running is not ordered against events.
	Running(session string, running bool)
	// Spawned may be repeated.
	Spawned(parent, subagent string)
	Asked(ask Ask)
	// Settled takes an ask's ID or its ApprovalID.
	Settled(id string)
}

// Event is one entry of a session's log. Seq counts from 0 without gaps.
type Event struct {
	Type      string          `json:"type"`
	Seq       int             `json:"seq"`
	Time      float64         `json:"time,omitempty"` // epoch milliseconds
	Data      json.RawMessage `json:"data"`
	SurfaceOp json.RawMessage `json:"surfaceOp"`
}

// Page is a run of events, oldest first and without gaps. More says that older ones exist.
type Page struct {
	Events []Event
	More   bool
}
