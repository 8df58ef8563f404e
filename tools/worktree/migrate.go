package worktree

import (
	"fmt"
	"strings"

	"dshbridge/tools/git"
	"dshbridge/tools/worktree/include"
)

// IncludedPatterns returns patterns for the ignored files that a copy was given.
// 17c5283 did not keep the caller's, and a landing needs them.
func (t *Tree) IncludedPatterns() (patterns []string) {
	var from start
	_ = readJSON(t.path(startFile), &from) // every look at the files reports that
	for _, path := range from.Included {
		if own, isOwn := strings.CutPrefix(string(path), t.Prefix); isOwn {
			patterns = append(patterns, include.Literal(own))
		}
	}
	return patterns
}

// oldFiles is what 17c5283 made a fingerprint of.
type oldFiles struct {
	startedAt int64
	changes   []git.Change
}

// oldFiles is nil once the starting point of a task in place may have moved, which its time does not show.
func (c *comparison) oldFiles() *oldFiles {
	if !c.task.Isolated && !c.turns.Migrated {
		return nil
	}
	return &oldFiles{c.from.movedAt().UnixNano(), c.differing}
}

// HasFingerprint reports whether these are the files of a fingerprint, also of one that 17c5283 took.
func (seen Inspection) HasFingerprint(fingerprint string) bool {
	return fingerprint == seen.Fingerprint || seen.old != nil && seen.old.hasFingerprint(fingerprint)
}

// hasFingerprint spells the changes as %#v did with that release's types.
func (f *oldFiles) hasFingerprint(fingerprint string) bool {
	const format = "repo.change{path:%q, before:repo.version{mode:%q, id:%q}, after:repo.version{mode:%q, id:%q}}"
	var changes []string
	for _, c := range f.changes {
		changes = append(changes, fmt.Sprintf(format, c.Path, c.Before.Mode, c.Before.ID, c.After.Mode, c.After.ID))
	}
	matches := func(list string) bool {
		return fingerprint == digest(fmt.Appendf(nil, "%d []repo.change%s", f.startedAt, list))
	}
	return matches("{"+strings.Join(changes, ", ")+"}") || len(changes) == 0 && matches("(nil)")
}
