package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"dshbridge/tools/store"
	"dshbridge/tools/task"
	"dshbridge/tools/worktree"
)

// takeArgs say how much of a task's work is taken.
type takeArgs struct {
	taskArg
	Paths []string `arg:"" optional:"" sep:"none" help:"Only these files or folders."`
	Force bool     `help:"Take the work without its check."`
}

type applyCmd struct{ takeArgs }

func (c applyCmd) Run(a *app) error {
	return explain(a.close(stdout, c.ID, store.CloseRequest{Action: store.Apply, Paths: c.Paths, Force: c.Force}), c.ID)
}

type branchCmd struct {
	takeArgs
	Name string `aliases:"branch" help:"The branch's name; by default dsh/ and the task's title."`
}

func (c branchCmd) Run(a *app) error {
	request := store.CloseRequest{Action: store.Branch, Branch: strings.TrimSpace(c.Name), Paths: c.Paths, Force: c.Force}
	return explain(a.close(stdout, c.ID, request), c.ID)
}

type discardCmd struct{ taskArgs }

func (c discardCmd) Run(a *app) error {
	return c.stopEach(a, func(id string) error { return a.close(stdout, id, store.CloseRequest{Action: store.Discard}) })
}

// close takes paths as the user wrote them.
func (a *app) close(out io.Writer, id string, request store.CloseRequest) error {
	r, err := a.tasks.Find(id)
	if err != nil {
		return err
	}
	request.Paths = pathsInTask(r, request.Paths)
	if !r.Tree.Isolated {
		hasNothingToLose := request.Action == store.Discard && (!r.Briefed || r.Tree.Tracked && !r.Tree.IsInCheckout())
		if !hasNothingToLose && (request.Action != store.Apply || request.Paths != nil) {
			return errors.New(commands("the task has no private copy: its changes are already in "+r.Tree.Workdir+
				". To take them out, or to leave them and close it:", "undo "+id, "apply "+id))
		}
		request = store.CloseRequest{}
	}
	closed, err := a.awaitClose(r, request)
	if err != nil && !closed.Applied && closed.Branch == "" {
		for _, line := range failingOutput(closed.Verdict) {
			fmt.Fprintln(stderr, line)
		}
		return err
	}
	printClosed(out, r, request, closed.Closed)
	if err != nil {
		return fmt.Errorf("the work was taken, but the task's session is not closed: %w", explain(err, id))
	}
	return nil
}

// awaitClose waits for the check of what would result. Ctrl-C cancels that, and a closed terminal leaves it going.
func (a *app) awaitClose(r *store.Record, request store.CloseRequest) (task.Closed, error) {
	screen := newTerminal()
	defer screen.clear()
	if request.Action.Takes() && r.Settings.Check != "" && !request.Force && !r.IsClosed() {
		screen.Progress("checking what would result")
	}
	closed, err := a.tasks.Close(a.ctx, a.ctx, r.Session, request)
	if !errors.Is(err, context.Canceled) || a.hangUp.Err() != nil {
		return closed, err
	}
	now, _ := a.tasks.Store.FindTask(r.Session)
	if now == nil || now.Landing == nil || now.Landing.Mend || !now.Landing.Request.Equal(request) {
		return closed, err
	}
	if _, err := a.tasks.Cancel(context.WithoutCancel(a.ctx), r.Session, "", false); err != nil {
		return closed, err
	}
	now, _ = a.tasks.Store.FindTask(r.Session)
	if now == nil || now.Landing == nil || !now.Landing.Done {
		return closed, err
	}
	if now.Landing.Failure != nil {
		return closed, now.Landing.Failure
	}
	closed.Closed = now.Landing.Closed // it was too late
	return closed, nil
}

func printClosed(out io.Writer, r *store.Record, request store.CloseRequest, closed store.Closed) {
	switch {
	case closed.Branch != "":
		fmt.Fprintln(out, "Made the branch", closed.Branch+".")
	case closed.Applied:
		printFiles(out, "Applied", closed.Files)
	case request.Action == store.Discard:
		fmt.Fprintln(out, "Discarded", label(r))
	default:
		fmt.Fprintln(out, "Closed", label(r))
	}
	if !r.Tree.Isolated && r.Briefed && (!r.Tree.Tracked || r.Tree.IsInCheckout()) {
		fmt.Fprintln(out, "Its changes were made in place, and stay in", r.Tree.Workdir) // for a fork, its parent's copy
	}
	switch {
	case !request.Action.Takes() || r.Settings.Check == "" || closed.Verdict == nil:
	case closed.Verdict.HasPassed():
		fmt.Fprintln(out, "The result has passed the check.")
	default:
		fmt.Fprintln(out, "The result has not passed the check.")
	}
	if closed.WasRunning {
		fmt.Fprintln(out, "Its turn was still running, and has been stopped.")
	}
	printLeftOut(out, closed.LeftOut)
	for _, line := range stillRunning(closed.Background) {
		fmt.Fprintln(out, line)
	}
	if closed.RunSetup {
		fmt.Fprintln(out, runSetupAdvice)
		fmt.Fprintln(out, strings.Join(quoted(r.Settings.Setup), "\n"))
	}
	warn(closed.Warnings...)
}

func printFiles(out io.Writer, done string, files []worktree.File) {
	fmt.Fprintf(out, "%s %s.\n", done, count(len(files), "file"))
	for _, file := range files {
		fmt.Fprintf(out, "  %-8s %s\n", file.Status, oneLine(file.Path))
	}
}

func printLeftOut(out io.Writer, names []string) {
	if len(names) > 0 {
		fmt.Fprintln(out, "Left out:", someOf(names))
	}
}
