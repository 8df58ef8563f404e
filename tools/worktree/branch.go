package worktree

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"dshbridge/internal/versioned"
	"dshbridge/tools/git"
)

// A BranchRequest says what branch to make of a task's work.
type BranchRequest struct {
	Name   string // or empty, for one made of Title
	Title  string // the message for the work that the agent has not committed
	Report string // the body of the last commit's message
}

// Branch makes a new branch in the user's repository, on the commit that the task began from.
// It touches no other ref, no file and no index there, and runs no hook.
// Asked again for the same work, it returns the same branch.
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
	made, err := c.makeBranch(ctx, picked, request)
	if err != nil {
		return Taken{}, fmt.Errorf("no branch was made: %w", err)
	}
	return Taken{Files: picked.files, LeftOut: picked.leftOut(false), Branch: made.Name, Warnings: made.Warnings}, nil
}

// A madeBranch is stored just before its ref is made, so that the same request makes no second branch.
type madeBranch struct {
	versioned.Header
	Request  string   `json:"request"` // see branchKey
	Name     string   `json:"name"`
	Tip      string   `json:"tip"`
	Warnings []string `json:"warnings,omitempty"`
}

const branchFile = "branch.json"

var branchFormat = versioned.Format{Version: 1}

// branchKey stands for the work and the name that was asked for. The wording may differ in a repeat.
func (c *comparison) branchKey(picked *selection, name string) string {
	return digest(fmt.Appendf(nil, "%q %q %q %q", name, c.from.Commit, picked.history.commits, picked.changes))
}

// earlierBranch returns the branch that the same request has made, or nil. The user may have built on it.
func (t *Tree) earlierBranch(ctx context.Context, g git.Repo, key string) (*madeBranch, error) {
	var earlier madeBranch
	err := branchFormat.Read(t.path(branchFile), &earlier)
	if errors.Is(err, versioned.ErrNewer) {
		return nil, err
	}
	isSame := err == nil && earlier.Request == key
	if isSame && g.IsAncestor(ctx, earlier.Tip, "refs/heads/"+earlier.Name) {
		return &earlier, nil
	}
	return nil, ctx.Err()
}

// makeBranch builds the commits apart, and only then writes to the user's repository.
func (c *comparison) makeBranch(ctx context.Context, picked *selection, request BranchRequest) (*madeBranch, error) {
	r, err := c.task.repository(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.refuseIfGitDoes(ctx); err != nil {
		return nil, err
	}
	g, err := c.quarantine(r)
	if err != nil {
		return nil, err
	}
	made := &madeBranch{Request: c.branchKey(picked, request.Name)}
	earlier, err := c.task.earlierBranch(ctx, g, made.Request)
	if err != nil || earlier != nil {
		return earlier, err
	}
	made.Name, err = newBranchName(ctx, g, request)
	if err != nil {
		return nil, err
	}
	blobs, err := c.workBlobs(ctx, picked.history)
	if err != nil {
		return nil, err
	}
	defer blobs.close()
	plan, err := c.planBranch(ctx, picked, blobs, request)
	if err != nil {
		return nil, err
	}
	made.Tip, err = c.buildBranch(ctx, r, g, blobs, plan)
	if err != nil {
		return nil, err
	}
	made.Warnings = plan.warnings
	hooks := r.commitHooks(ctx)
	if len(hooks) > 0 {
		made.Warnings = append(made.Warnings, "Your git hooks did not run: "+strings.Join(hooks, ", ")+".")
	}
	if err := branchFormat.Write(c.task.path(branchFile), made); err != nil {
		return nil, err
	}
	return made, c.task.publish(ctx, r, g, plan.base, made)
}

// buildBranch makes a plan's commits in g, and returns the last.
func (c *comparison) buildBranch(ctx context.Context, r *repository, g git.Repo, blobs workBlobs, plan *branchPlan) (string, error) {
	switch {
	case plan.base != "" && !c.task.hasCommit(ctx, r, plan.base):
		return "", fmt.Errorf("the commit that the task began from, %s, is gone from the repository. Refresh the task, or apply it", plan.base)
	case len(plan.commits) == 0 && plan.base == "":
		return "", errors.New("there is no commit to put on it")
	case len(plan.commits) == 0:
		return plan.base, nil
	}
	signer, err := git.SignerOf(ctx, r.root)
	if err != nil {
		return "", err
	}
	tip, err := c.writeCommits(ctx, r, g, blobs, plan)
	if err != nil || signer == nil {
		return tip, err
	}
	return signer.Sign(ctx, g, plan.base, tip)
}
