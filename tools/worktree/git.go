package worktree

import (
	"dshbridge/tools/git"
)

func (t *Tree) git(tree string) git.Repo {
	g := git.Repo{
		Dir: t.path(gitDir), Tree: tree, Index: t.path(gitDir, "index"),
		Objects: t.path(gitDir, "objects"), Alternates: []string{t.path(gitDir, "borrowed")},
	}
	if !t.Isolated { // all of a private copy is watched, so that no work in it goes unseen
		g.Only = t.Prefix
	}
	return g
}
