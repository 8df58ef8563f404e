package main

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"dshbridge/tools/store"
)

const (
	sessionPrefix = "session-"
	shortIDLength = 8
)

type taskArg struct {
	ID string `arg:"" name:"id" help:"The task's id as dshbridge tasks shows it, or any unique start of it."`
}

func shortID(session string) string {
	id := strings.TrimPrefix(session, sessionPrefix)
	return id[:min(len(id), shortIDLength)]
}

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
