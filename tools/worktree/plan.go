package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"dshbridge/tools/internal/disk"
	"dshbridge/tools/worktree/include"
)

// Plan says where a task will work, and reads none of its files. With isolate it refuses what cannot
// be copied, and makes Workdir as an empty folder.
func Plan(ctx context.Context, dir, locks, folder string, isolate bool, options CopyOptions) (*Tree, error) {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(folder)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder", folder)
	}
	t := &Tree{Dir: dir, Locks: locks, Source: folder, Workdir: folder, Isolated: isolate}
	if !isolate {
		_, _ = t.findCheckout() // Start says why a folder is not tracked
		return t, ctx.Err()
	}
	if err := t.refuseUncopyable(ctx, options); err != nil {
		return nil, t.cannotCopy(err)
	}
	t.Name = folderName(t.Root, t.id())
	t.Workdir = t.CopyPath()
	return t, t.makeWorkdir()
}

// CanCopy reports whether a folder lies in a git repository that does not ignore it. Plan may still
// refuse that folder: a fault in the repository is no reason to work in the user's own files.
func CanCopy(ctx context.Context, folder string) bool {
	folder, _ = filepath.Abs(folder) // Plan reports a failure
	t := &Tree{Source: folder, Isolated: true}
	err := t.refuseUncopyable(ctx, CopyOptions{})
	return !errors.Is(err, errNoCheckout) && !errors.Is(err, errIgnoredFolder)
}

func (t *Tree) cannotCopy(err error) error {
	return fmt.Errorf("cannot make a private copy of %s: %w", t.Source, err)
}

// folderName names a copy after its project and its task, so that tools that go by the name, as
// Docker Compose does, keep copies apart. Other tools skip a folder with a dot, or trip on a space.
func folderName(root, id string) string {
	words := strings.FieldsFunc(filepath.Base(root), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_'
	})
	project := []rune(strings.Join(words, "-"))
	project = project[:min(len(project), 40)]
	return strings.TrimPrefix(string(project)+"-"+id, "-")
}

func (t *Tree) makeWorkdir() error {
	if err := os.MkdirAll(t.tree(), 0o700); err != nil {
		return err
	}
	return os.MkdirAll(t.CopyPath(), 0o777)
}

// refuseUncopyable finds what would stop Start, as far as that is cheap. It sets Root and Prefix.
func (t *Tree) refuseUncopyable(ctx context.Context, options CopyOptions) error {
	repo, err := t.locate(ctx)
	if err != nil {
		return err
	}
	if _, err := include.NewPatterns(nil, options.Include, t.Source, t.Prefix); err != nil {
		return err
	}
	if t.Prefix == "" && options.Base == "" {
		return nil
	}
	probe := &Tree{Source: t.Source, Isolated: true, Root: t.Root, Prefix: t.Prefix, options: options, owner: t}
	if probe.Dir, err = os.MkdirTemp("", "dshbridge-plan"); err != nil {
		return err
	}
	defer os.RemoveAll(probe.Dir)
	s := &snapshot{task: probe, repo: repo}
	s.setUp()
	s.git.Alternates = repo.objectDirs()
	if err := s.createGitDir(ctx); err != nil {
		return err
	}
	if options.Base != "" {
		if err := s.resolveBase(ctx); err != nil {
			return err
		}
	}
	if t.Prefix == "" {
		return nil
	}
	if ignored, _ := s.git.CheckIgnore(ctx, []string{t.Prefix}); len(ignored) == 0 {
		return ctx.Err()
	}
	entries, err := s.git.Entries(ctx)
	if err != nil {
		return err
	}
	return s.refuseIgnoredFolder(ctx, entries)
}

// Start records the starting point and fills the copy. The starting point is the checkout as it is
// now, with the changes of each of after merged in. Without a copy, a folder whose changes cannot be
// tracked is no error: Tracked stays false, and Reason says why.
func (t *Tree) Start(ctx context.Context, options CopyOptions, after []*Tree) error {
	if !t.Isolated && slices.ContainsFunc(after, func(parent *Tree) bool { return parent.Isolated && parent.Root == t.Root }) {
		return errors.New("a task in place cannot build on work that is only in a copy: apply that first, or give this task a copy too")
	}
	if err := t.clear(); err != nil {
		return err
	}
	t.options = options
	err := t.snapshot(ctx, after)
	t.options = CopyOptions{}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err == nil:
		t.Tracked = true
		return nil
	case t.Isolated:
		return errors.Join(t.cannotCopy(err), t.clear(), t.makeWorkdir())
	}
	t.Reason = err.Error()
	return disk.RemoveAll(t.path(gitDir))
}

// clear removes what Plan or an earlier Start has left.
func (t *Tree) clear() error {
	t.Tracked = false
	t.Reason = ""
	t.NotCopied = nil
	for _, name := range []string{startFile, turnsFile, commandsFile, protectFile, copyDir, editsDir, modulesDir, gitDir} {
		if err := disk.RemoveAll(t.path(name)); err != nil {
			return err
		}
	}
	return os.MkdirAll(t.Dir, 0o700)
}
