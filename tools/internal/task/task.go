// Package task is the life of a delegated task: a session of DSH's, together with the state that its
// folder had when it began. A task begins, takes prompts, shows its changes and is closed.
package task

import (
	"context"

	"github.com/rs/zerolog"

	"dshbridge/dsh"
	"dshbridge/tools/internal/chain"
	"dshbridge/tools/oldstore"
	"dshbridge/tools/session"
)

// The codes of this package's errors, beside dsh's own.
const (
	CodeNoTask     = "no-task"
	CodeNotTracked = "not-tracked"
	CodeClosed     = "closed"
	CodeBusy       = "busy"
)

// DSH is what tasks need of a dsh.Client.
type DSH interface {
	Reach(ctx context.Context) (string, error)
	Lock(ctx context.Context, name string) (dsh.Lock, error)
	UntilFrozen(ctx context.Context) (_ context.Context, stop func())
	Sessions(ctx context.Context) ([]dsh.Listed, error)
	LogEnds(ctx context.Context) (map[string]int, error)
	Projections(ctx context.Context, session string) (dsh.Projections, error)
	Activity(ctx context.Context, session string) (dsh.Activity, error)

	Join(ctx context.Context, prompt dsh.Prompt) (*dsh.Waiter, error)
	Await(ctx context.Context, session, promptID string) (*dsh.Waiter, error)
	StopBackground(ctx context.Context, session string) ([]dsh.Work, error)
	Go(work func(context.Context))

	Archive(ctx context.Context, session string) error
	Unarchive(ctx context.Context, session string) error
	ForgetWorkspace(ctx context.Context, path string) error
}

// A Manager works on the tasks of one state folder, which other processes may share.
type Manager struct {
	DSH      DSH
	Sessions *session.Manager
	Chains   *chain.Manager
	Store    *oldstore.Store
	NameDir  string // keeps what outlives a task
	KeepDays int    // how long a closed task can be undone
	Log      zerolog.Logger

	expiry expiry
}

func invalid(format string, args ...any) error { return dsh.Errorf(dsh.CodeInvalid, format, args...) }
