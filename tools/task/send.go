package task

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"dshbridge/dsh"
	"dshbridge/tools/internal/folder"
	"dshbridge/tools/internal/price"
	"dshbridge/tools/limit"
	"dshbridge/tools/remedy"
	"dshbridge/tools/store"
	"dshbridge/tools/supervise"
	"dshbridge/tools/worktree"
)

const (
	longestPromptID = 200
	// takenWithin bounds the wait for a task's copy, after which its prompt is reported as running.
	takenWithin = 30 * time.Second
	// sendWithin bounds the requests of a send to a DSH that has gone silent.
	sendWithin = 15 * time.Second
)

// A Prompt is work for a task, or for any other session.
type Prompt struct {
	Session string
	Text    string
	ID      string       // the caller's name for it: a repeat joins the first, and sends nothing
	Steer   bool         // join the running turn, if there is one
	Refresh bool         // first merge the checkout into the task's copy
	Limits  limit.Limits // beat the task's, but not the ceiling
}

func (p Prompt) validate() error {
	switch {
	case strings.TrimSpace(p.Text) == "":
		return remedy.Invalid("the prompt is blank. Say what the agent should do.")
	case len(p.ID) > longestPromptID || strings.ContainsFunc(p.ID, unicode.IsControl):
		return remedy.Invalid("{prompt_id} must be one line of at most %d bytes. Give a short name.", longestPromptID)
	case strings.Contains(p.ID, supervise.FollowUpMark):
		return remedy.Invalid("{prompt_id} %q has the form of a check's follow-up. Give another.", p.ID)
	case p.Steer && p.Limits != (limit.Limits{}):
		return remedy.Invalid("a turn keeps the limits of the prompt that began it, so nothing was sent. Leave out the limits, or {mode} steer.")
	}
	return nil
}

func (p Prompt) forDSH() dsh.Prompt {
	return dsh.Prompt{Session: p.Session, Text: p.Text, ID: p.ID, Steer: p.Steer}
}

func newPromptID() string { return "p-" + strings.ToLower(rand.Text()[:16]) }

// Send has a prompt sent at most once. It returns when DSH has it, or when it has to wait for
// something. An error means that nothing will run.
func (m *Manager) Send(ctx context.Context, p Prompt) (*Waiter, error) {
	if err := p.validate(); err != nil {
		return nil, err
	}
	r, err := m.Store.FindTask(p.Session)
	if err != nil {
		return nil, err
	}
	if r == nil {
		return m.sendToSession(ctx, p)
	}
	waiter, err := m.sendToTask(ctx, r, p)
	if err != nil || waiter.direct != nil {
		return waiter, err
	}
	if err := m.awaitTaken(ctx, waiter); err != nil {
		waiter.Close()
		return nil, err
	}
	return waiter, nil
}

// sendToTask records a prompt for the supervisor to send.
func (m *Manager) sendToTask(ctx context.Context, r *store.Record, p Prompt) (*Waiter, error) {
	held, err := m.hold(ctx, r)
	if err != nil {
		return nil, err
	}
	defer held.Release()
	if wasDiscarded(held.Record) { // a repeat too, which would pass for work done
		return nil, discarded(p.Session, remedy.RedoOrUndo)
	}
	asking, cancel := context.WithTimeout(ctx, sendWithin)
	defer cancel()
	if first, err := m.join(asking, held.Record, p); first != nil || err != nil {
		return first, err
	}
	if err := m.refusePrompt(held.Record, p); err != nil {
		return nil, err
	}
	p.ID = cmp.Or(p.ID, newPromptID())
	if p.Steer && !p.Refresh && m.canSteer(asking, held.Record) {
		return m.steer(asking, held, p)
	}

	prompt := store.Prompt{Messages: []store.Message{{ID: p.ID, Text: p.Text}}, Digest: store.Digest(p.Text), At: time.Now(), CostUSD: new(0.0)}
	prompt.Limits = p.Limits.Or(held.Settings.Limits).OrDefault().Within(held.Bridge.Ceiling).Within(m.Bridge.Ceiling)
	if err := m.requireSession(asking, held.Record, prompt.Limits); err != nil {
		return nil, err
	}
	if err := m.Launcher.Ensure(ctx); err != nil {
		return nil, err
	}
	if p.Refresh && held.Started {
		if prompt.Messages[0].Note, err = m.refresh(ctx, held); err != nil {
			return nil, err
		}
	}
	if held.Warning != "" {
		prompt.Warnings = []string{held.Warning}
		held.Warning = ""
	}
	m.adopt(held)
	held.Prompts = slices.DeleteFunc(held.Prompts, func(lost store.Prompt) bool { return lost.ID() == p.ID })
	held.Prompts = append(held.Prompts, prompt)
	if !held.IsLanding() {
		held.Landing = nil
	}
	if err := held.SaveWork(); err != nil {
		return nil, err
	}
	return m.waiter(held.Record, p.ID), nil
}

