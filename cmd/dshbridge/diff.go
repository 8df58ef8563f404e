package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"dshbridge/tools/store"
)

type diffCmd struct {
	taskArg
	Paths []string `arg:"" optional:"" sep:"none" help:"Only these files or folders."`
}

func (c diffCmd) Run(a *app) error {
	task, err := a.tasks.Find(c.ID)
	if err != nil {
		return err
	}
	if !task.Tree.Tracked {
		return fmt.Errorf("the task's changes are not tracked: %s. Look at the files in %s", task.Tree.Reason, task.Tree.Workdir)
	}
	patch, err := patchOf(a.ctx, task, pathsInTask(task, c.Paths))
	if err != nil {
		return err
	}
	if patch == "" {
		fmt.Fprintln(stderr, "No changes.")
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
func patchOf(ctx context.Context, task *store.Record, paths []string) (string, error) {
	if paths == nil {
		patch, err := task.Tree.Patch(ctx, "")
		if patch == "" && err == nil {
			_, err = task.Tree.Changes(ctx, "") // which tells of work in a stash or on another branch
		}
		return patch, err
	}
	const fileStart = "\ndiff --git "
	var files []string
	for _, path := range paths {
		patch, err := task.Tree.Patch(ctx, path)
		if err != nil {
			return "", err
		}
		for _, file := range strings.Split("\n"+strings.TrimSuffix(patch, "\n"), fileStart)[1:] {
			if file = fileStart[1:] + file + "\n"; !slices.Contains(files, file) {
				files = append(files, file)
			}
		}
	}
	return strings.Join(files, ""), nil
}

// colourOf gives git's own colours.
func colourOf(line string, inHunk bool) string {
	const bold, red, green, cyan = "1", "31", "32", "36"
	if !inHunk {
		return bold
	}
	return map[byte]string{'-': red, '+': green, '@': cyan}[line[0]]
}
