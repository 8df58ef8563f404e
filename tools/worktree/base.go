package worktree

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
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
		if ctx.Err() == nil && s.repo.isPartialClone() {
			return s.unfetchedError("the folders")
		}
		return err
	}
	if err := s.applySparseCheckout(ctx); err != nil {
		return err
	}
	s.Nested = nil
	s.LFS = nil
	s.omitted = nil
	s.sparse = nil
	if err := s.cleanIndex(ctx); err != nil {
		return err
	}
	return s.refuseUnfetched(ctx)
}

// applySparseCheckout marks the base's files that the user's sparse checkout would leave out.
func (s *snapshot) applySparseCheckout(ctx context.Context) error {
	patterns := disk.ReadSmall(filepath.Join(s.repo.dir, "info", "sparse-checkout"))
	if patterns == "" || !s.repo.enabled("core.sparsecheckout", false) {
		return nil
	}
	// In a git directory and an empty working tree of its own, git changes nothing but the index.
	g := s.git
	g.Tree = s.task.path("sparse")
	g.Dir = filepath.Join(g.Tree, ".git")
	defer os.RemoveAll(g.Tree)
	files := s.repo.skeleton(s.git.Dir)
	files["config"] += privateConfig + s.repo.carried("core.sparsecheckout", "core.sparsecheckoutcone")
	files["info/sparse-checkout"] = patterns
	if err := disk.WriteFiles(g.Dir, files); err != nil {
		return err
	}
	_, err := g.Run(ctx, "sparse-checkout", "reapply")
	return err
}

// refuseUnfetched fails if a partial clone lacks the content of one of the base's files.
func (s *snapshot) refuseUnfetched(ctx context.Context) error {
	if !s.repo.isPartialClone() {
		return nil
	}
	entries, err := s.git.Entries(ctx)
	if err != nil {
		return err
	}
	ids := make([]string, len(entries))
	for i, e := range entries {
		ids[i] = e.ID
	}
	missing, err := missingObjects(ctx, s.git, ids)
	for _, e := range entries {
		if missing[e.ID] {
			return s.unfetchedError(e.Path)
		}
	}
	return err
}

func (s *snapshot) unfetchedError(what string) error {
	return fmt.Errorf("this partial clone has not fetched %s of base %q, and a copy fetches nothing; check that base out once, and try again",
		what, s.task.options.Base)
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
	s.baseCommit = resolve("--end-of-options", base+"^{commit}")
	if s.baseCommit == "" || strings.HasPrefix(base, "^") {
		remote := "origin/" + base
		if resolve("--end-of-options", remote+"^{commit}") != "" {
			return fmt.Errorf("base %q is no local branch; give %s", base, remote)
		}
		return fmt.Errorf("base %q is no branch, tag or commit of this repository; check the name, or fetch it first", base)
	}
	name := resolve("--symbolic-full-name", "--end-of-options", base)
	if within(name, "refs/heads") {
		s.baseBranch = name
		s.Branch = refNames.Replace(name)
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
