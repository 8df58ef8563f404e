package supervise

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"time"

	"dshbridge/tools/check"
	"dshbridge/tools/session"
	"dshbridge/tools/store"
)

// TryCommands runs setup and the check in the copy of a record that is no task, and returns the first failure.
func (s Services) TryCommands(ctx context.Context, r *store.Record, progress func(what, command string)) (*store.Verdict, error) {
	site := s.site(r)
	site.Landing = true // no agent works here
	variables, err := s.Pool().Lend(ctx, site)
	if err != nil {
		return nil, err
	}
	defer func() { _ = s.Pool().Return(context.WithoutCancel(ctx), site) }() // or the first landing starts cold
	env := commandVariables()
	maps.Copy(env, variables)

	for _, step := range []struct{ what, command, permission string }{
		{"setup", r.Settings.Setup, session.WorkspaceWrite},
		{"the check", r.Settings.Check, cmp.Or(r.Settings.CheckPermission, session.WorkspaceWrite)},
	} {
		if step.command == "" {
			continue
		}
		progress(step.what, step.command)
		run, err := s.tryCommand(ctx, r, step.command, step.permission, env)
		if err != nil {
			return nil, err
		}
		if !run.Passed() {
			return verdictOf(step.what, run, checkMinutes(r)), nil
		}
	}
	return nil, nil
}

// tryCommand stops the command when ctx ends, since no supervisor watches it.
func (s Services) tryCommand(ctx context.Context, r *store.Record, text, permission string, env map[string]string) (run check.Result, err error) {
	command := check.Command{Env: env, Limit: time.Duration(checkMinutes(r) * float64(time.Minute))}
	if command.Text, err = s.commandIn(r, text); err != nil {
		return run, err
	}
	if command.Session, err = s.commandSession(ctx, r, r.Tree.Workdir, permission); err != nil {
		return run, err
	}
	if err := s.Runner().Stop(ctx, command.Session); err != nil { // one that a kill has left running
		return run, err
	}
	if err := s.Runner().Probe(ctx, command.Session); err != nil {
		return run, err
	}
	run, err = s.Runner().Run(ctx, command)
	if ctx.Err() != nil {
		return run, errors.Join(ctx.Err(), s.Runner().Stop(context.WithoutCancel(ctx), command.Session))
	}
	return run, err
}
