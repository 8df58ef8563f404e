package worktree

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"dshbridge/tools/git"
)

// A File is one changed file.
type File struct {
	Path    string `json:"path"`   // relative to the task's folder, with slashes
	Status  string `json:"status"` // added, modified or deleted
	Added   int    `json:"added"`  // lines
	Removed int    `json:"removed"`
	Binary  bool   `json:"binary,omitempty"`
}

// Changes lists the files that the task has changed, sorted by path. The name is as for Diff.
// It fails rather than list nothing for a copy whose work is all in a stash or on another branch.
func (t *Tree) Changes(ctx context.Context, name string) ([]File, error) {
	c, err := t.compare(ctx)
	if err != nil {
		return nil, err
	}
	defer c.close()
	work, err := c.work(ctx, name)
	files := t.filesIn(work)
	if err == nil && name == "" && len(files) == 0 {
		err = c.past.refuseUnmerged()
	}
	return files, err
}

func (t *Tree) filesIn(work tally) []File {
	files := make([]File, len(work.changes))
	for i, change := range work.changes {
		files[i] = work.counts[change.Path]
		files[i].Path = t.relative(change.Path)
		files[i].Status = status(change.Before.Present(), change.After.Present())
	}
	return files
}

// parseNumstat maps paths to their counts of lines.
func parseNumstat(stats []string) map[string]File {
	counts := map[string]File{}
	for _, stat := range stats {
		columns := strings.SplitN(stat, "\t", 3)
		added, _ := strconv.Atoi(columns[0])
		removed, _ := strconv.Atoi(columns[1])
		counts[columns[2]] = File{Added: added, Removed: removed, Binary: columns[0] == "-"}
	}
	return counts
}

func status(wasThere, isThere bool) string {
	switch {
	case !wasThere:
		return "added"
	case !isThere:
		return "deleted"
	}
	return "modified"
}

// relative turns a path below the top of the checkout into one from the task's folder.
func (t *Tree) relative(path string) string {
	if rest, ok := strings.CutPrefix(path, t.Prefix); ok {
		return rest
	}
	return t.up() + path
}

func (t *Tree) up() string { return strings.Repeat("../", strings.Count(t.Prefix, "/")) }

// Diff returns the changes as a unified diff: all of them, or those of one
// file or folder. The name is literal, and absolute or relative to the task's folder.
func (t *Tree) Diff(ctx context.Context, name string) (string, error) {
	c, err := t.compare(ctx)
	if err != nil {
		return "", err
	}
	defer c.close()
	work, err := c.work(ctx, name)
	if err != nil {
		return "", err
	}
	var inside, outside []git.Change
	for _, change := range work.changes {
		if strings.HasPrefix(change.Path, t.Prefix) {
			inside = append(inside, change)
		} else {
			outside = append(outside, change)
		}
	}
	own, err1 := c.render(ctx, inside, "--patch", "--relative="+t.Prefix)
	other, err2 := c.render(ctx, outside, "--patch", "--src-prefix=a/"+t.up(), "--dst-prefix=b/"+t.up())
	if err = errors.Join(err1, err2); errors.Is(err, git.ErrTooLong) {
		err = fmt.Errorf("%w: ask for one file or folder at a time", err)
	}
	if err != nil {
		return "", err
	}
	return own + other, nil
}

// Patch is Diff as git apply takes it: with binary files, and paths from the top of the checkout.
func (t *Tree) Patch(ctx context.Context, name string) (string, error) {
	c, err := t.compare(ctx)
	if err != nil {
		return "", err
	}
	defer c.close()
	work, err := c.work(ctx, name)
	if err != nil {
		return "", err
	}
	return c.render(ctx, work.changes, "--patch", "--binary")
}

// named picks the files that a person means by name, or all for none.
func named[T any](t *Tree, name string, files []T, pathOf func(T) string) ([]T, error) {
	if name == "" {
		return files, nil
	}
	readings := t.readings(name)
	if len(readings) == 0 {
		return nil, fmt.Errorf("%s is outside the task's folder %s", name, t.Workdir)
	}
	for _, reading := range readings {
		picked := slices.DeleteFunc(slices.Clone(files), func(file T) bool { return reading != "." && !within(pathOf(file), reading) })
		if len(picked) > 0 {
			return picked, nil
		}
	}
	return nil, nil
}

// readings lists what name may stand for below the top of the checkout, likeliest first.
func (t *Tree) readings(name string) (readings []string) {
	if filepath.IsAbs(name) {
		for _, base := range [][2]string{{t.Workdir, t.Prefix}, {t.Source, t.Prefix}, {t.tree(), ""}, {t.Root, ""}} {
			if rel, ok := below(base[0], name); ok {
				readings = append(readings, path.Join(base[1], rel))
			}
		}
		return readings
	}
	slashed := strings.ReplaceAll(name, `\`, "/")
	for _, reading := range []string{t.Prefix + name, t.Prefix + slashed, slashed} {
		if reading = path.Clean(reading); !within(reading, "..") {
			readings = append(readings, reading)
		}
	}
	return readings
}
