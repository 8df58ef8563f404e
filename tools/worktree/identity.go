package worktree

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
)

// An identity is what a repository is known by later.
type identity struct {
	Commit  string `json:"commit,omitempty"`  // its HEAD, or a copy's base
	Created string `json:"created,omitempty"` // see repository.created
}

// created tells repositories at one path apart: git writes this file when it makes one, and never again.
func (r *repository) created() string {
	info, err := os.Stat(filepath.Join(r.common, "description"))
	if err != nil {
		return "unknown"
	}
	return fmt.Sprint(info.ModTime().UnixNano())
}

// identityNow is zero where the folder is no checkout.
func (c *comparison) identityNow(ctx context.Context) identity {
	r := repositoryAt(c.task.Root)
	if r == nil {
		return identity{}
	}
	g, err := c.withRefsOf(r, "identity")
	if err != nil {
		return identity{}
	}
	commit, _ := g.Run(ctx, "rev-parse", "-q", "--verify", "HEAD") // not head, as the store may lack the commit
	return identity{strings.TrimSpace(commit), r.created()}
}

// isOtherRepository lets a new clone of the same history pass.
func (t *Tree) isOtherRepository(ctx context.Context, known identity) bool {
	r := repositoryAt(t.Root)
	if known.Created == "" || r == nil {
		return false
	}
	isSame := r.created() == known.Created && (known.Created != "unknown" || known.Commit == "")
	return !isSame && !t.hasCommit(ctx, r, known.Commit)
}

func (c *comparison) refuseOtherRepository(ctx context.Context) error {
	if !c.task.isOtherRepository(ctx, c.from.identity) {
		return nil
	}
	return fmt.Errorf("%s is now another repository than the one that the task began in. Put that one back, or take what you want from the diff and discard the task", c.task.Root)
}

// refuseUndoElsewhere goes by the end of the last turn for a task without a copy, whose agent may
// itself have made the repository anew.
func (t *Tree) refuseUndoElsewhere(ctx context.Context) error {
	var from start
	if !t.Isolated {
		log, err := t.turnLog(ctx)
		if err != nil {
			return err
		}
		from.identity = log.identity
	} else if err := readJSON(t.path(startFile), &from); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, ReadWithin)
	defer cancel()
	if !t.isOtherRepository(ctx, from.identity) {
		return nil
	}
	return cmp.Or(ctx.Err(), fmt.Errorf("%s is now another repository than the one that the task changed. Put that one back first", t.Root))
}

func (t *Tree) hasCommit(ctx context.Context, r *repository, commit string) bool {
	g := t.git(t.Root).Writer()
	g.Objects = filepath.Join(r.common, "objects")
	_, err := g.Run(ctx, "cat-file", "-e", commit+"^{commit}")
	return commit != "" && err == nil
}

// currentBranch names the checkout's branch, or nothing if that is unknown.
func (c *comparison) currentBranch(ctx context.Context) string {
	r := repositoryAt(c.task.Root)
	if r == nil {
		return ""
	}
	if !r.isReftable() {
		return branchOf(ctx, git.Repo{Dir: r.dir}, r)
	}
	g, err := c.withRefsOf(r, "branch")
	if err != nil {
		return ""
	}
	return branchOf(ctx, g, r)
}

// branchOf names what HEAD is on, in a git directory that stores its refs as r does.
func branchOf(ctx context.Context, g git.Repo, r *repository) string {
	head := strings.TrimPrefix(disk.ReadSmall(filepath.Join(g.Dir, "HEAD")), "ref: ")
	if r.isReftable() {
		head, _ = g.Run(ctx, "symbolic-ref", "-q", "HEAD")
	}
	if name, ok := strings.CutPrefix(strings.TrimSpace(head), "refs/heads/"); ok {
		return "branch " + name
	}
	return "a detached HEAD"
}
