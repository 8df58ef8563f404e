package worktree

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dshbridge/internal/versioned"
	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
)

var protectFormat = versioned.Format{Version: 1}

// A guard watches a task's protected files. Those that the changes do not list, being ignored or
// in a submodule, it compares by digests.
type guard struct {
	versioned.Header
	Patterns Protection        `json:"patterns,omitempty"`
	Allowed  map[string]string `json:"allowed,omitempty"`  // the digests, by paths from the top of the checkout
	Violated []string          `json:"violated,omitempty"` // those that differed when the agent last stopped
}

// Protect comes after Start. From then on, Inspect names the protected files that the task has changed.
// The project's settings are always among them.
func (t *Tree) Protect(ctx context.Context, patterns Protection) error {
	if !t.Tracked {
		return nil
	}
	g := guard{Patterns: patterns}
	if g.needsDigests(t) {
		c, err := t.compare(ctx)
		if err != nil {
			return err
		}
		defer c.close()
		if _, err := c.candidates(ctx); err != nil {
			return err
		}
		g.Allowed, _, err = c.digestUnlisted(ctx, &g)
		if err != nil {
			return err
		}
	}
	return protectFormat.Write(t.path(protectFile), &g)
}

// AdoptProtection is Protect for a task of an older dshbridge, with the digests that it took.
// Until the agent next stops, each that differs counts as its doing.
func (t *Tree) AdoptProtection(patterns Protection, digests map[string]string) error {
	return protectFormat.Write(t.path(protectFile), &guard{Patterns: patterns, Allowed: digests, Violated: slices.Sorted(maps.Keys(digests))})
}

// needsDigests is false for the project's settings in a copy, whose ignored files are never taken.
func (g *guard) needsDigests(t *Tree) bool { return len(g.Patterns) > 0 || !t.Isolated }

// guard is nil for a task that protects nothing.
func (t *Tree) guard() (*guard, error) {
	g := &guard{}
	err := protectFormat.Read(t.path(protectFile), g)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return g, err
}

// violations names the protected files that the task has changed, and nobody has restored.
func (c *comparison) violations(ctx context.Context, changes []git.Change) ([]string, error) {
	g, err := c.task.guard()
	if g == nil || err != nil {
		return nil, err
	}
	var changed []string
	for _, change := range changes {
		changed = append(changed, change.Path)
	}
	paths, err := c.task.protectedAmong(ctx, g.Patterns.rules(), changed)
	if err != nil {
		return nil, err
	}
	_, differing, err := c.digestUnlisted(ctx, g)
	if !c.task.Isolated && !c.turns.isInTurn() {
		differing = slices.DeleteFunc(differing, func(path string) bool { return !slices.Contains(g.Violated, path) })
	}
	paths = union(paths, differing)
	for i, path := range paths {
		paths[i] = c.task.relative(path)
	}
	return paths, err
}

// noteViolations comes when the agent stops, after a look at the files.
func (c *comparison) noteViolations(ctx context.Context) error {
	g, err := c.task.guard()
	if g == nil || err != nil {
		return err
	}
	_, differing, err := c.digestUnlisted(ctx, g)
	if err != nil || slices.Equal(differing, g.Violated) {
		return err
	}
	g.Violated = differing
	return protectFormat.Write(c.task.path(protectFile), g)
}

// allowProtected accepts what the user or a command has done since noteViolations.
func (c *comparison) allowProtected(ctx context.Context) error {
	g, err := c.task.guard()
	if g == nil || err != nil {
		return err
	}
	now, differing, err := c.digestUnlisted(ctx, g)
	differing = without(differing, g.Violated)
	if err != nil || len(differing) == 0 {
		return err
	}
	if g.Allowed == nil {
		g.Allowed = map[string]string{}
	}
	for _, path := range differing {
		g.Allowed[path] = now[path]
	}
	return protectFormat.Write(c.task.path(protectFile), g)
}

// digestUnlisted returns the present digests, and the paths whose digest is not the allowed one.
// A new folder, such as a node_modules, does not differ.
func (c *comparison) digestUnlisted(ctx context.Context, g *guard) (now map[string]string, differing []string, err error) {
	t := c.task
	if !g.needsDigests(t) {
		return nil, nil, nil
	}
	var unlisted []string
	for _, path := range c.ignored {
		unlisted = append(unlisted, string(path))
	}
	for _, path := range c.from.Nested {
		unlisted = append(unlisted, string(path)+"/")
	}
	rules := g.Patterns.rules()
	paths, err := t.namedAmong(ctx, rules, unlisted)
	if err != nil {
		return nil, nil, err
	}
	for path := range g.Allowed {
		paths = append(paths, path)
	}
	now = map[string]string{}
	for _, path := range union(paths, nil) {
		sum, err := t.digestProtected(ctx, rules, path)
		if err != nil {
			return nil, nil, err
		}
		if sum != "" {
			now[path] = sum
		}
		allowed, isKnown := g.Allowed[path]
		isFile := !strings.HasSuffix(path, "/") && slices.Contains(unlisted, path)
		if sum != allowed && (isKnown || isFile) {
			differing = append(differing, path)
		}
	}
	return now, differing, nil
}

// digestProtected sums up the protected files at or below a path. It is empty if there are none.
func (t *Tree) digestProtected(ctx context.Context, rules []rule, top string) (string, error) {
	root, err := os.OpenRoot(t.tree())
	if err != nil {
		return "", err
	}
	defer root.Close()
	top = strings.TrimSuffix(top, "/")
	info, _, err := disk.Look(root, top)
	if info == nil {
		return "", err
	}
	var files []string
	err = filepath.WalkDir(filepath.Join(root.Name(), top), func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == ".git" || isOwnFolder(entry.Name())):
			return fs.SkipDir
		case !entry.IsDir():
			path, _ := below(root.Name(), name)
			files = append(files, path)
		}
		return ctx.Err()
	})
	if err != nil {
		return "", err
	}
	files, err = t.protectedAmong(ctx, rules, files)
	if len(files) == 0 {
		return "", err
	}
	var sums []byte
	for _, path := range files {
		sums = fmt.Appendf(sums, "%q %x\n", path, contentSum(root, path))
	}
	return digest(sums), ctx.Err()
}

// contentSum is of a link's target or a file's bytes, and nil for what cannot be read.
func contentSum(root *os.Root, name string) []byte {
	if target, err := root.Readlink(name); err == nil {
		return []byte(target)
	}
	file, _, err := disk.OpenRegular(root.OpenFile, name)
	if err != nil {
		return nil
	}
	defer file.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, file); err != nil {
		return nil
	}
	return sum.Sum(nil)
}
