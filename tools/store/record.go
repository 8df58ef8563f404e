package store

import (
	"slices"
	"time"

	"dshbridge/dsh"
	"dshbridge/internal/versioned"
	"dshbridge/tools/limit"
	"dshbridge/tools/session"
	"dshbridge/tools/worktree"
)

// A Record is all that is known of a task beside DSH's log and the task's files.
type Record struct {
	versioned.Header
	Revision int       `json:"revision"` // grows with each save
	Session  string    `json:"session"`
	Title    string    `json:"title,omitempty"`
	Created  time.Time `json:"created"`
	// LimitsOnly marks a session that is no task. Its prompts are held to their limits, and no more.
	LimitsOnly bool `json:"limitsOnly,omitempty"`

	Tree     worktree.Tree `json:"tree"`
	Started  bool          `json:"started,omitempty"`  // the tree has its starting point
	SetUp    bool          `json:"setUp,omitempty"`    // setup has passed
	Briefed  bool          `json:"briefed,omitempty"`  // the agent has had the task's note
	Equipped bool          `json:"equipped,omitempty"` // it has been lent a cache, and its agent has the variables
	Bridge   Bridge        `json:"bridge"`
	Settings Settings      `json:"settings"`

	After    []string `json:"after,omitempty"`    // the tasks that this one builds on
	Children []string `json:"children,omitempty"` // the tasks that build on this one
	Owner    string   `json:"owner,omitempty"`    // for a fork, the task whose copy it works in
	Forks    []string `json:"forks,omitempty"`    // the tasks that work in this one's copy

	Earlier *Earlier `json:"earlier,omitempty"` // nil unless an earlier release made the record
	Prompts []Prompt `json:"prompts,omitempty"`
	Verdict *Verdict `json:"verdict,omitempty"` // of the last run of the check
	Seen    Seen     `json:"seen,omitzero"`
	Landing *Landing `json:"landing,omitempty"`
	Closing Closing  `json:"closing"`

	Warning  string `json:"warning,omitempty"`  // for the next call that changes the task
	Notified string `json:"notified,omitempty"` // what the user's command was last told of

	conversion *conversion // nil unless the record is still stored as an earlier release left it
}

// Bridge is the settings of the bridge that made a task, which hold whoever supervises it.
type Bridge struct {
	Address  Address      `json:"address"`
	Ceiling  limit.Limits `json:"ceiling,omitzero"`
	Jobs     int          `json:"jobs,omitempty"`
	Notify   string       `json:"notify,omitempty"`
	KeepDays int          `json:"keepDays"`
}

// An Address leads to a DSH. It holds no token.
type Address struct {
	URL     string        `json:"url,omitempty"` // empty for whichever DSH announces itself in Home
	Home    string        `json:"home,omitempty"`
	Timeout time.Duration `json:"timeout,omitempty"`
}

// Settings hold for all the prompts of a task.
type Settings struct {
	Copy    worktree.CopyOptions `json:"copy,omitzero"`
	Session session.Settings     `json:"session,omitzero"`
	Preset  string               `json:"preset,omitempty"`
	Limits  limit.Limits         `json:"limits,omitzero"`

	// The commands are as the caller gave them.
	Setup           string  `json:"setup,omitempty"`
	Check           string  `json:"check,omitempty"`
	CheckOptional   bool    `json:"checkOptional,omitempty"` // it is not asked of a task that changed nothing
	CheckMinutes    float64 `json:"checkMinutes,omitempty"`
	CheckPermission string  `json:"checkPermission,omitempty"`
	Rounds          int     `json:"rounds,omitempty"` // follow-ups for one prompt

	Protect   worktree.Protection `json:"protect,omitempty"`
	Protected []string            `json:"protected,omitempty"` // Protect as the caller wrote it
}

// IsChecked reports whether there is a command to pass or a file to leave alone.
func (s Settings) IsChecked() bool { return s.Check != "" || len(s.Protect) > 0 }

// Seen is what the supervisor last saw, for readers that do not look themselves.
type Seen struct {
	Status  dsh.Status `json:"status,omitempty"` // of the open prompt
	Totals  Totals     `json:"totals,omitzero"`
	LeftOut []string   `json:"leftOut,omitempty"`
	Away    bool       `json:"away,omitempty"` // DSH does not answer at Bridge.Address
}

// Totals count a task's changed files, and their lines.
type Totals struct {
	Files   int `json:"files"`
	Added   int `json:"added"`
	Removed int `json:"removed"`
}

// TotalsOf sums a list of changes.
func TotalsOf(files []worktree.File) Totals {
	totals := Totals{Files: len(files)}
	for _, file := range files {
		totals.Added += file.Added
		totals.Removed += file.Removed
	}
	return totals
}

// IsClosed reports whether the task has been put away, and so will expire.
func (r *Record) IsClosed() bool { return r.Closing.State.IsClosed() }

// Prompt finds a prompt by its own id, or by that of a follow-up or of a message that steered it.
func (r *Record) Prompt(id string) *Prompt {
	for i := range r.Prompts {
		if r.Prompts[i].Has(id) {
			return &r.Prompts[i]
		}
	}
	return nil
}

// OpenPrompt is the oldest prompt that has not ended, or nil.
func (r *Record) OpenPrompt() *Prompt {
	i := slices.IndexFunc(r.Prompts, func(p Prompt) bool { return p.Ending == nil })
	if i < 0 {
		return nil
	}
	return &r.Prompts[i]
}

// LastPrompt is the newest prompt, or nil.
func (r *Record) LastPrompt() *Prompt {
	if len(r.Prompts) == 0 {
		return nil
	}
	return &r.Prompts[len(r.Prompts)-1]
}

// CurrentPrompt is the one that gives the task its status: the open one, else the last.
func (r *Record) CurrentPrompt() *Prompt {
	if open := r.OpenPrompt(); open != nil {
		return open
	}
	return r.LastPrompt()
}

// IsLanding reports whether a landing has been asked for, and is not done.
func (r *Record) IsLanding() bool { return r.Landing != nil && !r.Landing.Done }

// UpdatedAt is when a prompt last began or ended, or the task changed its state.
func (r *Record) UpdatedAt() time.Time {
	times := []time.Time{r.Created, r.Closing.At}
	for _, prompt := range r.Prompts {
		times = append(times, prompt.At)
		if prompt.Ending != nil {
			times = append(times, prompt.Ending.At)
		}
	}
	return slices.MaxFunc(times, time.Time.Compare)
}
