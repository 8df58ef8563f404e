package supervise

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"dshbridge/dsh"
	"dshbridge/tools/remedy"
	"dshbridge/tools/session"
	"dshbridge/tools/store"
	"dshbridge/tools/worktree"
)

// setToWork takes the next step towards sending a message. A failure that will not pass ends the prompt.
func (w *worker) setToWork(ctx context.Context, f Facts, action Action) error {
	if f.Prompt.Queued {
		return w.updatePrompt(ctx, f, func(_ *store.Record, prompt *store.Prompt) { prompt.Queued = false })
	}
	err := w.restoreSession(ctx)
	switch {
	case err != nil:
	case action == Start:
		err = w.start(ctx)
	case action == Equip:
		err = w.equip(ctx)
	case action == SetUp:
		err = w.setUp(ctx, f)
	default:
		err = w.send(ctx, f)
	}
	if err == nil || errors.Is(err, store.ErrDeleted) {
		return err
	}
	if away := w.ifAway(ctx, err); away != nil {
		return away
	}
	if errors.Is(err, errUnrecorded) { // so it is joined, and never said to have failed
		return err
	}
	ending := store.Ending{Status: dsh.Failed, Reason: err.Error(), At: time.Now(), Failure: remedy.From(err), Lost: !f.Prompt.WasSent()}
	return w.end(ctx, f, Decision{Ending: ending})
}

// start records the starting point, and fills the copy.
func (w *worker) start(ctx context.Context) error {
	r := w.record
	tree := r.Tree
	err := w.WithAncestors(ctx, r, func(after []*worktree.Tree) error { return tree.Start(ctx, r.Settings.Copy, after) })
	if conflict, is := errors.AsType[*worktree.ConflictError](err); is {
		return fmt.Errorf("the work that it builds on conflicts with the checkout, in %s. Land that first", names(conflict.Files))
	}
	if err != nil {
		return err
	}
	if len(r.Settings.Protect) > 0 && !tree.Tracked {
		return remedy.Invalid("{protect} needs the task's changes, which are not tracked: %s. Leave {protect} out, or work in a git checkout.", tree.Reason)
	}
	if r.Settings.IsChecked() { // which also protects the project's own settings
		if err := tree.Protect(ctx, r.Settings.Protect); err != nil {
			return err
		}
	}
	return w.update(ctx, func(r *store.Record) {
		r.Tree = tree
		r.Started = true
	})
}

// restoreSession mends what a restart of DSH has done to a session that has had no prompt yet.
func (w *worker) restoreSession(ctx context.Context) error {
	r := w.record
	if r.Briefed || r.Earlier != nil || time.Since(r.Created) < time.Second {
		return nil
	}
	sessions := session.Manager{DSH: w.DSH, MaxPermission: session.FullAccess, Log: w.Log}
	err := w.DSH.Load(ctx, r.Session)
	if dsh.IsUnknownSession(err) {
		return sessions.Recreate(ctx, r.Session, r.Tree.Workdir, r.Settings.Preset, r.Settings.Session)
	}
	if err == nil && r.Settings.Session.Model != (dsh.Selection{}) {
		_, err = sessions.Update(ctx, r.Session, session.Update{Settings: session.Settings{Model: r.Settings.Session.Model}})
	}
	return err
}

// errUnrecorded is wrapped by the failure to store that a message has been sent.
var errUnrecorded = errors.New("the message was sent, but that could not be recorded")

// send holds the task's lock, so that a cancel comes either before the message or after DSH has it.
// After a kill it is repeated, and then finds the message in DSH's log.
func (w *worker) send(ctx context.Context, f Facts) error {
	return w.ifUnchanged(ctx, func(held *store.Held) error {
		message := held.Prompt(f.Prompt.ID()).LastMessage()
		note := message.Note
		if !held.Briefed {
			check, err := w.commandIn(held.Record, held.Settings.Check)
			if err != nil {
				return err
			}
			note = strings.TrimSpace(note + "\n\n" + briefing(held.Record, check))
		}
		if held.Closing.State == store.Kept {
			_ = w.DSH.Unarchive(ctx, held.Session) // or else the message is refused, with the remedy
		}
		if !held.IsClosed() {
			if err := held.Tree.BeginTurn(ctx); err != nil {
				return err
			}
		}
		waiter, err := w.DSH.Send(ctx, dsh.Prompt{Session: held.Session, ID: message.ID, Text: message.Text, Note: note})
		if err != nil {
			return err
		}
		w.logs.Adopt(waiter)
		return w.recordSent(held, message)
	})
}

func (w *worker) recordSent(held *store.Held, message *store.Message) error {
	*message = store.Message{ID: message.ID, Sent: true}
	held.Briefed = true
	held.Seen.Status = dsh.Running
	held.Seen.Away = false
	w.savedAt = time.Now()
	if err := held.Save(); err != nil {
		return fmt.Errorf("%w: %w", errUnrecorded, err)
	}
	return nil
}

// withdraw ends a cancelled prompt whose last message has not been sent. If DSH has that after all,
// the next decision stops its turn.
func (w *worker) withdraw(ctx context.Context, f Facts, d Decision) error {
	message := f.Prompt.LastMessage()
	waiter, err := w.DSH.Join(ctx, dsh.Prompt{Session: w.record.Session, ID: message.ID, Text: message.Text})
	if away := w.ifAway(ctx, err); away != nil {
		return away
	}
	if err != nil {
		return w.end(ctx, f, d)
	}
	w.logs.Adopt(waiter)
	return w.ifUnchanged(ctx, func(held *store.Held) error { return w.recordSent(held, held.Prompt(f.Prompt.ID()).LastMessage()) })
}
