package worktree

import (
	"context"
	"errors"
	"slices"

	"dshbridge/tools/internal/disk"
)

// Unchanged returns a trial without a copy if what would result from take is provably what the last
// command in the task's copy began on. Otherwise it returns nil.
func (t *Tree) Unchanged(ctx context.Context, take Take, options CopyOptions) (*Trial, error) {
	log, err := t.commandLog()
	if err != nil || log.BeganOn == "" || log.Running != nil {
		return nil, err
	}
	c, picked, err := t.pick(ctx, take)
	if err != nil {
		return nil, err
	}
	defer c.close()
	if len(picked.skipped)+len(c.dropped) > 0 || c.fingerprintOf(picked.changes) != log.BeganOn {
		return nil, nil
	}
	isSame, err := c.isStartUnchanged(ctx, take, options)
	if !isSame || err != nil {
		return nil, err
	}
	return &Trial{base: t, work: picked.id, taken: picked.id}, nil
}

// isStartUnchanged reports whether a fresh copy for take would be the task's starting point.
func (c *comparison) isStartUnchanged(ctx context.Context, take Take, options CopyOptions) (bool, error) {
	now, moved, err := c.compareCheckout(ctx)
	if err != nil {
		return false, err
	}
	if take.Branch != nil {
		uncommitted, err := c.git.Uncommitted(ctx, c.from.Commit)
		if err != nil || len(uncommitted)+len(c.from.Nested) > 0 {
			return false, err
		}
	} else if len(moved) > 0 || options.Base != "" && len(c.from.Nested) > 0 {
		return false, nil
	}
	generated := now.Included
	now.Included = nil
	task := *c.task
	task.options = options
	now.task = &task
	if err := errors.Join(now.listIgnored(ctx), now.chooseIncluded(ctx)); err != nil {
		return false, err
	}
	if !slices.Equal(union(generated, now.Included), union(c.from.Included, nil)) {
		return false, nil
	}
	return !slices.ContainsFunc(c.from.Included, func(path disk.RawPath) bool { return c.isWrittenInCheckout(ctx, string(path)) }), nil
}
