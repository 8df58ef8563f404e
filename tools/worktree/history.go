package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
)

// A history is what the agent has committed in a copy. The zero history has no commit.
type history struct {
	git      git.Repo // reads the commits
	commits  []string // the agent's own that lead to HEAD, the oldest first
	earlier  int      // how many of them came before the last refresh
	unmerged []string // the branches and the stash with work that HEAD lacks
	detached []string // tags and left commits with such work
	forkedAt string   // see forkPoint
}

// emptyGitDir makes a git directory in the scratch folder, with the bridge's configuration.
func (c *comparison) emptyGitDir(name string, reftable bool) (git.Repo, error) {
	g := c.git
	g.Dir, g.Index = filepath.Join(c.scratch, name), filepath.Join(c.scratch, name, "index")
	files := map[string]string{"HEAD": "ref: refs/heads/main\n", "refs/": "", "config": disk.ReadSmall(c.task.path(gitDir, "config"))}
	if reftable {
		files["config"] += "[extensions]\n\trefstorage = reftable\n"
	}
	return g, disk.WriteFiles(g.Dir, files)
}

// withRefsOf makes a git directory that has a repository's refs, and none of its configuration.
func (c *comparison) withRefsOf(r *repository, name string) (git.Repo, error) {
	g, err := c.emptyGitDir(name, r.isReftable())
	return g, errors.Join(err, r.copyRefs(g.Dir))
}

// openCopyRepository reads the copy's repository as data. It may be anything by now, so it can fail.
func (c *comparison) openCopyRepository(ctx context.Context, r *repository) (git.Repo, error) {
	g, err := c.withRefsOf(r, "copy")
	if err != nil {
		return g, err
	}
	_ = disk.WriteFiles(g.Dir, map[string]string{"logs/HEAD": disk.ReadSmall(filepath.Join(r.dir, "logs", "HEAD"))})
	_ = disk.CopyIfPresent(filepath.Join(r.common, "refs", "stash"), filepath.Join(g.Dir, "refs", "stash"))
	objects := filepath.Join(g.Dir, "borrowed")
	g.Alternates = append(slices.Clone(g.Alternates), objects)
	return g, git.Borrow(ctx, []string{filepath.Join(r.common, "objects")}, objects, git.LinkOrCopy)
}

func (c *comparison) copyRepository() *repository {
	if !c.task.Isolated {
		return nil
	}
	return repositoryAt(c.git.Tree)
}

func (c *comparison) history(ctx context.Context) (h history, err error) {
	r := c.copyRepository()
	if r == nil || !r.hasObjects() && (c.from.Head == "" || r.isAt(c.from.head())) {
		return h, nil
	}
	if h.git, err = c.openCopyRepository(ctx, r); err != nil {
		return history{}, ctx.Err()
	}
	h.forkedAt = h.forkPoint(ctx, c.from)
	args := []string{"rev-list", "--first-parent", "--reverse", "--max-count=10000", "HEAD"}
	if c.from.Commit != "" {
		args = append(args, "^"+c.from.Commit)
	}
	line, _ := h.git.Run(ctx, append(args, "--")...)
	tips := h.tips(ctx)
	ids := strings.Fields(line)
	for _, id := range tips {
		ids = append(ids, id)
	}
	isNew, err := missingObjects(ctx, c.git, ids) // the store has all that the user or the bridge made
	if err != nil {
		return history{}, err
	}
	for id := range strings.FieldsSeq(line) {
		if isNew[id] {
			h.commits = append(h.commits, id)
		} else if id == c.from.RefreshCommit {
			h.earlier = len(h.commits)
		}
	}
	for name, id := range tips {
		if !isNew[id] || slices.Contains(h.commits, id) {
			continue
		}
		if _, err := h.git.Run(ctx, "merge-base", "--is-ancestor", "--", id, "HEAD"); err == nil {
			continue
		}
		if within(name, "refs/heads") || name == "refs/stash" {
			h.unmerged = append(h.unmerged, refNames.Replace(name))
		} else {
			h.detached = append(h.detached, refNames.Replace(name))
		}
	}
	slices.Sort(h.unmerged)
	slices.Sort(h.detached)
	return h, ctx.Err()
}

var (
	refNames     = strings.NewReplacer("refs/heads/", "branch ", "refs/stash", "the stash", "refs/tags/", "tag ")
	leftDetached = regexp.MustCompile(`(?m)^checkout: moving from ([0-9a-f]{40,64}) to `)
)

// tips maps the refs, and the commits that a detached HEAD has left, to their objects.
func (h *history) tips(ctx context.Context) map[string]string {
	tips := map[string]string{}
	refs, _ := h.git.Run(ctx, "for-each-ref", "--format=%(objectname) %(refname)")
	for line := range strings.Lines(refs) {
		id, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		tips[name] = id
	}
	moves, _ := h.git.Run(ctx, "log", "--walk-reflogs", "--format=%gs", "HEAD", "--")
	for _, left := range leftDetached.FindAllStringSubmatch(moves, -1) {
		if !strings.Contains(refs, left[1]) {
			tips["commit "+left[1][:10]] = left[1]
		}
	}
	return tips
}

// missingObjects picks the objects that g does not have.
func missingObjects(ctx context.Context, g git.Repo, ids []string) (map[string]bool, error) {
	cmd := g.Command(ctx, "cat-file", "--batch-check")
	cmd.Stdin = strings.NewReader(strings.Join(ids, "\n"))
	out, err := git.Output(ctx, cmd)
	missing := map[string]bool{}
	for line := range strings.Lines(out) {
		if id, is := strings.CutSuffix(line, " missing\n"); is {
			missing[id] = true
		}
	}
	return missing, err
}

// hasObjects reports whether the repository stores any object itself, which a new copy does not.
func (r *repository) hasObjects() bool {
	dir := filepath.Join(r.common, "objects")
	folders, _ := os.ReadDir(dir)
	packs, _ := os.ReadDir(filepath.Join(dir, "pack"))
	return len(packs) > 0 || slices.ContainsFunc(folders, func(folder os.DirEntry) bool { return len(folder.Name()) == 2 })
}

// refuseUnmerged fails if the agent has put work aside, which it likely means to be part of the task's.
func (h *history) refuseUnmerged() error {
	if len(h.unmerged) == 0 {
		return nil
	}
	return fmt.Errorf("the task left work in %s of its copy, which its files do not show. Have the agent bring it into the files "+
		"(git merge, git stash pop) or drop it (git branch -D, git stash drop); or close with keep or discard",
		strings.Join(h.unmerged[:min(len(h.unmerged), 5)], ", "))
}
