package worktree

import (
	"context"
	"errors"

	"dshbridge/tools/git"
)

// workInPlace sums up the turns that no undo has taken out. One that is open counts up to now.
func (c *comparison) workInPlace(ctx context.Context, name string) (_ tally, err error) {
	c.turns, err = c.task.turnLog(ctx)
	if err != nil {
		return tally{}, err
	}
	found, err := c.differences(ctx, "")
	if err != nil {
		return tally{}, err
	}
	if !c.turns.isInTurn() {
		found.changes = nil
	}
	if len(c.turns.Turns) > 0 {
		net, err := c.netChanges(ctx, &c.turns, found.changes)
		if err != nil {
			return tally{}, err
		}
		found, err = c.count(ctx, net)
		if err != nil {
			return tally{}, err
		}
	}
	found.changes, err = named(c.task, name, found.changes, func(c git.Change) string { return c.Path })
	return found, err
}

// netChanges makes one change of each file's, in the ended turns and then in latest.
func (c *comparison) netChanges(ctx context.Context, log *turnLog, latest []git.Change) ([]git.Change, error) {
	state, err := c.task.undoState(log)
	if err != nil {
		return nil, err
	}
	var all []git.Change
	for _, turn := range state.inFolder.turns {
		for _, stored := range turn.Changes {
			all = append(all, git.Change{Path: string(stored.Path), Before: stored.Before, After: stored.After})
		}
	}
	net := map[string]git.Change{}
	for _, change := range append(all, latest...) {
		earlier, isKnown := net[change.Path]
		if isKnown {
			change.Before, err = c.withoutChange(ctx, change.Before, earlier)
			if err != nil {
				return nil, err
			}
		}
		net[change.Path] = change
	}
	return sortedChanges(net), nil
}

// withoutChange takes an earlier change out of a version, and leaves what the user has done since.
// Where the two cannot be told apart, it returns the version before both.
func (c *comparison) withoutChange(ctx context.Context, version git.Version, earlier git.Change) (git.Version, error) {
	merged, err := c.task.mergeVersions(ctx, c.git, version, earlier.After, earlier.Before)
	if _, isConflict := errors.AsType[conflict](err); isConflict {
		return earlier.Before, nil
	}
	return merged, err
}
