package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"dshbridge/tools/worktree"
)

// takeArgs say how much of a task's work is taken.
type takeArgs struct {
	taskArg
	Paths []string `arg:"" optional:"" sep:"none" help:"Only these files or folders."`
	Force bool     `help:"Take work whose check has not passed."`
}

type applyCmd struct{ takeArgs }

func (c applyCmd) Run(a *app) error {
	return a.close(c.ID, closeArgs{Changes: "apply", Paths: c.Paths, Force: c.Force})
}

type branchCmd struct {
	takeArgs
	Name string `aliases:"branch" help:"The branch's name; by default dsh/ and the task's title."`
}

func (c branchCmd) Run(a *app) error {
	return a.close(c.ID, closeArgs{Changes: "branch", Branch: c.Name, Paths: c.Paths, Force: c.Force})
}

type discardCmd struct{ taskArg }

func (c discardCmd) Run(a *app) error { return a.close(c.ID, closeArgs{Changes: "discard"}) }

type closeArgs struct {
	SessionID string   `json:"session_id"`
	Changes   string   `json:"changes,omitempty"`
	Branch    string   `json:"branch,omitempty"`
	Paths     []string `json:"paths,omitempty"`
	Force     bool     `json:"force,omitempty"`
}

func (a *app) close(id string, args closeArgs) error {
	task, err := a.tasks.Find(id)
	if err != nil {
		return err
	}
	args.SessionID, args.Paths = task.Session, pathsInTask(task, args.Paths)
	if !task.Tree.Isolated {
		if args.Changes != "apply" || args.Paths != nil {
			return fmt.Errorf("the task has no private copy: its changes are already in %s. "+
				"`dshbridge undo %s` takes them out, and `dshbridge apply %[2]s` leaves them and closes it", task.Tree.Workdir, shortID(task.Session))
		}
		args.Changes = ""
	}
	if err = closeTask(a.ctx, newShell(a, nil), stdout, args); err == nil && !task.Tree.Isolated {
		fmt.Fprintln(stdout, "Its changes were made in place, and stay in", task.Tree.Workdir) // for a fork, its parent's copy
	}
	return err
}

func closeTask(ctx context.Context, tools shell, out io.Writer, args closeArgs) error {
	result, id := tools.call(ctx, "dsh_close_session", args), shortID(args.SessionID)
	switch {
	case result.Code == "conflict" && args.Changes == "apply":
		return fmt.Errorf("%s\nTo have the agent merge your edits:\n  dshbridge run --session %s --refresh \"Resolve the conflicts.\"", result.Error, id)
	case !result.OK:
		return result.failure(args.SessionID)
	case result.Branch != "":
		fmt.Fprintln(out, "Made the branch", result.Branch+".")
	case result.Applied != nil:
		printFiles(out, "Applied", result.Applied.Files)
	case args.Changes == "discard":
		fmt.Fprintln(out, "Discarded.")
	default:
		fmt.Fprintln(out, "Closed.")
	}
	if result.WasRunning {
		fmt.Fprintln(out, "Its turn was still running, and has been stopped.")
	}
	if len(result.LeftOut) > 0 {
		fmt.Fprintln(out, "Left out:", oneLine(strings.Join(result.LeftOut, ", ")))
	}
	for _, work := range result.Background {
		fmt.Fprintln(out, "Still running in DSH:", fitLine(work.Kind+" "+work.ID+" "+work.Label, 200))
	}
	if result.Warning != "" {
		fmt.Fprintln(stderr, "Warning:", result.Warning)
	}
	return nil
}

type undoCmd struct{ taskArg }

func (c undoCmd) Run(a *app) error {
	task, err := a.tasks.Find(c.ID)
	if err != nil {
		return err
	}
	result := newShell(a, nil).call(a.ctx, "dsh_undo_task", toolArgs{SessionID: task.Session})
	if !result.OK {
		return result.failure(task.Session)
	}
	if len(result.Files) > 0 || !task.Tree.Isolated {
		printFiles(stdout, "Changed back", result.Files)
	}
	if task.Tree.Isolated {
		fmt.Fprintln(stdout, "The task's copy is at", task.Tree.Workdir)
	}
	if result.Warning != "" {
		fmt.Fprintln(stderr, "Warning:", result.Warning)
	}
	return nil
}

func printFiles(out io.Writer, done string, files []worktree.File) {
	fmt.Fprintf(out, "%s %s.\n", done, count(len(files), "file"))
	for _, file := range files {
		fmt.Fprintf(out, "  %-8s %s\n", file.Status, oneLine(file.Path))
	}
}

type pruneCmd struct{}

func (pruneCmd) Run(a *app) error {
	freed, err := a.tasks.Prune(a.ctx, "")
	fmt.Fprintf(stdout, "Freed %s.\n", formatSize(freed.Bytes))
	return err
}
