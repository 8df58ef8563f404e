package worktree

import (
	"context"
	"os"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
)

// capture brings the given entries of the index up to date with the working tree.
func capture(ctx context.Context, g git.Repo, entries []git.Entry, from *start) error {
	root, err := os.OpenRoot(g.Tree)
	if err != nil {
		return err
	}
	defer root.Close()
	var gone, there []git.Entry
	var deleted, paths []string
	for _, e := range entries {
		switch info, obstacle, err := disk.Look(root, e.Path); {
		case err != nil:
			return err
		case info == nil && obstacle == "": // which needs no command of its own
			deleted = append(deleted, e.Path)
		case !disk.Storable(info):
			gone = append(gone, git.Entry{Path: e.Path})
		case e.Regular() && info.Mode().IsRegular() && from.isLFS(e.Path) && pointsTo(ctx, g, e, root):
		default:
			there, paths = append(there, e), append(paths, e.Path)
		}
	}
	// Git converts line ends only if the old blob had no CRLF, so the writer must see it.
	if err := g.Keep(ctx, there); err != nil {
		return err
	}
	if err := g.Set(ctx, gone); err != nil {
		return err
	}
	_, err = g.Writer().Feed(ctx, append(deleted, paths...), "update-index", "-z", "--add", "--remove", "--replace", "--stdin")
	return err
}
