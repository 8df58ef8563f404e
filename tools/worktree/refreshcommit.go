package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
)

// gitFiles are new versions of files in a copy's .git, in the order to write them.
type gitFiles [][2]string

// commitRefresh prepares a commit of the checkout's changes on the copy's HEAD, so that an agent
// that drops its attempt does not drop them with it. A .git that is in no state for that gets none.
func (c *comparison) commitRefresh(ctx context.Context, next *snapshot, changes []git.Change) (files gitFiles) {
	r := c.copyRepository()
	if len(changes) == 0 || r == nil || r.common != r.dir {
		return nil
	}
	dir, inside := below(c.git.Tree, r.dir)
	if !inside {
		return nil
	}
	g, err := c.openCopyRepository(ctx, r)
	if err != nil || r.copyIndex(g.Dir) != nil {
		return nil
	}
	g.Objects = c.task.path(gitDir, "objects") // which the copy reads too
	commit, err := g.CommitEntries(ctx, g.Head(ctx), next.repo.committer(), "Bring in the checkout's present files\n", git.Afters(changes))
	if err != nil || g.Set(ctx, git.Afters(changes)) != nil {
		return nil
	}
	c.from.RefreshCommit = commit
	names := []string{"HEAD"}
	if ref, _ := g.Run(ctx, "symbolic-ref", "-q", "HEAD"); r.isReftable() {
		names = nil
		for table := range strings.FieldsSeq(disk.ReadSmall(filepath.Join(g.Dir, "reftable", "tables.list"))) {
			names = append(names, "reftable/"+table)
		}
		names = append(names, "reftable/tables.list")
	} else if ref != "" {
		names[0] = strings.TrimSpace(ref)
	}
	for _, name := range append(names, "index") {
		if !git.SafePath(name) {
			return nil
		}
		files = append(files, [2]string{filepath.Join(g.Dir, name), dir + "/" + name})
	}
	return files
}

// writeTo stops at the first file that it cannot write without following a link.
func (files gitFiles) writeTo(copied *os.Root) {
	for _, file := range files {
		from, to := file[0], file[1]
		data, err := os.ReadFile(from)
		if _, obstacle, failed := disk.Look(copied, to); err != nil || failed != nil || obstacle != "" {
			return
		}
		if copied.MkdirAll(filepath.Dir(to), 0o700) != nil {
			return
		}
		lock, err := copied.OpenFile(to+".lock", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return
		}
		_, err = lock.Write(data)
		if errors.Join(err, lock.Close()) != nil || disk.Rename(copied, to+".lock", to) != nil {
			_ = copied.Remove(to + ".lock")
			return
		}
	}
}
