package worktree

import (
	"context"
	"errors"
	"strings"
)

// baseCommit is the commit that the task began from. The start.json of 7c576a5 lacks it, and the copy
// has it below the agent's commits.
func (c *comparison) baseCommit(ctx context.Context, h history) (string, error) {
	if c.from.Created != "" {
		return c.from.Commit, nil
	}
	if len(h.commits) > 0 {
		id, _ := h.git.Run(ctx, "rev-parse", "-q", "--verify", h.commits[0]+"^") // A first commit has no parent.
		return strings.TrimSpace(id), ctx.Err()
	}
	r := c.copyRepository()
	if r == nil {
		return "", errors.New("the copy's .git is gone, and with it the commit that the task began from. Refresh the task, or apply it")
	}
	g, err := c.withRefsOf(r, "base")
	return g.Head(ctx), err
}
