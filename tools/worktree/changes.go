package worktree

import (
	"cmp"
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

// Changes lists the files that differ from the starting point, sorted by path. The name is as for Diff.
// It fails rather than list nothing for a copy whose work is all in a stash or on another branch.
func (t *Tree) Changes(ctx context.Context, name string) ([]File, error) {
	c, err := t.compare(ctx)
	if err != nil {
		return nil, err
	}
	defer c.close()
	_, files, err := c.changes(ctx, name)
	if err != nil || name != "" || len(files) > 0 {
		return files, err
	}
	h, err := c.history(ctx)
	return files, cmp.Or(err, h.refuseUnmerged())
}

func (c *comparison) changes(ctx context.Context, name string) ([]git.Change, []File, error) {
	candidates, err := c.candidatesIn(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	out, err := c.diff(ctx, c.git.Tree, candidates, "-z", "--raw", "--numstat")
	if err != nil {
		return nil, nil, err
	}
	changes, stats := git.ParseRaw(git.Fields(out))
	counts := parseNumstat(stats)
	files := make([]File, len(changes))
	for i, change := range changes {
		file := counts[change.Path]
		file.Path, file.Status = c.task.relative(change.Path), status(change.Before.Present(), change.After.Present())
		files[i] = file
	}
	return changes, files, nil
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
	candidates, err := c.candidatesIn(ctx, name)
	if err != nil {
		return "", err
	}
	var inside, outside []git.Entry
	for _, e := range candidates {
		if strings.HasPrefix(e.Path, t.Prefix) {
			inside = append(inside, e)
		} else {
			outside = append(outside, e)
		}
	}
	own, err1 := c.diff(ctx, c.git.Tree, inside, "--patch", "--relative="+t.Prefix)
	other, err2 := c.diff(ctx, c.git.Tree, outside, "--patch", "--src-prefix=a/"+t.up(), "--dst-prefix=b/"+t.up())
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
	candidates, err := c.candidatesIn(ctx, name)
	if err != nil {
		return "", err
	}
	return c.diff(ctx, c.git.Tree, candidates, "--patch", "--binary")
}

// candidatesIn picks the candidates that a person means by name, or all for none.
func (c *comparison) candidatesIn(ctx context.Context, name string) ([]git.Entry, error) {
	entries, err := c.candidates(ctx)
	if err != nil || name == "" {
		return entries, err
	}
	readings := c.task.readings(name)
	if len(readings) == 0 {
		return nil, fmt.Errorf("%s is outside the task's folder %s", name, c.task.Workdir)
	}
	for _, reading := range readings {
		picked := slices.DeleteFunc(slices.Clone(entries), func(e git.Entry) bool { return reading != "." && !within(e.Path, reading) })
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
