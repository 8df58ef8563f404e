package supervise

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"time"

	"dshbridge/tools/store"
)

// notifyWithin bounds the user's command.
const notifyWithin = time.Minute

// news names what the user is to be told of: a decision, or the end of the task's work. It is empty for neither.
func (f Facts) news() string {
	switch {
	case f.Prompt == nil, f.Record.LimitsOnly:
		return ""
	case f.Prompt.Ending != nil && !f.Record.IsLanding():
		return "ended " + f.Prompt.Ending.At.UTC().Format(time.RFC3339Nano)
	case f.Log == nil:
		return ""
	case len(f.Log.Last.Pending.Approvals) > 0:
		return "approval " + f.Log.Last.Pending.Approvals[0].ID
	case len(f.Log.Last.Pending.Questions) > 0:
		return "question " + f.Log.Last.Pending.Questions[0].ID
	}
	return ""
}

// notify runs the user's command once for each piece of news. That is recorded first, so a kill
// can lose a notice but never repeat one.
func (w *worker) notify(ctx context.Context, f Facts) error {
	news := f.news()
	if w.record.Bridge.Notify == "" || news == "" || news == w.record.Notified {
		return nil
	}
	if f.ShowsPass() {
		f.Files = InspectFiles(ctx, f.Record)
	}
	row, err := json.Marshal(w.RowOf(f))
	if err != nil {
		return err
	}
	return w.ifUnchanged(ctx, func(held *store.Held) error {
		held.Notified = news
		if err := held.Save(); err != nil {
			return err
		}
		w.record = held.Record
		w.supervisor.notices.Add(1)
		go w.supervisor.runNotify(held.Record, append(row, '\n'))
		return nil
	})
}

func (s *Supervisor) runNotify(r *store.Record, row []byte) {
	defer s.notices.Add(-1)
	ctx, cancel := context.WithTimeout(context.Background(), notifyWithin)
	defer cancel()
	cmd := shellCommand(ctx, r.Bridge.Notify)
	cmd.Stdin = bytes.NewReader(row)
	cmd.WaitDelay = time.Second
	cmd.Dir, _ = os.UserHomeDir() // never the task's folder, where an agent could have put a program of that name
	if err := cmd.Run(); err != nil {
		s.Log.Warn().Err(err).Str("session", r.Session).Msg("the command of --notify failed")
	}
}
