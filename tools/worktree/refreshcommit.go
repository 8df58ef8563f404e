package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// gitFiles are new versions of files in a copy's .git, in the order to write them.
type gitFiles [][2]string

// commitRefresh prepares a commit of the checkout's changes on the copy's HEAD, so that an agent
// that drops its attempt does not drop them with it. A .git that is in no state for that gets none.
func (c *comparison) commitRefresh(ctx context.Context, next *snapshot, changes []change) (files gitFiles) {
	r := c.copyRepository()
	if len(changes) == 0 || r == nil || r.common != r.dir {
		return nil
	}
	dir, inside := below(c.git.tree, r.dir)
	if !inside {
		return nil
	}
	g, err := c.openCopyRepository(ctx, r)
	if err != nil || r.copyIndex(g.dir) != nil {
		return nil
	}
	g.objects = c.task.path(gitDir, "objects") // which the copy reads too
	commit, err := g.commitEntries(ctx, g.head(ctx), next.repo.committer(), "Bring in the checkout's present files\n", afters(changes))
	if err != nil || g.set(ctx, afters(changes)) != nil {
		return nil
	}
	c.from.RefreshCommit = commit
	names := []string{"HEAD"}
	if ref, _ := g.run(ctx, "symbolic-ref", "-q", "HEAD"); r.isReftable() {
		names = nil
		for table := range strings.FieldsSeq(readSmall(filepath.Join(g.dir, "reftable", "tables.list"))) {
			names = append(names, "reftable/"+table)
		}
		names = append(names, "reftable/tables.list")
	} else if ref != "" {
		names[0] = strings.TrimSpace(ref)
	}
	for _, name := range append(names, "index") {
		if !safePath(name) {
			return nil
		}
		files = append(files, [2]string{filepath.Join(g.dir, name), dir + "/" + name})
	}
	return files
}

// writeTo stops at the first file that it cannot write without following a link.
func (files gitFiles) writeTo(copied *os.Root) {
	for _, file := range files {
		from, to := file[0], file[1]
		data, err := os.ReadFile(from)
		if _, obstacle, failed := look(copied, to); err != nil || failed != nil || obstacle != "" {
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
		if errors.Join(err, lock.Close()) != nil || rename(copied, to+".lock", to) != nil {
			_ = copied.Remove(to + ".lock")
			return
		}
	}
}
