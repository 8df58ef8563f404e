// Package chain sees a prompt through to its end. A chain is the prompt's turn and the follow-ups
// that its task's check makes necessary, within limits on steps, time and cost.
//
// A chain's state is in DSH's log and in a record in the state folder, never in one process. So any
// number of bridges can watch one chain, and any of them can die.
package chain

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"dshbridge/dsh"
	"dshbridge/tools/internal/check"
	"dshbridge/tools/internal/note"
	"dshbridge/tools/internal/price"
	"dshbridge/tools/limit"
	"dshbridge/tools/oldstore"
)

// The statuses that a chain has beside a turn's.
const (
	CheckFailed dsh.Status = "check-failed"
	OverLimit   dsh.Status = "over-limit"
)

// Settings hold for all the prompts of a task.
type Settings struct {
	Check     string         `json:"check,omitempty"`    // as the caller gave it
	Command   string         `json:"command,omitempty"`  // as the agent is given it
	Optional  bool           `json:"optional,omitempty"` // the check is not asked of a task that changed nothing
	Rounds    int            `json:"rounds,omitempty"`   // follow-ups for one prompt
	Protect   check.Patterns `json:"protect,omitempty"`
	Protected []string       `json:"protected,omitempty"` // Protect as the caller wrote it
	Limits    limit.Limits   `json:"limits,omitzero"`
	Note      string         `json:"note,omitempty"` // follows the first prompt
}

// IsChecked reports whether there is a command to pass or a file to leave alone.
func (s Settings) IsChecked() bool { return s.Command != "" || len(s.Protect) > 0 }

// A Manager sends prompts and sees to their chains.
type Manager struct {
	DSH        *dsh.Client // which also owns the watchers
	Store      *oldstore.Store
	Dir        string // keeps the limits of sessions that are no task
	PricesPath string
	Ceiling    limit.Limits // the user's flags
	Log        zerolog.Logger

	watched sync.Map // of watchKey
}

// Begin stores the settings of a new task.
func (m *Manager) Begin(ctx context.Context, t *oldstore.Task, sessionID string, settings Settings) error {
	if err := m.requirePrice(ctx, sessionID, settings.Limits); err != nil {
		return err
	}
	if !settings.IsChecked() && settings.Limits == (limit.Limits{}) && settings.Note == "" {
		return nil
	}
	return recordOfTask(t).update(ctx, func(r *record) (err error) {
		r.Settings = settings
		r.Unlisted, _, err = digestUnlisted(ctx, t, settings, nil)
		return err
	})
}

// Send sends a prompt at most once. Its limits beat the task's, but not the ceiling.
func (m *Manager) Send(ctx context.Context, prompt dsh.Prompt, limits limit.Limits) (*Waiter, error) {
	switch {
	case isFollowUp(prompt.ID):
		return nil, dsh.Errorf(dsh.CodeInvalid, "prompt_id %q has the form of a check's follow-up. Give another.", prompt.ID)
	case prompt.Steer && limits != (limit.Limits{}):
		return nil, dsh.Errorf(dsh.CodeInvalid, "a turn keeps the limits of the prompt that began it, so nothing was sent. Leave out the limits, or mode steer.")
	}
	s, r, err := m.open(prompt.Session)
	if err != nil {
		return nil, err
	}
	limits = limits.Or(r.Settings.Limits).Within(m.Ceiling)
	if prompt.Refusal == nil {
		prompt.Refusal = m.requirePrice(ctx, prompt.Session, limits)
	}
	if s.task == nil || !s.task.State().Closed() {
		prompt.Note = strings.TrimSpace(prompt.Note + "\n\n" + r.note())
	}
	sent, err := m.DSH.Send(ctx, prompt)
	if err != nil {
		return nil, err
	}
	// From here on the prompt may be running, so no error may suggest that it was not sent.
	if id := sent.PromptID(); s.task != nil || limits != (limit.Limits{}) {
		s.tryUpdate(ctx, func(stored *record) {
			if sent.Accepted() {
				delete(stored.Prompts, id) // of an attempt that DSH lost
				stored.Last = Summary{PromptID: id, Status: dsh.Running, UpdatedAt: time.Now()}
			}
			if _, known := stored.Prompts[id]; !known && limits != (limit.Limits{}) {
				stored.Prompts[id] = promptRecord{Limits: limits}
			}
			r = *stored
		})
	}
	return s.newWaiter(sent, r), nil
}

// Await returns the waiter for a prompt that was sent, and takes over its chain. Without a prompt
// id that is the chain of the running turn, or else of the last one.
func (m *Manager) Await(ctx context.Context, sessionID, promptID string) (*Waiter, error) {
	s, r, err := m.open(sessionID)
	if err != nil {
		return nil, err
	}
	found, err := m.DSH.Await(ctx, sessionID, promptID)
	if err != nil {
		return nil, err
	}
	return s.newWaiter(found, r), nil
}

// LockCopyAround waits out a close of the copy that a fork works in, and holds off the next one.
// For any other task, or nil, it does nothing.
func (m *Manager) LockCopyAround(ctx context.Context, t *oldstore.Task) (unlock func()) {
	if t != nil && !t.Isolated {
		if owner := m.Store.Owner(t.Workdir); owner != nil {
			if unlock, err := owner.LockShared(ctx); err == nil {
				return unlock
			}
		}
	}
	return func() {}
}

func (m *Manager) requirePrice(ctx context.Context, sessionID string, limits limit.Limits) error {
	if limits.CostUSD == 0 {
		return nil
	}
	selected, err := m.DSH.Model(ctx, sessionID)
	if err != nil {
		return err
	}
	prices, err := price.Load(m.PricesPath)
	if err == nil && !prices.Has(selected.Model) {
		err = fmt.Errorf("model %q has no price. Add it to %s, or limit max_steps instead", selected.Model, m.PricesPath)
	}
	if err != nil {
		return dsh.Errorf(dsh.CodeInvalid, "max_cost_usd cannot be kept to, so nothing was sent: %v.", err)
	}
	return nil
}

// note is the task's whole note until the agent has had it, and then a reminder of the check.
func (r record) note() string {
	switch {
	case len(r.Costs) == 0 && (r.Last.PromptID == "" || r.Last.Status.Ended()):
		return r.Settings.Note
	case r.Settings.Command == "":
		return ""
	}
	return "If you change any file or run any command, this must exit 0 afterwards. " + howToRun(r.Settings.Command)
}

func howToRun(command string) string {
	return "Run it exactly as written, as one foreground shell call in your folder, with " + note.Timeout +
		". Make it your last tool call.\n" + note.Block("check", command)
}
