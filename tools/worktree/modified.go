package worktree

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
)

// A lister lists the files of an index that may differ in the working tree.
type lister func(context.Context, git.Repo) ([]git.Change, error)

func listModified(ctx context.Context, g git.Repo) ([]git.Change, error) {
	out, err := g.Run(ctx, g.Pathspec("diff-files", "-z", "--raw", "--no-renames", "--ignore-submodules=dirty")...)
	changes, _ := git.ParseRaw(git.Fields(out))
	return changes, err
}

// listAndSettle is listModified, and rewrites the index once its files are old enough. Until then git
// must read each file that is as young as the index, which in a copy is most.
func (c *comparison) listAndSettle(ctx context.Context, g git.Repo) ([]git.Change, error) {
	if !c.isDueToSettle() {
		return listModified(ctx, g)
	}
	lock := flock.New(c.task.path(startLockFile))
	if locked, _ := lock.TryLock(); !locked {
		return listModified(ctx, g)
	}
	defer func() { _ = lock.Unlock() }()
	settled := g
	settled.Index = filepath.Join(c.scratch, "settled")
	if disk.CopyFile(g.Index, settled.Index) != nil {
		return listModified(ctx, g)
	}
	out, err := settled.Command(ctx, "update-index", "--refresh", "--force-write-index").Output()
	exit, _ := errors.AsType[*exec.ExitError](err)
	if err != nil && (exit == nil || exit.ExitCode() != 1) { // 1 means that some file differs
		return listModified(ctx, g)
	}
	defer func() { _ = os.Rename(settled.Index, g.Index) }() // a failure only costs time
	return listReported(ctx, settled, string(out))
}

func (c *comparison) isDueToSettle() bool {
	due := c.from.Time.Truncate(time.Second).Add(time.Second)
	info, err := os.Stat(c.git.Index)
	return err == nil && info.ModTime().Before(due) && !time.Now().Before(due)
}

// listReported spares a second pass over all files, by looking only at those that a refresh has named.
func listReported(ctx context.Context, g git.Repo, report string) ([]git.Change, error) {
	if report == "" {
		return nil, nil
	}
	reported := g
	for line := range strings.Lines(report) {
		path := strings.TrimSuffix(line, ": needs update\n")
		if len(report) > maxPathspecBytes || !within(path, g.Only) {
			return listModified(ctx, g)
		}
		reported.Folders = append(reported.Folders, path)
	}
	changes, err := listModified(ctx, reported)
	if err != nil || len(changes) != len(reported.Folders) { // a name may hold a line break
		return listModified(ctx, g)
	}
	return changes, nil
}
