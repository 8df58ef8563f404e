package include

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// A Copier copies from a checkout to its copy, with modes, times and links. It follows no link in either
// and overwrites nothing.
type Copier struct {
	From, To string // the two tops, with links resolved
	Redirect *Redirect
	Skip     func(path string) bool // what is never brought; called from several goroutines
	// Latest is the latest time that anything brought may have. It is before the copy's sources were
	// written, so that no build takes an output for up to date with a source that may differ.
	Latest time.Time

	// What Copy met and did not bring, sorted.
	Environments []string // Python's, whose scripts and editable installs name the original
	Built        []string // binary files with the checkout's path in them, and links to its build folders
	Failed       []string // unreadable, or a link where none can be made

	workers chan struct{}
	mu      sync.Mutex
}

// A place is one folder, in the checkout and in the copy. Working from open folders leaves no path to resolve.
type place struct {
	path     string
	from, to *os.Root
}

// Copy brings files and whole folders.
func (c *Copier) Copy(ctx context.Context, paths []string) error {
	c.workers = make(chan struct{}, 3)
	from, err := os.OpenRoot(c.From)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenRoot(c.To)
	if err != nil {
		return err
	}
	defer to.Close()
	wanted := selection{}
	for _, path := range paths {
		wanted.add(strings.Split(strings.TrimSuffix(path, "/"), "/"))
	}
	err = c.entries(ctx, place{"", from, to}, wanted)
	slices.Sort(c.Environments)
	slices.Sort(c.Built)
	slices.Sort(c.Failed)
	return err
}

// A selection holds the names that are wanted in a folder. Nil is all of them.
type selection map[string]selection

func (s selection) add(names []string) {
	first := names[0]
	below, isKnown := s[first]
	switch {
	case len(names) == 1:
		s[first] = nil
	case !isKnown:
		s[first] = selection{}
		s[first].add(names[1:])
	case below != nil:
		below.add(names[1:])
	}
}

func (s selection) has(name string) bool {
	_, isNamed := s[name]
	return s == nil || isNamed
}

func (c *Copier) entries(ctx context.Context, at place, wanted selection) error {
	entries, err := fs.ReadDir(at.from.FS(), ".")
	var folders errgroup.Group
	for _, entry := range entries {
		if err != nil {
			break
		}
		path := path.Join(at.path, entry.Name())
		if !wanted.has(entry.Name()) || c.Skip(path) {
			continue
		}
		bring := func() error { return c.tolerate(ctx, path, c.entry(ctx, at, entry, wanted[entry.Name()])) }
		if entry.IsDir() && c.takeWorker() {
			folders.Go(func() error {
				defer func() { <-c.workers }()
				return bring()
			})
		} else {
			err = bring()
		}
	}
	return errors.Join(err, folders.Wait())
}

func (c *Copier) takeWorker() bool {
	select {
	case c.workers <- struct{}{}:
		return true
	default:
		return false
	}
}

var errNoLink = errors.New("no link can be made")

// tolerate lets the copy go on without a file that has gone, is already there or is not to be had.
func (c *Copier) tolerate(ctx context.Context, path string, err error) error {
	switch {
	case err == nil, errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrExist):
		return ctx.Err()
	case errors.Is(err, fs.ErrPermission), errors.Is(err, errNoLink), errors.Is(err, errTooLarge):
		c.list(&c.Failed, path)
		return nil
	}
	return err
}

func (c *Copier) list(paths *[]string, path string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	*paths = append(*paths, path)
}

func (c *Copier) entry(ctx context.Context, at place, entry fs.DirEntry, wanted selection) error {
	name := entry.Name()
	info, err := entry.Info()
	if err != nil {
		return err
	}
	isLink := info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0 // a junction is irregular
	switch {
	case info.Mode().IsRegular():
		return c.file(at, name, info)
	case IsEnvironment(filepath.Join(c.From, at.path, name)):
		c.list(&c.Environments, path.Join(at.path, name))
	case info.IsDir():
		return c.folder(ctx, at, name, info, wanted)
	case isLink && c.Redirect.IsOutsideBuild(filepath.Join(c.From, at.path, name)):
		c.list(&c.Built, path.Join(at.path, name))
	case isLink && wanted == nil:
		return c.link(at, name)
	}
	return nil
}

func (c *Copier) folder(ctx context.Context, at place, name string, info fs.FileInfo, wanted selection) error {
	from, err := at.from.OpenRoot(name)
	if err != nil {
		return err
	}
	defer from.Close()
	err = at.to.Mkdir(name, 0o700)
	isNew := err == nil
	if errors.Is(err, fs.ErrExist) {
		there, _ := at.to.Lstat(name)
		if there == nil || !there.IsDir() {
			return fs.ErrPermission
		}
	} else if err != nil {
		return err
	}
	to, err := at.to.OpenRoot(name)
	if err != nil {
		return err
	}
	defer to.Close()
	err = c.entries(ctx, place{path.Join(at.path, name), from, to}, wanted)
	if err != nil || !isNew {
		return err
	}
	// A folder can be a build's output too, as in the rule "node_modules: package.json".
	return errors.Join(c.setTime(at, name, info), at.to.Chmod(name, info.Mode().Perm()))
}

func (c *Copier) setTime(at place, name string, original fs.FileInfo) error {
	modified := original.ModTime()
	if modified.After(c.Latest) {
		modified = c.Latest
	}
	return at.to.Chtimes(name, modified, modified)
}

func (c *Copier) link(at place, name string) error {
	original := filepath.Join(c.From, at.path, name)
	target, err := at.from.Readlink(name)
	if err != nil {
		return errNoLink
	}
	target = c.Redirect.Link(original, target)
	err = at.to.Symlink(target, name)
	if err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	// Windows allows no links outside its developer mode.
	if isFolder(original) && LinkFolder(target, filepath.Join(c.To, at.path, name)) == nil {
		return nil
	}
	return errNoLink
}

func isFolder(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}