// join returns the waiter for the prompt that p repeats, or nil if it is new.
func (m *Manager) join(ctx context.Context, r *store.Record, p Prompt) (*Waiter, error) {
	if p.ID == "" {
		return nil, nil
	}
	first := r.Prompt(p.ID)
	isLost := first != nil && first.Ending != nil && first.Ending.Lost
	if first != nil && !isLost && first.ID() == p.ID && first.Digest != "" {
		if first.Digest != store.Digest(p.Text) {
			return nil, remedy.New(dsh.CodePromptIDTaken, remedy.NewPromptID, "{prompt_id} %q already names another prompt in session %s, so nothing was sent.", p.ID, p.Session)
		}
		return m.waiter(r, p.ID), nil
	}
	if !r.Briefed || isLost {
		return nil, nil
	}
	// Of a message that steered, or that an earlier release sent, only DSH's log has the text.
	logged, err := m.DSH.Join(ctx, p.forDSH())
	switch {
	case dsh.CodeOf(err) == dsh.CodePromptNotFound:
		return nil, nil
	case err != nil:
		return nil, err
	case first == nil:
		return m.directWaiter(r, logged), nil
	}
	logged.Close()
	return m.waiter(r, p.ID), nil
}

func (m *Manager) refusePrompt(r *store.Record, p Prompt) error {
	owner, _ := m.Store.FindTask(r.Owner)
	switch {
	case r.Tree.Isolated && r.IsClosed(), !folder.Exists(r.Tree.Workdir):
		return folderGone(r.Session)
	case p.Refresh && !r.Tree.Isolated:
		return noCopyToRefresh(r.Session)
	case isBeingLanded(r), owner != nil && isBeingLanded(owner):
		return remedy.New(remedy.CodeBusy, remedy.WaitOrCancel, "the task's work is being landed, so nothing was sent.")
	}
	return nil
}

// isBeingLanded is false for a landing that still waits for a prompt.
func isBeingLanded(r *store.Record) bool { return r.IsLanding() && r.OpenPrompt() == nil }

func wasDiscarded(r *store.Record) bool {
	return r.Tree.Isolated && r.Closing.State == store.Discarded && !r.Closing.Unchanged
}

func discarded(id string, way remedy.Remedy) error {
	return remedy.New(remedy.CodeClosed, way, "session %s worked in a folder that is gone, since its task was closed with discard: "+
		"its work is not in the user's folder. Nothing was sent.", id)
}

// folderGone refuses a prompt for which DSH would make the folder anew, where nobody would ever look.
func folderGone(id string) error {
	return remedy.New(remedy.CodeClosed, remedy.NewTask, "session %s worked in a folder that is gone, since its task was closed or the folder removed. Nothing was sent.", id)
}

func noCopyToRefresh(id string) error {
	return remedy.Invalid("{refresh} is for an isolated task, and session %s has no private copy of its own. Nothing was sent; leave {refresh} out.", id)
}

