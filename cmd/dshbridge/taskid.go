package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"dshbridge/tools/store"
	"dshbridge/tools/supervise"
)

type taskArg struct {
	ID string `arg:"" name:"id" help:"The task's id as dshbridge tasks shows it, or any unique start of it."`
}

type taskArgs struct {
	IDs []string `arg:"" name:"id" sep:"none" help:"The tasks' ids as dshbridge tasks shows them, or any unique start of each."`
}

// stopEach goes on after a failure. The tasks in the queue come first, or each would start as another ends.
func (t taskArgs) stopEach(a *app, stop func(id string) error) (failure error) {
	var queued, started []string
	for _, id := range t.IDs {
		if r, _ := a.tasks.Find(id); r != nil && !r.Started {
			queued = append(queued, id)
		} else {
			started = append(started, id)
		}
	}
	for _, id := range append(queued, started...) {
		if err := a.ctx.Err(); err != nil {
			return err
		}
		if err := stop(id); err != nil {
			fmt.Fprintf(stderr, "dshbridge: %s: %v\n", id, explain(err, id))
			failure = errReported
		}
	}
	return failure
}

func shortID(session string) string { return supervise.ShortID(session) }

// label names a task in one line.
func label(r *store.Record) string { return shortID(r.Session) + "  " + fitLine(r.Title, 60) }

// sessionID is for a command that takes any session. One that is no task is left to DSH to know.
func (a *app) sessionID(written string) (string, error) {
	err := a.tasks.ResolveAll([]*string{&written})
	return written, err
}

// pathsInTask makes paths relative to a task's folder. From within that folder they count from the
// current one, as git's do.
func pathsInTask(task *store.Record, written []string) []string {
	source, _ := filepath.EvalSymlinks(task.Tree.Source)
	here, _ := os.Getwd()
	here, _ = filepath.EvalSymlinks(here)
	var paths []string
	for _, path := range written {
		if rel, err := filepath.Rel(cmp.Or(source, task.Tree.Source), filepath.Join(here, path)); err == nil && filepath.IsLocal(rel) && !filepath.IsAbs(path) {
			path = rel
		}
		paths = append(paths, filepath.ToSlash(path))
	}
	return paths
}
