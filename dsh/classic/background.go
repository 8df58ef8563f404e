package classic

import (
	"context"

	"dshbridge/dsh"
	"dshbridge/dsh/internal/link"
)

func (w *wire) Jobs(_ context.Context, session string) ([]dsh.Job, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.jobs[session], nil
}

func (w *wire) KillJob(context.Context, string, string) error { return link.Unsupported("job/kill") }

func (w *wire) InterruptSubagent(ctx context.Context, parent, subagent string) error {
	return w.write(ctx, "subagent.interrupt", link.NewInterruption(parent, subagent), nil)
}

func (w *wire) GoalArmed(context.Context, string) (bool, error) {
	return false, link.Unsupported("goals/get")
}

func (w *wire) Schedules(context.Context, string) ([]string, error) { return nil, nil }

func (w *wire) DeleteSchedule(context.Context, string, string) error {
	return link.Unsupported("schedule/delete")
}
