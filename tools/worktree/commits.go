package worktree

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"
)

// An importer makes commits through one git fast-import, which needs no index and runs no hook.
type importer struct {
	cmd            *exec.Cmd
	in             io.WriteCloser
	stdout, stderr bytes.Buffer
	ref, committer string
	parent         string // of the first commit
}

// importTo starts a line of commits on parent, or on nothing. The ref then names its last one.
func (g git) importTo(ctx context.Context, ref, parent, committer string) (_ *importer, err error) {
	// Unpacking would refresh the times of objects that are the user's too.
	i := &importer{ref: ref, parent: parent, committer: committer}
	i.cmd = g.command(ctx, "-c", "fastimport.unpackLimit=0", "fast-import", "--quiet", "--done", "--force", "--date-format=raw-permissive")
	i.cmd.Stdout, i.cmd.Stderr = &i.stdout, &i.stderr
	if i.in, err = i.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	return i, i.cmd.Start()
}

// commit begins a commit, whose files follow. An empty author is the committer.
// A write that fails shows in finish.
func (i *importer) commit(author, message string) {
	fmt.Fprintf(i.in, "commit %s\nmark :1\nauthor %s\ncommitter %s\ndata %d\n%s\n", i.ref, cmp.Or(author, i.committer), i.committer, len(message), message)
	if i.parent != "" {
		fmt.Fprintf(i.in, "from %s\n", i.parent)
		i.parent = ""
	}
}

// set gives a path a version that git already has, or deletes it.
func (i *importer) set(e entry) {
	if e.present() {
		fmt.Fprintf(i.in, "M %s %s %s\n", e.mode, e.id, quote(e.path))
	} else {
		fmt.Fprintf(i.in, "D %s\n", quote(e.path))
	}
}

// setData gives a path new content.
func (i *importer) setData(path, mode string, data []byte) {
	fmt.Fprintf(i.in, "M %s inline %s\ndata %d\n%s\n", mode, quote(path), len(data), data)
}

// finish returns the last commit. Given a cause, it moves no ref and returns that.
func (i *importer) finish(cause error) (id string, err error) {
	if cause != nil {
		_ = i.cmd.Process.Kill()
		_ = i.cmd.Wait()
		return "", cause
	}
	fmt.Fprint(i.in, "\nget-mark :1\ndone\n")
	_ = i.in.Close()
	if err := i.cmd.Wait(); err != nil {
		return "", fmt.Errorf("git fast-import: %w: %s", err, stderrTail(i.stderr.String()))
	}
	return strings.TrimSpace(i.stdout.String()), nil
}

// commitEntries moves HEAD to a commit that has the given entries on top of parent.
func (g git) commitEntries(ctx context.Context, parent, committer, message string, entries []entry) (string, error) {
	i, err := g.importTo(ctx, "HEAD", parent, committer)
	if err != nil {
		return "", err
	}
	i.commit("", message)
	for _, e := range deletionsFirst(entries, entry.present) {
		i.set(e)
	}
	return i.finish(nil)
}

// committer is the user, now, as a commit names them.
func (r *repository) committer() string {
	plain := strings.NewReplacer("<", "", ">", "", "\n", " ").Replace
	now := time.Now()
	return fmt.Sprintf("%s <%s> %d %s", plain(cmp.Or(r.settings["user.name"], "dshbridge")),
		plain(cmp.Or(r.settings["user.email"], "dshbridge@localhost")), now.Unix(), now.Format("-0700"))
}

// deletionsFirst orders changes so that there is room where a file and a folder swap.
func deletionsFirst[T any](changes []T, stays func(T) bool) []T {
	var deletions, rest []T
	for _, change := range changes {
		if stays(change) {
			rest = append(rest, change)
		} else {
			deletions = append(deletions, change)
		}
	}
	return append(deletions, rest...)
}

// head returns the commit that HEAD names, or nothing before the first.
func (g git) head(ctx context.Context) string {
	id, _ := g.run(ctx, "rev-parse", "-q", "--verify", "HEAD^{commit}")
	return strings.TrimSpace(id)
}

// uncommitted lists how g's index differs from a commit, or from none.
func (g git) uncommitted(ctx context.Context, commit string) (changes []change, err error) {
	if commit == "" {
		entries, err := g.entries(ctx)
		for _, e := range entries {
			changes = append(changes, change{path: e.path, after: e.version})
		}
		return changes, err
	}
	out, err := g.run(ctx, "diff-index", "--cached", "-z", "--raw", "--no-renames", "--ignore-submodules=none", commit, "--")
	changes, _ = parseRaw(fields(out))
	return changes, err
}
