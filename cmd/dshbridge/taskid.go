package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"dshbridge/tools/oldstore"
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

var errNoTask = errors.New("`dshbridge tasks --all` lists the tasks; a closed one goes after --keep-days, or with `dshbridge prune`")

// findTask finds a task, open or closed, by the start of its id.
func findTask(store *oldstore.Store, written string) (*oldstore.Task, error) {
	start := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(written)), sessionPrefix)
	if start == "" {
		return nil, errors.New("the task's id is empty. `dshbridge tasks` lists the ids")
	}
	tasks, unreadable := store.List()
	var found *oldstore.Task
	var ids []string
	for _, task := range tasks {
		if id := strings.TrimPrefix(task.Session, sessionPrefix); strings.HasPrefix(id, start) {
			found, ids = task, append(ids, id)
		}
	}
	switch len(ids) {
	case 0:
		return nil, errors.Join(fmt.Errorf("no task's id starts with %q. %w", written, errNoTask), unreadable)
	case 1:
		return found, nil
	}
	return nil, fmt.Errorf("%q starts the ids of %d tasks. Give more of one:\n  %s", written, len(ids), strings.Join(ids, "\n  "))
}

// sessionID is findTask for a command that takes any session. One that is no task is left to DSH to know.
func (a *app) sessionID(written string) (string, error) {
	task, err := findTask(a.tasks, written)
	switch {
	case err == nil:
		return task.Session, nil
	case errors.Is(err, errNoTask):
		return written, nil
	}
	return "", err
}

// pathsInTask makes paths relative to a task's folder. From within that folder they count from the
// current one, as git's do.
func pathsInTask(task *oldstore.Task, written []string) []string {
	source, _ := filepath.EvalSymlinks(task.Source)
	here, _ := os.Getwd()
	here, _ = filepath.EvalSymlinks(here)
	var paths []string
	for _, path := range written {
		if rel, err := filepath.Rel(cmp.Or(source, task.Source), filepath.Join(here, path)); err == nil && filepath.IsLocal(rel) && !filepath.IsAbs(path) {
			path = rel
		}
		paths = append(paths, filepath.ToSlash(path))
	}
	return paths
}
