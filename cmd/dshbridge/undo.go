package main

import "fmt"

type undoCmd struct{ taskArg }

func (c undoCmd) Run(a *app) error {
	undone, err := a.tasks.Undo(a.ctx, c.ID)
	warn(undone.Warning)
	if err != nil {
		return explain(err, c.ID)
	}
	switch {
	case undone.Redone:
		printFiles(stdout, "Put the task's changes back into", undone.Files)
	case len(undone.Files) > 0, undone.KeptAt == "":
		printFiles(stdout, "Changed back", undone.Files)
	}
	if undone.Branch != "" {
		fmt.Fprintln(stdout, "The branch", undone.Branch, "stays.")
	}
	switch {
	case undone.KeptAt != "":
		fmt.Fprintln(stdout, "The task's copy is at", undone.KeptAt)
	case !undone.Redone && len(undone.Files) > 0:
		fmt.Fprintln(stdout, "A second undo puts the changes back.")
	}
	if undone.Earlier > 0 {
		fmt.Fprintf(stdout, "The work of %s is still out. Each two further undos bring back the next.\n", count(undone.Earlier, "earlier undo"))
	}
	return nil
}

type pruneCmd struct{}

func (pruneCmd) Run(a *app) error {
	top := checkoutTop()
	pruned, err := a.tasks.Prune(a.ctx, top)
	scope := "this checkout"
	if top == "" {
		scope = "all projects"
	}
	fmt.Fprintf(stdout, "Freed %s: %s and the build caches of %s.\n", formatSize(pruned.Bytes), count(pruned.Tasks, "closed task"), scope)
	return explain(err, "")
}
