package git

import (
	"context"
	"strings"
)

// Head returns the commit that HEAD names, or nothing before the first.
func (g Repo) Head(ctx context.Context) string {
	id, _ := g.Run(ctx, "rev-parse", "-q", "--verify", "HEAD^{commit}")
	return strings.TrimSpace(id)
}

// IsAncestor reports whether a commit is another, or leads to it. It is false if either is missing.
func (g Repo) IsAncestor(ctx context.Context, commit, of string) bool {
	_, err := g.Run(ctx, "merge-base", "--is-ancestor", "--", commit, of)
	return err == nil
}

// Uncommitted lists how g's index differs from a commit, or from none.
func (g Repo) Uncommitted(ctx context.Context, commit string) (changes []Change, err error) {
	if commit == "" {
		entries, err := g.Entries(ctx)
		for _, e := range entries {
			changes = append(changes, Change{Path: e.Path, After: e.Version})
		}
		return changes, err
	}
	out, err := g.Run(ctx, "diff-index", "--cached", "-z", "--raw", "--no-renames", "--ignore-submodules=none", commit, "--")
	changes, _ = ParseRaw(Fields(out))
	return changes, err
}

// A Change is a file in two versions.
type Change struct {
	Path          string
	Before, After Version
}

// Afters returns the later version of each change.
func Afters(changes []Change) []Entry {
	entries := make([]Entry, len(changes))
	for i, c := range changes {
		entries[i] = Entry{c.Path, c.After}
	}
	return entries
}

// ParseRaw reads the leading records of a --raw diff, and returns the rest.
func ParseRaw(records []string) (changes []Change, rest []string) {
	for ; len(records) >= 2 && strings.HasPrefix(records[0], ":"); records = records[2:] {
		meta := strings.Fields(records[0][1:]) // two modes, two ids, a status
		changes = append(changes, Change{records[1], NewVersion(meta[0], meta[2]), NewVersion(meta[1], meta[3])})
	}
	return changes, records
}
