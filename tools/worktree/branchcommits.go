package worktree

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
)

// workBlobs reads the versions of a task's files. What the diff shows comes from the store, and only
// the agent's earlier versions from the copy.
type workBlobs []*git.BlobReader

func (c *comparison) workBlobs(ctx context.Context, h history) (workBlobs, error) {
	stored, err := c.git.Blobs(ctx)
	if err != nil {
		return nil, err
	}
	if len(h.commits) == 0 {
		return workBlobs{stored}, nil
	}
	committed, err := h.git.Blobs(ctx)
	if err != nil {
		stored.Close()
		return nil, err
	}
	return workBlobs{stored, committed}, nil
}

func (w workBlobs) data(id string) (data disk.Data, err error) {
	for _, reader := range w {
		data, err = reader.Data(id)
		if err == nil {
			break
		}
	}
	return data, err
}

func (w workBlobs) close() {
	for _, reader := range w {
		reader.Close()
	}
}

// quarantine returns a repository that has the user's refs and objects, and keeps new ones to itself.
func (c *comparison) quarantine(r *repository) (git.Repo, error) {
	g, err := c.withRefsOf(r, "checkout")
	g.Objects = filepath.Join(g.Dir, "objects")
	g.Alternates = r.objectDirs()
	config := disk.ReadSmall(filepath.Join(g.Dir, "config")) + r.carried("core.sharedrepository")
	return g, errors.Join(err, disk.WriteFiles(g.Dir, map[string]string{"config": config, "objects/pack/": ""}))
}

// writeCommits returns the last commit. It passes every file's bytes through, so that each object has
// the name of its content, whatever the agent has put among the copy's objects.
func (c *comparison) writeCommits(ctx context.Context, r *repository, g git.Repo, blobs workBlobs, plan *branchPlan) (string, error) {
	filters, err := c.filtersOf(ctx, r, plan.regularFiles())
	if err != nil {
		return "", err
	}
	importer, err := g.ImportTo(ctx, "refs/dshbridge/"+c.task.id(), plan.base, r.committer())
	if err != nil {
		return "", err
	}
	write := func(e git.Entry) error {
		if !e.Present() {
			importer.Set(e)
			return nil
		}
		data, err := blobs.data(e.ID)
		if err != nil {
			return err
		}
		data, err = c.asCommitted(ctx, r, e, filters[e.Path], data)
		if err != nil {
			return err
		}
		return importer.SetData(e.Path, e.Mode, data)
	}
	for _, commit := range plan.commits {
		importer.Commit(commit.author, commit.message)
		for _, e := range disk.DeletionsFirst(commit.entries, git.Entry.Present) {
			if err := write(e); err != nil {
				return importer.Finish(fmt.Errorf("%s: %w", c.task.relative(e.Path), err))
			}
		}
	}
	return importer.Finish(nil)
}

func (p *branchPlan) regularFiles() []string {
	paths := map[string]bool{}
	for _, commit := range p.commits {
		for _, e := range commit.entries {
			if e.Regular() {
				paths[e.Path] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(paths))
}

// filtersOf maps files to their filters. It refuses one that the user's git would change as it commits
// it, by encrypting it for one.
func (c *comparison) filtersOf(ctx context.Context, r *repository, paths []string) (map[string]string, error) {
	attributes, err := c.git.Attributes(ctx, paths, "filter")
	filters := attributes["filter"]
	for _, path := range paths {
		if name := filters[path]; name != "lfs" && r.hasFilter(name) {
			return nil, fmt.Errorf("git passes %s through the filter %s, which the bridge does not run. "+
				"Apply the task and commit it yourself, or give paths without that file", c.task.relative(path), name)
		}
	}
	return filters, err
}
