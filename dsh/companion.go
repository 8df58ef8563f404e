package dsh

import "context"

// Companion does, from inside DSH, what DSH's web API cannot. Only Ensure installs it: without one,
// the other methods fail at once.
type Companion interface {
	// Ensure returns once the companion answers.
	Ensure(ctx context.Context) error
	// KillJob ends a job without a notice to its session's agent.
	KillJob(ctx context.Context, session, job string) error
	// CloseShells ends a session's persistent shells, with what they started.
	CloseShells(ctx context.Context, session string) error
	// SelectModel sets a session's model, and saves no default.
	SelectModel(ctx context.Context, session string, model Selection) (Selection, error)
}

// noCompanion serves a Client that was given none.
type noCompanion struct{}

var errNoCompanion = Errorf(CodeUnsupported, "this needs the companion plugin.")

func (noCompanion) Ensure(context.Context) error                  { return errNoCompanion }
func (noCompanion) KillJob(context.Context, string, string) error { return errNoCompanion }
func (noCompanion) CloseShells(context.Context, string) error     { return errNoCompanion }

func (noCompanion) SelectModel(context.Context, string, Selection) (Selection, error) {
	return Selection{}, errNoCompanion
}
