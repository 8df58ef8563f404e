package worktree

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// ignoredLinks picks the candidates that are, or were, links in the place of an ignored folder. A rule such
// as node_modules/ matches no link, but whoever wrote it means this one too.
func (c *comparison) ignoredLinks(ctx context.Context, candidates []entry) []string {
	// Git refuses to take a link for a folder, so it is asked in a tree of the rules alone.
	g := c.git
	g.tree = filepath.Join(c.scratch, "rules")
	var links []string
	files := map[string]string{}
	for _, e := range candidates {
		if !c.isFolderLink(ctx, e) {
			continue
		}
		links, files[e.path+"/"] = append(links, e.path), ""
		for dir := e.path; dir != "."; {
			dir = path.Dir(dir)
			files[dir+"/.gitignore"] = readSmall(filepath.Join(c.git.tree, dir, ".gitignore"))
		}
	}
	if len(links) == 0 || writeFiles(g.tree, files) != nil {
		return nil
	}
	ignored, _ := g.checkIgnore(ctx, links) // without an answer they are changes
	return slices.Sorted(maps.Keys(ignored))
}

// isFolderLink reports whether a candidate is, or was, an uncommitted link that may stand for a folder.
func (c *comparison) isFolderLink(ctx context.Context, e entry) bool {
	if e.regular() {
		return false
	}
	name := filepath.Join(c.git.tree, e.path)
	if !e.present() {
		if info, err := os.Lstat(name); err != nil || info.Mode().Type() != fs.ModeSymlink {
			return false
		}
	} else if c.from.Commit == "" { // so it is unknown whether the link is committed
		return isFolderIn(c.git.tree, e.path)
	} else if _, err := c.git.run(ctx, "cat-file", "-e", c.from.Commit+":"+e.path); err == nil {
		return false
	}
	// Where the user's link leads tells what it stood for, once the task has deleted it.
	target, err := os.Stat(name)
	if err != nil {
		target, err = os.Stat(filepath.Join(c.task.root, e.path))
	}
	return err != nil || target.IsDir()
}
