package classic

import (
	"context"

	"dshbridge/dsh"
)

// taskCalls are those that a task needs. This wire's releases all have the same calls, so one is
// missing only if the user has turned off the plugin that serves it.
var taskCalls = []string{
	"session.list", "session.create", "session.history", "session.models", "session.prompt", "session.updateQueue", "session.cancel",
	"subagent.interrupt", "commands/execute",
}

func (w *wire) Diagnose(ctx context.Context) (dsh.Diagnosis, error) {
	var calls []dsh.Call
	for _, path := range taskCalls {
		calls = append(calls, dsh.Call{Paths: []string{path}})
	}
	return w.Link.Diagnose(ctx, calls, "no object")
}

func (w *wire) Traits(context.Context) (dsh.Traits, error) {
	return dsh.Traits{LosesEarlyEnd: true}, nil
}
