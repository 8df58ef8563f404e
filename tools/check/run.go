// Package check has DSH run a command in a session's folder and sandbox, with no model, and says whether it passed.
package check

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"

	"dshbridge/dsh"
	"dshbridge/dsh/companion"
)

// A Runner runs commands through the companion. Its errors are those of [dsh] and [companion]:
// [companion.CodeUnavailable] means that no companion can be loaded, and [companion.CodeNoSandbox] that DSH cannot confine a command.
type Runner struct {
	DSH       *dsh.Client
	Companion *companion.Client
}

// A Command is a script in the language of DSH's shell.
type Command struct {
	Key     string // names this run within its session; if empty, nothing can join it
	Session string
	Text    string
	Env     map[string]string
	Limit   time.Duration // 0 for none
}

// A Result is how a command ended.
type Result struct {
	ExitCode int    // of the first command that failed; -1 if it was stopped or timed out
	Output   string // the end of both streams, as plain text
	Denied   bool   // it failed, and its output has the words with which the sandbox refuses a write
	TimedOut bool
	Stopped  bool
}

// Passed reports whether every command of the script ran to its end and succeeded.
func (r Result) Passed() bool { return r.ExitCode == 0 && !r.TimedOut && !r.Stopped }

// Prepare makes sure that commands can run. It installs the companion for commands only if there is none, and reports that.
// It upgrades an outdated one. Several processes may call it at once, and it costs one ping when all is well.
func (r Runner) Prepare(ctx context.Context) (installed bool, err error) {
	if err := r.reach(ctx); err != nil {
		return false, err
	}
	return r.Companion.Ensure(ctx, r.DSH.URL())
}

// PrepareOnce is Prepare for work that can do without commands and variables. It fails at once where Prepare has lately failed.
func (r Runner) PrepareOnce(ctx context.Context) (installed bool, err error) {
	if err := r.reach(ctx); err != nil {
		return false, err
	}
	return r.Companion.EnsureOnce(ctx, r.DSH.URL())
}

// reach settles DSH's address, and starts DSH if the bridge is to.
func (r Runner) reach(ctx context.Context) error {
	if r.DSH.Connected() {
		return nil
	}
	_, err := r.DSH.Reach(ctx)
	return err
}

// Run runs a command, and makes its session live if need be. A second Run with the same key, from any process, joins the first
// or gets its kept result. Ending ctx only stops the waiting. An error means that the result is unknown.
func (r Runner) Run(ctx context.Context, command Command) (Result, error) {
	key := cmp.Or(command.Key, rand.Text())
	var ending *companion.Ending
	err := r.inSession(ctx, command.Session, func(conn *companion.Conn) error {
		shell, err := conn.Shell(ctx, command.Session)
		if err != nil {
			return err
		}
		script, err := scriptFor(shell.Dialect, command.Text)
		if err != nil {
			ending = &companion.Ending{ExitCode: 2, Output: err.Error()} // as bash ends on a syntax error
			return nil
		}
		limit := (command.Limit + time.Millisecond - 1).Milliseconds()
		ending, err = conn.StartCommand(ctx, command.Session, companion.Command{Key: key, Script: script, Env: command.Env, LimitMs: limit})
		if companion.HasCode(err, companion.CodeNoAnswer) { // The link may have broken while the command goes on.
			return nil
		}
		return err
	})
	for ending == nil && err == nil {
		err = r.call(ctx, func(conn *companion.Conn) (err error) {
			ending, err = conn.AwaitCommand(ctx, command.Session, key)
			return err
		})
	}
	if err != nil {
		return Result{}, withSandboxRemedy(err)
	}
	result := Result(*ending)
	result.Output = plainTail(result.Output)
	return result, nil
}

// Stop ends a session's running commands with their children, and returns when they are gone.
func (r Runner) Stop(ctx context.Context, session string) error {
	if !r.Companion.Present() {
		return nil
	}
	for {
		err := r.call(ctx, func(conn *companion.Conn) error { return conn.StopCommands(ctx, session) })
		if !companion.HasCode(err, companion.CodeTimeout) { // A short --timeout can end before the commands do.
			return err
		}
	}
}

// SetVariables gives variables to the agents' own shell calls in a session's folder, in place of any given before.
// Nil removes them. They survive a restart of DSH and an upgrade of the companion. A [Command] gets only its own Env.
func (r Runner) SetVariables(ctx context.Context, session string, env map[string]string) error {
	if len(env) == 0 && !r.Companion.Present() {
		return nil
	}
	return r.inSession(ctx, session, func(conn *companion.Conn) error { return conn.SetVariables(ctx, session, env) })
}

// inSession is call for work that needs its session live.
func (r Runner) inSession(ctx context.Context, session string, work func(*companion.Conn) error) error {
	err := r.call(ctx, work)
	if !companion.HasCode(err, companion.CodeNotLive) {
		return err
	}
	if err := r.DSH.Load(ctx, session); err != nil {
		return err
	}
	return r.call(ctx, work)
}

// call does work that may be repeated. It tries again after a broken link, and after an upgrade of the companion.
func (r Runner) call(ctx context.Context, work func(*companion.Conn) error) error {
	if err := r.reach(ctx); err != nil {
		return err
	}
	const tries = 3
	for try := 1; ; try++ {
		conn, err := r.Companion.Connect(ctx, r.DSH.URL())
		if err == nil {
			err = work(conn)
		}
		mayRecover := companion.HasCode(err, companion.CodeUnavailable) || companion.HasCode(err, companion.CodeNoAnswer)
		if !mayRecover || try == tries {
			return err
		}
		if _, err := r.DSH.Reach(ctx); err != nil {
			return err
		}
		if err := r.Companion.AwaitInstaller(ctx); err != nil {
			return err
		}
	}
}
