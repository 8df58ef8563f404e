package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
	"dshbridge/tools/journal"
	"dshbridge/tools/worktree/include"
)

// standIns are the files that a copy holds in another form than its starting point: the content for an
// LFS pointer, and a link into the copy for one into the checkout. Each has the mark that it was left with.
// While it has that mark, it is no change. The paths are quoted, so that one that is not UTF-8 survives JSON.
type standIns map[string]string

func linkMark(e git.Entry, target string) string { return e.ID + " " + target }

func fileMark(e git.Entry, info fs.FileInfo, name string) string {
	return fmt.Sprint(e.ID, " ", info.Size(), info.Mode(), info.ModTime().UnixNano(), changeTime(name).UnixNano())
}

// markIn returns the mark of what a working tree has at an entry's path.
func markIn(root *os.Root, e git.Entry) string {
	info, _, _ := disk.Look(root, e.Path)
	if info == nil {
		return "gone"
	}
	if info.Mode().IsRegular() {
		return fileMark(e, info, filepath.Join(root.Name(), e.Path))
	}
	target, _ := root.Readlink(e.Path)
	return linkMark(e, target)
}

// isUntouched reports whether a working tree has the stand-in for an entry, as it was left.
func (s standIns) isUntouched(root *os.Root, e git.Entry) bool {
	mark, isKnown := s[strconv.Quote(e.Path)]
	return isKnown && mark == markIn(root, e)
}

func (s *standIns) set(path, mark string) {
	if *s == nil {
		*s = standIns{}
	}
	(*s)[strconv.Quote(path)] = mark
}

// redirect points what leads into the checkout at the copy.
func (t *Tree) redirect() *include.Redirect {
	spelled := filepath.Join(t.Source, strings.Repeat("../", strings.Count(t.Prefix, "/")))
	return include.NewRedirect(t.Root, spelled, t.tree())
}

// linkInCopy returns the target that a link of the checkout has in the copy.
func (t *Tree) linkInCopy(redirect *include.Redirect, path, target string) string {
	wanted := redirect.Link(filepath.Join(t.Root, path), target)
	isOutside := filepath.IsAbs(wanted)
	// The links beside the copy serve ../name, which can so stay as git has it.
	staysBesideCopy := !filepath.IsAbs(target) && filepath.IsLocal(filepath.Join("top", filepath.Dir(path), target))
	if isOutside && staysBesideCopy {
		return target
	}
	return wanted
}

// redirectLinks mends the links among the entries that lead from the copy into the checkout, or to nowhere
// because the copy lies elsewhere. One to a build folder of the checkout's becomes an empty folder. It returns their paths.
func (s *snapshot) redirectLinks(ctx context.Context, root *os.Root, entries []git.IndexEntry) (paths []string, err error) {
	redirect := s.top.redirect()
	for _, e := range entries {
		if e.Mode != git.ModeLink {
			continue
		}
		target, err := root.Readlink(e.Path)
		if err != nil {
			continue // a plain file, where git makes no links
		}
		if redirect.IsOutsideBuild(filepath.Join(s.repo.root, e.Path)) {
			if err := errors.Join(root.Remove(e.Path), root.Mkdir(e.Path, 0o777)); err != nil {
				return nil, err
			}
			s.lack(lacksBuilt, e.Path)
			s.StandIns.set(e.Path, markIn(root, e.Entry))
			paths = append(paths, e.Path)
			continue
		}
		wanted := s.top.linkInCopy(redirect, s.below+e.Path, target)
		if wanted == target {
			continue
		}
		if err := errors.Join(ctx.Err(), root.Remove(e.Path), root.Symlink(wanted, e.Path)); err != nil {
			return nil, err
		}
		s.StandIns.set(e.Path, linkMark(e.Entry, wanted))
		paths = append(paths, e.Path)
	}
	return paths, nil
}

// writeToCopy gives a copy what a set's edits leave, with the links among them pointed at that copy.
func (t *Tree) writeToCopy(ctx context.Context, set *journal.Set) error {
	if err := writeAfters(ctx, t.CopyPath(), set); err != nil {
		return err
	}
	root, err := os.OpenRoot(t.CopyPath())
	if err != nil {
		return err
	}
	defer root.Close()
	redirect := t.redirect()
	for _, e := range set.Edits {
		path := string(e.Path)
		target, err := root.Readlink(path)
		if err != nil || !e.After.Exists {
			continue
		}
		wanted := t.linkInCopy(redirect, t.Prefix+path, target)
		if err := errors.Join(root.Remove(path), root.Symlink(wanted, path)); err != nil {
			return err
		}
	}
	return nil
}

// refreshedLink returns the target for a link that a refresh brings into the copy.
func (c *comparison) refreshedLink(change git.Change, target string) string {
	wanted := c.task.linkInCopy(c.task.redirect(), change.Path, target)
	if wanted != target {
		c.from.StandIns.set(change.Path, linkMark(git.Entry{Path: change.Path, Version: change.After}, wanted))
	}
	return wanted
}
