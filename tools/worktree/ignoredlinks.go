package worktree

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
)

// ignoredLinks picks the candidates that are, or were, links in the place of an ignored folder. A rule such
// as node_modules/ matches no link, but whoever wrote it means this one too.
func (c *comparison) ignoredLinks(ctx context.Context, candidates []git.Entry) []string {
	// Git refuses to take a link for a folder, so it is asked in a tree of the rules alone.
	g := c.git
	g.Tree = filepath.Join(c.scratch, "rules")
	var links []string
	files := map[string]string{}
	for _, e := range candidates {
		if !c.isFolderLink(ctx, e) {
			continue
		}
		links, files[e.Path+"/"] = append(links, e.Path), ""
		for dir := e.Path; dir != "."; {
			dir = path.Dir(dir)
			files[dir+"/.gitignore"] = disk.ReadSmall(filepath.Join(c.git.Tree, dir, ".gitignore"))
		}
	}
	if len(links) == 0 || disk.WriteFiles(g.Tree, files) != nil {
		return nil
	}
	ignored, _ := g.CheckIgnore(ctx, links) // without an answer they are changes
	return slices.Sorted(maps.Keys(ignored))
}

// isFolderLink reports whether a candidate is, or was, an uncommitted link that may stand for a folder.
func (c *comparison) isFolderLink(ctx context.Context, e git.Entry) bool {
	if e.Regular() {
		return false
	}
	name := filepath.Join(c.git.Tree, e.Path)
	if !e.Present() {
		if info, err := os.Lstat(name); err != nil || info.Mode().Type() != fs.ModeSymlink {
			return false
		}
	} else if c.from.Commit == "" { // so it is unknown whether the link is committed
		return isFolderIn(c.git.Tree, e.Path)
	} else if _, err := c.git.Run(ctx, "cat-file", "-e", c.from.Commit+":"+e.Path); err == nil {
		return false
	}
	// Where the user's link leads tells what it stood for, once the task has deleted it.
	target, err := os.Stat(name)
	if err != nil {
		target, err = os.Stat(filepath.Join(c.task.Root, e.Path))
	}
	return err != nil || target.IsDir()
}
