package worktree

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
	"dshbridge/tools/journal"
)

// A BranchRequest says what branch to make of a task's work.
type BranchRequest struct {
	Name   string // or empty, for one made of Title
	Title  string // the message for the work that the agent has not committed
	Report string // the body of the last commit's message
}

// Branch makes a new branch in the user's repository, on the commit that the task began from.
// It touches no other ref, no file and no index there, and runs no hook.
func (t *Tree) Branch(ctx context.Context, take Take, trial *Trial) (Taken, error) {
	request := *take.Branch
	c, picked, err := t.pick(ctx, take)
	if err != nil {
		return Taken{}, err
	}
	defer c.close()
	if err := trial.requireWork(picked); err != nil {
		return Taken{}, err
	}
	if err := picked.history.refuseUnmerged(); err != nil && len(picked.changes) == 0 {
		return Taken{}, fmt.Errorf("no branch was made: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, planWithin)
	defer cancel()
	r, err := t.repository(ctx)
	if err != nil {
		return Taken{}, err
	}
	g, err := c.withRefsOf(r, "checkout")
	if err != nil {
		return Taken{}, err
	}
	g.Objects, g.Alternates = filepath.Join(r.common, "objects"), nil
	taken := Taken{Files: picked.files, LeftOut: picked.leftOut(false)}
	if taken.Branch, err = newBranchName(ctx, g, request); err != nil {
		return Taken{}, err
	}
	base, commits, err := c.planBranch(ctx, picked, request.Title)
	if err != nil {
		return Taken{}, err
	}
	if base != "" && !t.hasCommit(ctx, r, base) {
		return Taken{}, fmt.Errorf("the commit that the task began from, %s, is gone from the repository. Refresh the task, or apply it", base)
	}
	if len(commits) > 0 && commits[0].users {
		taken.Warnings = []string{fmt.Sprintf("The branch's first commit is uncommitted work of the user's, in %d file(s) that the task changed too.", len(commits[0].entries))}
	}
	tip, err := c.writeCommits(ctx, r, g, picked, base, commits)
	if err != nil {
		return Taken{}, err
	}
	return taken, errors.Join(journal.BeforeStep(), r.createRef(ctx, "refs/heads/"+taken.Branch, tip))
}

// writeCommits passes every file's bytes through, so that each object in the user's repository has
// the name of its content, whatever the agent has put among the copy's objects.
func (c *comparison) writeCommits(ctx context.Context, r *repository, g git.Repo, picked *selection, base string, commits []plannedCommit) (tip string, err error) {
	if len(commits) == 0 && base == "" {
		return "", errors.New("no branch was made: there is no commit to put on it")
	} else if len(commits) == 0 {
		return base, nil
	}
	paths := map[string]bool{}
	for _, commit := range commits {
		for _, e := range commit.entries {
			paths[e.Path] = paths[e.Path] || e.Regular()
		}
	}
	maps.DeleteFunc(paths, func(_ string, regular bool) bool { return !regular })
	filters, err := c.filtersOf(ctx, r, slices.Sorted(maps.Keys(paths)))
	if err != nil {
		return "", err
	}
	// What the diff shows is read from the store, and only the agent's earlier versions from the copy.
	blobs, err := c.git.Blobs(ctx)
	if err != nil {
		return "", err
	}
	defer blobs.Close()
	earlier := blobs
	if len(picked.history.commits) > 0 {
		if earlier, err = picked.history.git.Blobs(ctx); err != nil {
			return "", err
		}
		defer earlier.Close()
	}
	durable := "[core]\n\tfsync = committed\n" + r.carried("core.sharedrepository")
	if err := disk.WriteFiles(g.Dir, map[string]string{"config": disk.ReadSmall(filepath.Join(g.Dir, "config")) + durable}); err != nil {
		return "", err
	}
	i, err := g.ImportTo(ctx, "refs/dshbridge/"+c.task.id(), base, r.committer())
	if err != nil {
		return "", err
	}
	for _, commit := range commits {
		i.Commit(commit.author, commit.message)
		for _, e := range disk.DeletionsFirst(commit.entries, git.Entry.Present) {
			if !e.Present() {
				i.Set(e)
				continue
			}
			data, err := blobs.Data(e.ID)
			if err != nil {
				data, err = earlier.Data(e.ID)
			}
			if err == nil {
				data, err = c.committedData(ctx, r, e, filters[e.Path], data)
			}
			if err == nil {
				err = i.SetData(e.Path, e.Mode, data)
			}
			if err != nil {
				return i.Finish(fmt.Errorf("no branch was made: %s: %w", c.task.relative(e.Path), err))
			}
		}
	}
	return i.Finish(nil)
}

// committedData is asCommitted for data of any size.
func (c *comparison) committedData(ctx context.Context, r *repository, e git.Entry, filter string, data disk.Data) (disk.Data, error) {
	if data.IsLarge() && filter != "lfs" {
		return data, nil
	}
	all, err := data.ReadAll()
	if err != nil {
		return data, err
	}
	all, err = c.asCommitted(ctx, r, e, filter, all)
	return disk.Bytes(all), err
}

// filtersOf maps files to their filters. It refuses one that the user's git would change as it commits
// it, by encrypting it for one.
func (c *comparison) filtersOf(ctx context.Context, r *repository, paths []string) (map[string]string, error) {
	attributes, err := c.git.Attributes(ctx, paths, "filter")
	filters := attributes["filter"]
	for _, path := range paths {
		if name := filters[path]; name != "lfs" && r.hasFilter(name) {
			return nil, fmt.Errorf("no branch was made: git passes %s through the filter %s, which the bridge does not run. "+
				"Apply the task and commit it yourself, or give paths without that file", c.task.relative(path), name)
		}
	}
	return filters, err
}

// createRef is the one command that runs in the user's own git directory. It fails if the ref exists.
func (r *repository) createRef(ctx context.Context, ref, commit string) error {
	config := [][2]string{{"core.hooksPath", os.DevNull}, {"core.fsmonitor", "false"}, {"core.logAllRefUpdates", "false"}}
	for key := range r.settings {
		if strings.HasPrefix(key, "hook.") && strings.HasSuffix(key, ".event") { // newer gits take hooks from the configuration
			config = append(config, [2]string{key, ""})
		}
	}
	cmd := git.Command(ctx, r.root, "update-ref", "--no-deref", ref, commit, "")
	cmd.Env = append(cmd.Env, "GIT_DIR="+r.dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null", fmt.Sprint("GIT_CONFIG_COUNT=", len(config)))
	for i, setting := range config {
		cmd.Env = append(cmd.Env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, setting[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, setting[1]))
	}
	_, err := git.Output(ctx, cmd)
	return err
}
