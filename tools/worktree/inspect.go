package worktree

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/folder"
)

// An Inspection is the state of a task's files at one moment.
type Inspection struct {
	Files      []File   // as Changes lists them
	LeftOut    []string // what the task has made that Files does not list, and Apply does not take
	Violations []string // the files under Protect that the task has changed
	// LinksToCopy are the task's links that name its copy by the full path. They dangle once it has landed.
	LinksToCopy []string
	// Unmerged is set if a copy has no Files, but work in its stash or on another branch.
	Unmerged error
	// Fingerprint is of the files that a check sees and a landing would take. Times, commits and
	// ignored files do not change it, nor in a copy does what a command wrote.
	Fingerprint string
	// ID is of exactly what Changes and Diff show. See Take.Expect.
	ID string

	old *oldFiles
}

// Inspect is Changes, with what it takes to judge them. It is empty for a task that is not tracked.
func (t *Tree) Inspect(ctx context.Context) (Inspection, error) {
	if !t.Tracked {
		return Inspection{}, nil
	}
	c, r, err := t.look(ctx)
	if err != nil {
		return Inspection{}, err
	}
	defer c.close()
	seen := Inspection{Files: r.files, LeftOut: r.leftOut(true, nil), ID: idOf(r.changes)}
	if len(r.files) == 0 {
		seen.Unmerged = r.history.refuseUnmerged()
	}
	seen.old = c.oldFiles()
	changes := r.changes
	if t.Isolated {
		seen.Fingerprint = c.fingerprintOf(changes)
		seen.LinksToCopy = c.linksToCopy(changes)
	} else {
		now, err := c.versionsNow(ctx)
		if err != nil {
			return Inspection{}, err
		}
		seen.Fingerprint = fingerprintOfAll(now)
		changes = slices.DeleteFunc(slices.Clone(changes), func(c git.Change) bool { return now[c.Path] == c.Before }) // restored by hand
	}
	seen.Violations, err = c.violations(ctx, changes)
	return seen, err
}

func (c *comparison) linksToCopy(changes []git.Change) (names []string) {
	for _, change := range changes {
		if change.After.Mode != git.ModeLink {
			continue
		}
		target, _ := os.Readlink(filepath.Join(c.git.Tree, change.Path))
		if filepath.IsAbs(target) && folder.Contains(c.task.Dir, filepath.Dir(target)) {
			names = append(names, c.task.relative(change.Path))
		}
	}
	return names
}

func idOf(changes []git.Change) string {
	var text []byte
	for _, c := range changes {
		text = fmt.Appendf(text, "%q %v %v\n", c.Path, c.Before, c.After)
	}
	return digest(text)[:12]
}

// fingerprintOf is for a copy's work.
func (c *comparison) fingerprintOf(changes []git.Change) string {
	return digest(fmt.Appendf(nil, "%d %v", c.from.movedAt().UnixNano(), changes))
}

// fingerprintOfAll is for a task in place, whose check sees the user's edits too.
func fingerprintOfAll(files map[string]git.Version) string {
	var text []byte
	for _, path := range slices.Sorted(maps.Keys(files)) {
		text = append(text, path+"\x00"+files[path].Mode+files[path].ID...)
	}
	return digest(text)
}

// versionsNow has every file of the working tree, after a look at its differences.
func (c *comparison) versionsNow(ctx context.Context) (map[string]git.Version, error) {
	versions, err := c.git.Versions(ctx)
	for _, change := range c.differing {
		versions[change.Path] = change.After
	}
	maps.DeleteFunc(versions, func(_ string, v git.Version) bool { return !v.Present() })
	return versions, err
}
