package worktree

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
	"dshbridge/tools/journal"
)

// counted lists what a set changes, with counts of lines.
func (t *Tree) counted(ctx context.Context, set *journal.Set) ([]File, error) {
	files := []File{}
	if len(set.Edits) == 0 {
		return files, nil
	}
	c, err := t.compareAt(t.Root)
	if err != nil {
		return nil, err
	}
	defer c.close()
	g, err := c.emptyGitDir("counted", false)
	if err != nil {
		return nil, err
	}
	if err := commitBothSides(ctx, g, set); err != nil {
		return nil, err
	}
	out, err := g.Run(ctx, "diff-tree", "-z", "--numstat", "--no-renames", "HEAD^", "HEAD")
	counts := parseNumstat(git.Fields(out))
	for n, e := range set.Edits {
		count := counts[strconv.Itoa(n)]
		files = append(files, File{
			Path:    string(e.Path),
			Status:  status(e.Before.Exists, e.After.Exists),
			Added:   count.Added,
			Removed: count.Removed,
			Binary:  count.Binary || isBig(e),
		})
	}
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return files, err
}

// isBig reports whether git would call an edited file binary by its size alone.
func isBig(e journal.Edit) bool { return max(e.Before.Size, e.After.Size) > git.BigFileThreshold }

// commitBothSides makes a commit of the files before a set, and one after it. Each is named by its edit's number.
func commitBothSides(ctx context.Context, g git.Repo, set *journal.Set) error {
	importer, err := g.ImportTo(ctx, "HEAD", "", "dshbridge <> 0 +0000")
	if err != nil {
		return err
	}
	commit := func(side func(journal.Edit) journal.Stored) error {
		importer.Commit("", "")
		for n, e := range set.Edits {
			content, err := set.Load(side(e))
			if err != nil {
				return err
			}
			if isBig(e) {
				content.Data = disk.Data{}
			}
			if err := importer.SetData(strconv.Itoa(n), git.ModeFile, content.Data); err != nil {
				return err
			}
		}
		return nil
	}
	err = commit(func(e journal.Edit) journal.Stored { return e.Before })
	if err == nil {
		err = commit(func(e journal.Edit) journal.Stored { return e.After })
	}
	_, err = importer.Finish(err)
	return err
}
