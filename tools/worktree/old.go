package worktree

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
)

// This file serves package oldstore and its callers, which know only the ends of turns.

// A Review is all that a task has made.
type Review = Inspection

// Review is Inspect. Given the number of a turn that has ended, a task without a copy also records
// all since its start for Undo, the first time.
func (t *Tree) Review(ctx context.Context, endedTurn int) (Review, error) {
	if !t.Isolated && endedTurn > t.LastTurn() {
		if _, err := t.endStretch(ctx, &turnLog{Open: &stretch{}, Since: t.lastSetName("")}); err != nil {
			return Review{}, err
		}
		if err := os.WriteFile(t.path("last-turn"), []byte(strconv.Itoa(endedTurn)), 0o600); err != nil {
			return Review{}, err
		}
	}
	return t.Inspect(ctx)
}

// LastTurn is the last turn that Review has recorded, or 0.
func (t *Tree) LastTurn() int {
	var old struct{ Turn int }
	_ = readJSON(t.path(editsDir, oldTurnRecord), &old)
	number, _ := strconv.Atoi(disk.ReadSmall(t.path("last-turn")))
	return max(number, old.Turn)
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
