package worktree

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"dshbridge/tools/git"
)

// differencesFrom says in a few phrases why a check may end otherwise in the fresh copy.
func (c *comparison) differencesFrom(ctx context.Context, fresh *Tree, picked *selection, take Take) (phrases []string, err error) {
	then, err1 := c.git.Versions(ctx)
	now, err2 := fresh.git(fresh.tree()).Versions(ctx)
	moved := changesBetween(then, now)
	add := func(phrase string, names []string) {
		if len(names) > 0 {
			phrases = append(phrases, phrase+" "+someOf(names))
		}
	}
	if take.Branch == nil {
		add("the checkout has changed in", c.task.pathsOf(moved))
	} else {
		moved = slices.DeleteFunc(moved, func(change git.Change) bool { return isListed(picked.changes, change.Path) })
		add("it lacks the uncommitted work in", c.task.pathsOf(moved))
	}
	var included []string
	for _, path := range c.from.Included {
		if c.isWrittenInCheckout(ctx, string(path)) {
			included = append(included, c.task.relative(string(path)))
		}
	}
	add("the checkout has changed in the included", included)
	add("it has what the agent's checkout of another commit took away in", picked.dropped)
	add("it lacks the changes to", picked.skipped)
	add("it lacks what the task wrote in a submodule or nested repository:", picked.nested)
	add("it lacks the task's changes to the included", picked.included)
	add("it lacks the ignored", picked.ignored)
	output := slices.Clone(c.commands.Ignored)
	for _, path := range slices.Sorted(maps.Keys(c.commands.Output)) {
		output = append(output, c.task.relative(string(path)))
	}
	add("it has only what setup and the check make anew of", output)
	return phrases, errors.Join(err1, err2)
}

func someOf(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