// requireSession makes sure that this bridge's DSH has a task's session, and can keep it to its limits.
func (m *Manager) requireSession(ctx context.Context, r *store.Record, limits limit.Limits) error {
	if len(r.Prompts) > 0 {
		err := m.DSH.Load(ctx, r.Session)
		if dsh.IsUnknownSession(err) && !r.Briefed {
			return nil // the supervisor makes a blank session again
		}
		if err != nil {
			return err
		}
	}
	return m.requirePrice(ctx, r.Session, limits)
}

func (m *Manager) requirePrice(ctx context.Context, id string, limits limit.Limits) error {
	if limits.CostUSD == 0 {
		return nil
	}
	prices, err := price.Load(m.PricesPath())
	if err == nil && limits.NeedsPrice() {
		selected, modelErr := m.DSH.Model(ctx, id)
		if modelErr != nil {
			return modelErr
		}
		if !prices.Has(selected.Model) {
			err = fmt.Errorf("model %q has no price. Add it to %s, or limit the steps instead", selected.Model, m.PricesPath())
		}
	}
	if err != nil {
		return remedy.Invalid("{max_cost_usd} cannot be kept to, so nothing was sent: %v.", err)
	}
	return nil
}

// refresh merges the checkout's present files into a held task's copy, and returns the note for its agent.
func (m *Manager) refresh(ctx context.Context, held *store.Held) (note string, err error) {
	if err := m.RequireIdle(ctx, held.Record); err != nil {
		return "", err
	}
	err = m.WithAncestors(ctx, held.Record, func(after []*worktree.Tree) error {
		clashes, err := held.Tree.Refresh(ctx, after)
		note = supervise.RefreshNote(clashes)
		return err
	})
	return note, err
}

// canSteer is false once the agent has stopped, since its files may be being recorded or checked.
// The message is then a prompt of its own.
func (m *Manager) canSteer(ctx context.Context, r *store.Record) bool {
	open := r.OpenPrompt()
	if open == nil || !open.LastMessage().Sent || open.Command != "" || open.Cancelled || open.Stopped {
		return false
	}
	activity, err := m.DSH.Activity(ctx, r.Session)
	return err == nil && activity.Busy()
}

// steer sends a message into the running turn, as a part of that turn's prompt.
func (m *Manager) steer(ctx context.Context, held *store.Held, p Prompt) (*Waiter, error) {
	open := held.OpenPrompt()
	open.Steers = append(open.Steers, p.ID)
	if err := held.SaveWork(); err != nil {
		return nil, err
	}
	sent, err := m.DSH.Send(ctx, p.forDSH())
	if err != nil {
		open.Steers = open.Steers[:len(open.Steers)-1]
	}
	// Saved again, since the supervisor must not act on a log that it read before the message was there.
	if err := held.SaveWork(); err != nil {
		m.Log.Warn().Err(err).Str("session", p.Session).Msg("the message may not count as a part of its prompt")
	}
	if err != nil {
		return nil, err
	}
	sent.Close()
	return m.waiter(held.Record, p.ID), nil
}

// awaitTaken waits until DSH has a task's prompt, or the prompt waits for something else than its copy.
func (m *Manager) awaitTaken(ctx context.Context, w *Waiter) error {
	ctx, cancel := context.WithTimeout(ctx, takenWithin)
	defer cancel()
	r, err := m.awaitRecord(ctx, w.record, func(r *store.Record) bool {
		prompt := r.Prompt(w.promptID)
		if prompt == nil || prompt.WasSent() || prompt.Ending != nil || r.Seen.Away {
			return true
		}
		return supervise.Decide(m.Facts(r, prompt)).WaitingFor.For != ""
	})
	if err != nil {
		return nil // the prompt is recorded and may run, and the wait meets the error again
	}
	if prompt := r.Prompt(w.promptID); prompt != nil && prompt.Ending != nil && prompt.Ending.Lost && prompt.Ending.Failure != nil {
		return prompt.Ending.Failure
	}
	return nil
}
