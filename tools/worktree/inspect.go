package worktree

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
)

// An Inspection is the state of a task's files at one moment.
type Inspection struct {
	Files   []File   // as Changes lists them
	Paths   []string // of the same files, from the top of the checkout
	LeftOut []string // as in Review
	// Fingerprint changes with any change that Files lists and with the starting point, but not with
	// ignored files, commits or a close.
	Fingerprint string
	StartedAt   time.Time // of the starting point
}

// Inspect is Changes, with what it takes to tell later whether the files are still the same.
func (t *Tree) Inspect(ctx context.Context) (Inspection, error) {
	c, err := t.compare(ctx)
	if err != nil {
		return Inspection{}, err
	}
	defer c.close()
	r, err := c.review(ctx)
	changes, started := r.changes, c.from.movedAt()
	if err == nil && len(changes) == 0 {
		err = r.history.refuseUnmerged()
	}
	seen := Inspection{Files: r.files, LeftOut: r.leftOut(true, nil), StartedAt: started, Fingerprint: digest(fmt.Appendf(nil, "%d %#v", started.UnixNano(), changes))}
	for _, change := range changes {
		seen.Paths = append(seen.Paths, change.Path)
	}
	return seen, err
}

// LastWrite is when a file of an inspection or of the starting point was last written, or a folder
// above one. So it also tells of a change that has been taken back, which no inspection lists.
func (t *Tree) LastWrite(ctx context.Context, seen Inspection) (last time.Time, err error) {
	g := t.git(t.tree())
	out, err := g.Run(ctx, g.Pathspec("ls-files", "-z")...)
	names := map[string]bool{}
	for _, name := range slices.Concat(git.Fields(out), seen.Paths, []string{path.Clean(t.Prefix)}) {
		for ; !names[name]; name = path.Dir(name) {
			names[name] = true
		}
	}
	var mu sync.Mutex
	var looks sync.WaitGroup
	for share := range slices.Chunk(slices.Collect(maps.Keys(names)), len(names)/8+1) {
		looks.Go(func() {
			for _, name := range share {
				written := changeTime(filepath.Join(g.Tree, name))
				mu.Lock()
				if written.After(last) && !written.After(time.Now()) {
					last = written
				}
				mu.Unlock()
			}
		})
	}
	looks.Wait()
	return last, err
}

// Unlisted names what Changes does not look into, from the top of the checkout: ignored files,
// ignored folders and submodules. A folder ends in a slash.
func (t *Tree) Unlisted(ctx context.Context) (paths []string, err error) {
	var from start
	if err := readJSON(t.path(startFile), &from); err != nil {
		return nil, err
	}
	ignored, err := listExcluded(ctx, t.git(t.tree()), "--exclude-standard")
	for _, name := range ignored {
		paths = append(paths, string(name))
	}
	for _, name := range from.Nested {
		paths = append(paths, string(name)+"/")
	}
	return paths, err
}

// Digest sums up those files at or below a path that count. It is empty if there are none.
func (t *Tree) Digest(ctx context.Context, top string, counts func(path string) bool) (string, error) {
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
	var sums []byte
	visit := func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case !entry.IsDir() && counts(name):
			sums = fmt.Appendf(sums, "%q %x\n", name, contentSum(root, name))
		}
		return ctx.Err()
	}
	if info.IsDir() {
		err = fs.WalkDir(root.FS(), top, visit)
	} else { // WalkDir would follow a link here
		err = visit(top, fs.FileInfoToDirEntry(info), nil)
	}
	if len(sums) == 0 {
		return "", err
	}
	return digest(sums), err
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
