package worktree

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// maxPathspecBytes is as much as one command line is given, well within what Windows allows.
const maxPathspecBytes = 4000

// A listing is what a working tree holds beside the index's files.
type listing struct {
	untracked []string  // as ls-files prints them
	ignored   []rawPath // as excluded returns them, sorted
}

// others lists the new and the ignored files with one walk of the tree, which is most of a look's
// time. Only new folders are walked again. Deleted waits for the index's paths that are gone, since
// git does not list a folder that has taken a file's name.
func (g git) others(ctx context.Context, deleted func() []string) (l listing, err error) {
	out, err := g.run(ctx, g.pathspec("ls-files", "-z", "--others", "--directory")...)
	if err != nil {
		return l, err
	}
	tops := fields(out)
	for _, path := range deleted() {
		if info, err := os.Lstat(filepath.Join(g.tree, path)); err == nil && info.IsDir() {
			tops = append(tops, path+"/")
		}
	}
	slices.Sort(tops)
	isIgnored, err := g.checkIgnore(ctx, tops)
	var folders []string
	for _, path := range tops {
		switch {
		case isIgnored[strings.TrimSuffix(path, "/")]:
			l.ignored = append(l.ignored, rawPath(path))
		case !strings.HasSuffix(path, "/"):
			l.untracked = append(l.untracked, path)
		case within(path, g.only):
			folders = append(folders, path)
		default: // a folder above the task's
			folders = append(folders, g.only)
		}
	}
	if err != nil || len(folders) == 0 {
		return l, err
	}
	if len(strings.Join(folders, " :(literal)")) > maxPathspecBytes {
		l = listing{}
	} else {
		g.folders = folders
	}
	var group errgroup.Group
	group.Go(func() error {
		ignored, err := g.excluded(ctx, "--exclude-standard")
		l.ignored = append(l.ignored, ignored...)
		return err
	})
	untracked, err := g.untracked(ctx)
	l.untracked = append(l.untracked, untracked...)
	err = errors.Join(err, group.Wait())
	slices.Sort(l.ignored)
	return l, err
}

func (g git) untracked(ctx context.Context) ([]string, error) {
	out, err := g.run(ctx, g.pathspec("ls-files", "-z", "--others", "--exclude-standard")...)
	return fields(out), err
}

// checkIgnore picks the paths that the rules ignore, and returns them without a folder's slash.
func (g git) checkIgnore(ctx context.Context, paths []string) (map[string]bool, error) {
	asked := make([]string, len(paths))
	for i, path := range paths {
		asked[i] = "./" + strings.TrimSuffix(path, "/") // or a colon in front would be magic
	}
	out, err := g.feed(ctx, asked, "check-ignore", "-z", "--no-index", "--stdin")
	if exit, is := errors.AsType[*exec.ExitError](err); is && exit.ExitCode() == 1 {
		err = nil // there are none
	}
	ignored := map[string]bool{}
	for _, path := range fields(out) {
		ignored[strings.TrimPrefix(path, "./")] = true
	}
	return ignored, err
}
