package store

import (
	"slices"
	"time"

	"dshbridge/dsh"
	"dshbridge/tools/limit"
	"dshbridge/tools/remedy"
)

// A Prompt is one piece of work for a task's agent, with the follow-ups that it has needed.
type Prompt struct {
	Messages []Message    `json:"messages"`         // the caller's, then the follow-ups
	Steers   []string     `json:"steers,omitempty"` // the ids of the messages that joined its turns
	Digest   string       `json:"digest,omitempty"` // of the caller's text, by which a repeat is known
	Limits   limit.Limits `json:"limits,omitzero"`
	At       time.Time    `json:"at"`

	Queued     bool   `json:"queued,omitempty"`     // it waits for a free place
	Command    string `json:"command,omitempty"`    // the key of the setup or the check that runs
	SetupError string `json:"setupError,omitempty"` // why setup failed, with the end of its output
	Cancelled  bool   `json:"cancelled,omitempty"`  // by a caller
	Stopped    bool   `json:"stopped,omitempty"`    // for a cancel or a limit, as far as DSH can

	CostUSD  *float64 `json:"costUsd,omitempty"` // as last seen; nil for want of a price
	Warnings []string `json:"warnings,omitempty"`
	Ending   *Ending  `json:"ending,omitempty"`
}

// A Message is text for the agent. Once it is sent, only DSH's log has the text.
type Message struct {
	ID   string `json:"id"`
	Text string `json:"text,omitempty"`
	Note string `json:"note,omitempty"`
	Sent bool   `json:"sent,omitempty"`
}

// ID is the name by which callers know the prompt.
func (p *Prompt) ID() string { return p.Messages[0].ID }

// Has reports whether a message belongs to the prompt.
func (p *Prompt) Has(id string) bool {
	return slices.ContainsFunc(p.Messages, func(m Message) bool { return m.ID == id }) || slices.Contains(p.Steers, id)
}

// WasSent reports whether DSH has had the caller's message.
func (p *Prompt) WasSent() bool { return p.Messages[0].Sent }

// LastMessage is the newest follow-up, or else the caller's message.
func (p *Prompt) LastMessage() *Message { return &p.Messages[len(p.Messages)-1] }

// Rounds counts the follow-ups.
func (p *Prompt) Rounds() int { return len(p.Messages) - 1 }

// An Ending is how a prompt ended.
type Ending struct {
	Status  dsh.Status `json:"status"`
	Reason  string     `json:"reason,omitempty"`
	At      time.Time  `json:"at"`
	Turn    TurnKey    `json:"turn,omitempty"`    // its last
	Verdict *Verdict   `json:"verdict,omitempty"` // nil if the check was not asked for
	// Failure is what kept the prompt from being sent.
	Failure *remedy.Error `json:"failure,omitempty"`
	// Lost says that nothing ran, so the prompt's id is free again.
	Lost bool `json:"lost,omitempty"`
	// Watched says that background work goes on, which may start another turn of this prompt.
	Watched bool `json:"watched,omitempty"`
}

// A TurnKey is when a turn began, and the end of its number. The number alone would not do,
// since DSH reuses those after a crash.
type TurnKey int64

// KeyOf returns a turn's key. Later turns have larger ones.
func KeyOf(turn dsh.TurnLog) TurnKey {
	return TurnKey(turn.Started.UnixMilli()*1000 + int64(turn.Number%1000))
}

// CheckStatus is a verdict in one word.
type CheckStatus string

// NotRun is also the status of files that have changed since they were checked.
const (
	Passed CheckStatus = "passed"
	Failed CheckStatus = "failed"
	NotRun CheckStatus = "not-run"
)

// A Verdict says how one set of files fared in the check.
type Verdict struct {
	Status   CheckStatus `json:"status"`
	Reason   string      `json:"reason,omitempty"` // unless it passed; it reads well to the agent too
	ExitCode *int        `json:"exitCode,omitempty"`
	Output   string      `json:"output,omitempty"` // the end of a failing run
	Denied   bool        `json:"denied,omitempty"` // the sandbox refused the command something

	Files string  `json:"files,omitempty"` // their fingerprint
	Turn  TurnKey `json:"turn,omitempty"`  // after which the check ran
	// Exact says that the run changed none of the work and leant on no cache, so the same files would pass anywhere.
	Exact bool `json:"exact,omitempty"`
	// Final says that nothing the agent does can change the verdict.
	Final bool `json:"final,omitempty"`
}

// HasPassed is false for nil.
func (v *Verdict) HasPassed() bool { return v != nil && v.Status == Passed }
