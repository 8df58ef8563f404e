package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
)

// maxPathspecBytes is as much as one command line is given, well within what Windows allows.
const maxPathspecBytes = 4000

// A listing is what a working tree holds beside the index's files.
type listing struct {
	untracked []string       // as ls-files prints them
	ignored   []disk.RawPath // as excluded returns them, sorted
}

// listOthers lists the new and the ignored files with one walk of the tree, which is most of a look's
// time. Only new folders are walked again. Deleted waits for the index's paths that are gone, since
// git does not list a folder that has taken a file's name.
func listOthers(ctx context.Context, g git.Repo, deleted func() []string) (l listing, err error) {
	out, err := g.Run(ctx, g.Pathspec("ls-files", "-z", "--others", "--directory")...)
	if err != nil {
		return l, err
	}
	tops := git.Fields(out)
	for _, path := range deleted() {
		if info, err := os.Lstat(filepath.Join(g.Tree, path)); err == nil && info.IsDir() {
			tops = append(tops, path+"/")
		}
	}
	slices.Sort(tops)
	isIgnored, err := g.CheckIgnore(ctx, tops)
	var folders []string
	for _, path := range tops {
		switch {
		case isIgnored[strings.TrimSuffix(path, "/")]:
			l.ignored = append(l.ignored, disk.RawPath(path))
		case !strings.HasSuffix(path, "/"):
			l.untracked = append(l.untracked, path)
		case within(path, g.Only):
			folders = append(folders, path)
		default: // a folder above the task's
			folders = append(folders, g.Only)
		}
	}
	if err != nil || len(folders) == 0 {
		return l, err
	}
	if len(strings.Join(folders, " :(literal)")) > maxPathspecBytes {
		l = listing{}
	} else {
		g.Folders = folders
	}
	var group errgroup.Group
	group.Go(func() error {
		ignored, err := listExcluded(ctx, g, "--exclude-standard")
		l.ignored = append(l.ignored, ignored...)
		return err
	})
	untracked, err := g.Untracked(ctx)
	l.untracked = append(l.untracked, untracked...)
	err = errors.Join(err, group.Wait())
	slices.Sort(l.ignored)
	return l, err
}
