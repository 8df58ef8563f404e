package tools

import (
	"context"

	"dshbridge/mcp"
)

// namesTasks is implemented by the arguments that may give a task's short id in place of a session's.
type namesTasks interface{ taskIDs() []*string }

type sessionArgs struct {
	SessionID string `json:"session_id"`
}

func (a *sessionArgs) taskIDs() []*string { return []*string{&a.SessionID} }

func each(ids []string) (pointers []*string) {
	for i := range ids {
		pointers = append(pointers, &ids[i])
	}
	return pointers
}

// addWithCaller adds a tool whose handler gets whole ids, however they were given.
func addWithCaller[A any](b *bridge, tool mcp.Tool, run func(context.Context, mcp.Caller, A) (mcp.Result, error)) {
	mcp.AddTool(b.server, tool, func(ctx context.Context, caller mcp.Caller, args A) (mcp.Result, error) {
		if named, is := any(&args).(namesTasks); is {
			if err := b.Tasks.ResolveAll(named.taskIDs()); err != nil {
				return mcp.Result{}, err
			}
		}
		return run(ctx, caller, args)
	})
}

// add adds a tool whose handler needs nothing of its caller.
func add[A, R any](b *bridge, tool mcp.Tool, run func(context.Context, A) (R, error)) {
	addWithCaller(b, tool, func(ctx context.Context, _ mcp.Caller, args A) (mcp.Result, error) {
		result, err := run(ctx, args)
		if err != nil {
			return mcp.Result{}, err
		}
		return mcp.Object(result, false), nil
	})
}
