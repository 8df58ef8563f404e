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
	var deleted []string
	for _, e := range entries {
		switch info, obstacle, err := disk.Look(root, e.Path); {
		case err != nil:
			return err
		case info == nil && obstacle == "": // which needs no command of its own
			deleted = append(deleted, e.Path)
		case !disk.Storable(info):
			gone = append(gone, git.Entry{Path: e.Path})
		case from.StandIns.isUntouched(root, e):
		case e.Regular() && info.Mode().IsRegular() && from.isLFS(e.Path) && pointsTo(ctx, g, e, root):
		default:
			there = append(there, e)
		}
	}
	if err := g.Set(ctx, gone); err != nil {
		return err
	}
	return g.Add(ctx, there, deleted)
}
