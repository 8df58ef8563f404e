package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"dshbridge/dsh"
	"dshbridge/tools"
	"dshbridge/tools/task"
	"dshbridge/tools/turn"
)

// noTimeout stands for a wait without an end.
const noTimeout = 100 * 365 * 24 * time.Hour

// waitFlags say how long a command waits, and whether it asks meanwhile.
type waitFlags struct {
	TimeoutS *seconds `name:"timeout-s" placeholder:"SECONDS" help:"Stop waiting after this long. The work goes on."`
	Ask      bool     `name:"auto-respond-approvals" default:"true" negatable:"" help:"Ask for approvals and answers at the terminal."`
}

// followFlags also say what run and wait print.
type followFlags struct {
	JSON    bool `name:"json" help:"Print the whole result instead of the answer."`
	Verbose bool `help:"Print all that the agent said, in spite of --brief."`
	waitFlags
}

// A follower waits for prompts at a terminal.
type follower struct {
	*app
	screen  *terminal
	options turn.Options
	json    bool
	brief   bool
}

// followed is how a prompt stands.
type followed struct {
	turn.Report
	task.Outcome
}

// id is what a person types for the prompt's session. Only a task's id can be shortened.
func (r followed) id() string {
	if r.Task == nil {
		return r.Turn.Session
	}
	return shortID(r.Turn.Session)
}

func (flags followFlags) newFollower(a *app) *follower {
	screen := newTerminal()
	screen.interactive = screen.interactive && flags.Ask && a.Approvals != turn.ByCaller // it still shows what is pending
	options := turn.Options{DSH: a.dsh, Caller: screen, Log: a.log, Approvals: turn.ByHuman, Start: time.Now(), Timeout: noTimeout}
	if flags.TimeoutS != nil {
		options.Timeout = time.Duration(*flags.TimeoutS)
	}
	return &follower{app: a, screen: screen, options: options, json: flags.JSON, brief: bool(a.Brief) && !flags.Verbose}
}

// follow waits until one of the prompts has ended, or needs a decision that nobody here can make.
func (f *follower) follow(ctx context.Context, waiters ...*task.Waiter) (followed, error) {
	options := f.options
	options.Show = func(running dsh.Turn, waitingFor string) {
		var prefix string
		if options.Many {
			prefix = shortID(running.Session) + ": "
		}
		f.screen.showTurn(prefix, running, waitingFor)
	}
	return waitFor(ctx, options, waiters...)
}

func waitFor(ctx context.Context, options turn.Options, waiters ...*task.Waiter) (followed, error) {
	report, outcome, err := task.WaitFor(ctx, turn.NewWait(options), true, waiters...)
	return followed{report, outcome}, err
}

// look gets a prompt as it stands, also after an interrupt.
func (f *follower) look(session, promptID string) (followed, error) {
	waiter, err := f.tasks.Await(context.WithoutCancel(f.ctx), session, promptID)
	if err != nil {
		return followed{}, err
	}
	return f.lookAt(waiter)
}

func (f *follower) lookAt(waiter *task.Waiter) (followed, error) {
	options := f.options
	options.Timeout = 0
	options.Many = false
	return waitFor(context.WithoutCancel(f.ctx), options, waiter)
}

// interrupt cancels a prompt after Ctrl-C. A closed terminal leaves it running.
func (f *follower) interrupt(session, promptID string) (followed, error) {
	if f.hangUp.Err() == nil {
		f.screen.say("Cancelling the turn…")
		if _, err := f.tasks.Cancel(context.WithoutCancel(f.ctx), session, promptID, false); err != nil {
			return followed{}, err
		}
	}
	return f.look(session, promptID)
}

// detach prints the id of a prompt's session, which goes on.
func (f *follower) detach(waiter *task.Waiter) error {
	if !f.json {
		fmt.Fprintln(stdout, waiter.Session())
	}
	result, err := f.lookAt(waiter)
	if err != nil {
		return f.fail(err, waiter.Session())
	}
	if f.json {
		fmt.Fprintln(stdout, tools.TurnJSON(f.tasks, result.Report, result.Outcome, f.brief))
	}
	warn(result.Warnings...)
	fmt.Fprintln(stderr, commands("For the result:", "wait "+result.id()))
	return nil
}

// fail words an error, which with --json is also the result.
func (f *follower) fail(err error, id string) error {
	f.screen.clear()
	if f.json {
		fmt.Fprintln(stdout, tools.FailureJSON(err))
	}
	return explain(err, id)
}

// report prints the answer to standard output, and all else to standard error. It fails unless the prompt has completed.
func (f *follower) report(result followed, adviseOnWork bool) error {
	f.screen.clear()
	answer := result.Turn.Text()
	switch {
	case f.json:
		answer = tools.TurnJSON(f.tasks, result.Report, result.Outcome, f.brief)
	case f.brief && result.Turn.Status.Ended():
		answer = result.Turn.FinalText
	case f.brief:
		answer = ""
	}
	if f.json {
		fmt.Fprintln(stdout, answer)
	} else if answer != "" {
		fmt.Fprintln(dataOut(), strings.TrimSuffix(answer, "\n"))
	}
	isCompleted := result.Turn.Status == dsh.Completed
	lines := []string{closingLine(result, time.Since(f.options.Start))}
	lines = append(lines, findings(result)...)
	lines = append(lines, decisions(result.Turn, f.screen.unanswered.Load())...)
	if next := nextStep(result); next != "" && (adviseOnWork || !isCompleted) {
		lines = append(lines, next)
	}
	f.screen.say(strings.Join(lines, "\n"))
	if !isCompleted {
		return errReported
	}
	return nil
}
