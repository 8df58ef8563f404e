// Package toolchain knows how projects are built: their .dshbridge.yaml, and the
// caches and variables that let their tools work in DSH's sandbox.
//
// A session can write only its own folder. So the bridge keeps a pool of caches for each
// project, moves one into a task's folder while the task works, and takes it back afterwards.
package toolchain

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/gofrs/flock"

	"dshbridge/internal/diskuse"
	"dshbridge/tools/internal/folder"
)

// A Site is a place where a project's commands run.
type Site struct {
	Project  string   // the top of the user's checkout
	Top      string   // the top of the copy, or Project for a task in place
	Workdir  string   // the only folder that the session can write
	Name     string   // the task's id, for DSHBRIDGE_TASK
	Commands []string // setup and the check, as hints
	Landing  bool     // no agent works here, and no agent has written this cache
}

func (s Site) isCopy() bool { return s.Top != s.Project }

// A Pool holds the caches of all projects. Dir should be on the file system of the copies: elsewhere each task starts cold.
type Pool struct{ Dir string }

// Lend moves a cache into the site's folder, and returns the variables for the commands that run there.
// A site gets the cache that it had last, and so the same variables, unless that one is lent elsewhere.
// Tasks in one folder share a cache. If the pool fails, the site gets an empty one: only ctx gives an error.
func (p Pool) Lend(ctx context.Context, site Site) (map[string]string, error) {
	w, err := newWorkplace(site)
	if err != nil {
		return map[string]string{}, nil //nolint:nilerr // no command can run there either, and that says why
	}
	defer w.close()
	place := cachePlace(w.workdir)
	if place == cacheFolder && !site.isCopy() && !w.usesAnyTool() {
		return w.env, nil // it would show among the user's files, for nothing
	}
	w.dir = filepath.Join(site.Workdir, place)
	w.steadyDir = w.dir
	_ = p.withSlots(ctx, site.Project, func(dir string, slots []*slot) error {
		s := choose(dir, slots, site)
		if err := s.lend(site, w.workdir, place); err != nil {
			return err
		}
		w.steadyDir = s.pointAt(w.dir)
		w.slotDir = s.dir
		return nil
	})
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	w.cache, err = openCache(w.workdir, place)
	if err == nil {
		w.prepare()
	}
	return w.env, nil
}

// Return takes the cache out of the site's folder. Of the tasks that share a folder, the last one calls it.
func (p Pool) Return(ctx context.Context, site Site) error {
	_ = p.withSlots(ctx, site.Project, func(_ string, slots []*slot) error {
		s := lentTo(slots, site)
		if s == nil {
			return nil
		}
		s.takeBack()
		s.Lent = false
		return s.save()
	})
	if ctx.Err() == nil {
		clearPlaces(site.Workdir)
	}
	return ctx.Err()
}

// MayAnswer reports whether a pass in the site's lent cache might lean on something that an agent put there,
// so that a landing must run again. Any file might: no tool checks all that it reads from its cache.
func (p Pool) MayAnswer(_ context.Context, site Site) (may bool) {
	workdir, err := os.OpenRoot(site.Workdir)
	if err != nil {
		return true
	}
	defer workdir.Close()
	place := cachePlace(workdir)
	walk(workdir, place, func(name string, entry fs.DirEntry) bool {
		isUsersOwn := entry.Type() == fs.ModeSymlink && !folder.Contains(site.Workdir, filepath.Join(site.Workdir, name))
		isHarmless := entry.IsDir() || isUsersOwn || name == place+"/.gitignore"
		may = may || !isHarmless
		return !may
	})
	return may || !isFolder(workdir, place)
}

// Size is the disk that the caches use, apart from those that are lent, which lie in their tasks' folders.
func (p Pool) Size(ctx context.Context) int64 {
	return diskuse.Of(ctx, p.Dir)
}

// Trim deletes the caches that were used longest ago, until the pool uses no more than most. One that is lent stays.
func (p Pool) Trim(ctx context.Context, most int64) (freed int64) {
	excess := p.Size(ctx) - most
	for _, s := range p.slotsByAge("") {
		if freed >= excess {
			break
		}
		freed += s.delete(ctx)
	}
	return freed
}

// Prune deletes one project's caches, or all for "". One that is lent stays.
func (p Pool) Prune(ctx context.Context, project string) (freed int64) {
	for _, s := range p.slotsByAge(project) {
		freed += s.delete(ctx)
	}
	return freed
}

func (p Pool) slotsByAge(project string) (slots []*slot) {
	projects, _ := os.ReadDir(p.Dir)
	for _, entry := range projects {
		if project == "" || entry.Name() == shortHash(resolved(project)) {
			slots = append(slots, readSlots(filepath.Join(p.Dir, entry.Name()))...)
		}
	}
	slices.SortFunc(slots, func(a, b *slot) int { return a.Used.Compare(b.Used) })
	return slots
}

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:6])
}

// withSlots runs do on a project's folder in the pool and its slots, under that folder's lock.
func (p Pool) withSlots(ctx context.Context, project string, do func(dir string, slots []*slot) error) error {
	dir := filepath.Join(p.Dir, shortHash(resolved(project)))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return locked(ctx, dir, func() error { return do(dir, readSlots(dir)) })
}

func locked(ctx context.Context, dir string, do func() error) error {
	lock := flock.New(filepath.Join(dir, "lock"))
	if _, err := lock.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return err
	}
	return errors.Join(do(), lock.Unlock())
}

func lentTo(slots []*slot, site Site) *slot {
	for _, s := range slots {
		if s.Lent && s.Workdir == site.Workdir && s.Landing == site.Landing {
			return s
		}
	}
	return nil
}

// choose prefers the slot that the site has or had, then the free one that was used last, then a new one.
func choose(dir string, slots []*slot, site Site) *slot {
	slices.SortFunc(slots, func(a, b *slot) int { return b.Used.Compare(a.Used) })
	var own, free *slot
	for _, s := range slots {
		if s.Landing != site.Landing || !s.isFree() {
			continue
		}
		free = cmp.Or(free, s)
		if s.Workdir == site.Workdir {
			own = cmp.Or(own, s)
		}
	}
	chosen := cmp.Or(lentTo(slots, site), own, free)
	for number := 1; chosen == nil; number++ {
		name := filepath.Join(dir, strconv.Itoa(number))
		if !exists(name) {
			chosen = &slot{dir: name, Landing: site.Landing}
		}
	}
	return chosen
}
