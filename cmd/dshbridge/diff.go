package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"dshbridge/tools/store"
	"dshbridge/tools/supervise"
	"dshbridge/tools/worktree"
)

type diffCmd struct {
	taskArg
	Paths []string `arg:"" optional:"" sep:"none" help:"Only these files or folders."`
	Stat  bool     `help:"List the files, with the lines added and removed."`
}

func (c diffCmd) Run(a *app) error { return explain(c.print(a), c.ID) }

func (c diffCmd) print(a *app) error {
	r, err := a.tasks.Find(c.ID)
	if err != nil {
		return err
	}
	if r.Started && !r.Tree.Tracked {
		return fmt.Errorf("the task's changes are not tracked: %s. Look at the files in %s", r.Tree.Reason, r.Tree.Workdir)
	}
	if a.tasks.IsInterrupted(r) {
		defer warn(supervise.InterruptedWarning) // last, where a long patch does not hide it
	}
	paths := pathsInTask(r, c.Paths)
	if paths == nil {
		paths = []string{""}
	}
	if c.Stat {
		return a.printStat(r.Session, paths)
	}
	patch, err := a.patchOf(r.Session, paths)
	if err != nil {
		return err
	}
	if patch == "" {
		return a.printStat(r.Session, paths) // which tells of work in a stash, or in ignored files
	}
	if !showsColour() {
		_, err = io.WriteString(dataOut(), patch)
		return err
	}
	inHunk := false
	for line := range strings.Lines(patch) {
		inHunk = strings.HasPrefix(line, "@@") || inHunk && !strings.HasPrefix(line, "diff ")
		printColoured(colourOf(line, inHunk), strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"))
	}
	return nil
}

// patchOf has each file once, even if several of the paths hold it.
func (a *app) patchOf(session string, paths []string) (string, error) {
	const fileStart = "\ndiff --git "
	var all strings.Builder
	seen := map[string]bool{}
	for _, path := range paths {
		patch, err := a.tasks.Patch(a.ctx, session, path)
		if err != nil || len(paths) == 1 {
			return patch, err
		}
		for _, file := range strings.Split("\n"+strings.TrimSuffix(patch, "\n"), fileStart)[1:] {
			if !seen[file] {
				all.WriteString(fileStart[1:] + file + "\n")
			}
			seen[file] = true
		}
	}
	return all.String(), nil
}

func (a *app) printStat(session string, paths []string) error {
	var files []worktree.File
	var leftOut []string
	for _, path := range paths {
		changes, err := a.tasks.Changes(a.ctx, session, path)
		if err != nil {
			return err
		}
		files = append(files, changes.Files...)
		leftOut = append(leftOut, changes.LeftOut...)
	}
	slices.SortFunc(files, func(a, b worktree.File) int { return strings.Compare(a.Path, b.Path) })
	if len(files) == 0 {
		fmt.Fprintln(stderr, "No changes.")
	} else {
		fmt.Fprint(stdout, statTable(slices.Compact(files)))
	}
	printLeftOut(stderr, leftOut)
	return nil
}

func statTable(files []worktree.File) string {
	var out strings.Builder
	for _, file := range files {
		lines := fmt.Sprintf("+%d -%d", file.Added, file.Removed)
		if file.Binary {
			lines = "binary"
		}
		fmt.Fprintf(&out, "%-8s  %-11s  %s\n", file.Status, lines, oneLine(file.Path))
	}
	totals := store.TotalsOf(files)
	fmt.Fprintf(&out, "%s, +%d -%d\n", count(totals.Files, "file"), totals.Added, totals.Removed)
	return out.String()
}

// colourOf gives git's own colours.
func colourOf(line string, inHunk bool) string {
	const bold, red, green, cyan = "1", "31", "32", "36"
	if !inHunk {
		return bold
	}
	return map[byte]string{'-': red, '+': green, '@': cyan}[line[0]]
}
