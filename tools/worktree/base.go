package worktree

import (
	"context"
	"fmt"
	"os"
	"strings"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
)

// readBase replaces the user's index with the files of the commit that a copy is to start from.
func (s *snapshot) readBase(ctx context.Context) error {
	if s.task.options.Base == "" {
		return nil
	}
	if err := s.resolveBase(ctx); err != nil {
		return err
	}
	if err := os.Remove(s.git.Index); err != nil && !os.IsNotExist(err) {
		return err
	}
	if _, err := s.git.Run(ctx, "read-tree", s.baseCommit); err != nil {
		return err
	}
	s.Nested, s.LFS, s.omitted, s.sparse = nil, nil, nil, nil
	return s.cleanIndex(ctx)
}

// resolveBase finds the commit and the branch that CopyOptions.Base names.
func (s *snapshot) resolveBase(ctx context.Context) error {
	base := s.task.options.Base
	// The user's refs are read in a directory of the store's, so that none of the checkout's settings apply.
	g := s.git
	g.Dir = s.task.path("refs")
	defer os.RemoveAll(g.Dir)
	files := s.repo.skeleton(s.git.Dir)
	files["config"] += s.repo.carried("extensions.refstorage") + privateConfig
	if err := disk.WriteFiles(g.Dir, files); err != nil {
		return err
	}
	if err := s.repo.copyRefs(g.Dir); err != nil {
		return err
	}
	resolve := func(options ...string) string {
		out, _ := g.Run(ctx, append([]string{"rev-parse", "-q", "--verify"}, options...)...)
		return strings.TrimSpace(out)
	}
	if s.baseCommit = resolve("--end-of-options", base+"^{commit}"); s.baseCommit == "" || strings.HasPrefix(base, "^") {
		if remote := "origin/" + base; resolve("--end-of-options", remote+"^{commit}") != "" {
			return fmt.Errorf("base %q is no local branch; give %s", base, remote)
		}
		return fmt.Errorf("base %q is no branch, tag or commit of this repository; check the name, or fetch it first", base)
	}
	if name := resolve("--symbolic-full-name", "--end-of-options", base); within(name, "refs/heads") {
		s.baseBranch, s.Branch = name, refNames.Replace(name)
	} else if _, err := g.Run(ctx, "merge-base", "--is-ancestor", s.baseCommit, "HEAD"); err == nil {
		s.Branch = branchOf(ctx, g, s.repo) // an earlier commit of the user's branch
	} else {
		s.Branch = base
	}
	return nil
}

// headToBase puts the new repository of a copy on its base.
func (s *snapshot) headToBase(ctx context.Context, g git.Repo) (err error) {
	if s.baseBranch != "" {
		_, err = g.Run(ctx, "symbolic-ref", "HEAD", s.baseBranch)
	} else if s.baseCommit != "" {
		_, err = g.Run(ctx, "update-ref", "--no-deref", "HEAD", s.baseCommit)
	}
	return err
}
