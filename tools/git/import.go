package git

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os/exec"
	"strings"

	"dshbridge/tools/internal/disk"
)

// An Importer makes commits through one git fast-import, which needs no index and runs no hook.
type Importer struct {
	cmd            *exec.Cmd
	in             io.WriteCloser
	stdout, stderr bytes.Buffer
	ref, committer string
	parent         string // of the first commit
}

// ImportTo starts a line of commits on parent, or on nothing. The ref then names its last one.
func (g Repo) ImportTo(ctx context.Context, ref, parent, committer string) (_ *Importer, err error) {
	// Unpacking would refresh the times of objects that are the user's too.
	i := &Importer{ref: ref, parent: parent, committer: committer}
	i.cmd = g.Command(ctx, "-c", "fastimport.unpackLimit=0", "fast-import", "--quiet", "--done", "--force", "--date-format=raw-permissive")
	i.cmd.Stdout, i.cmd.Stderr = &i.stdout, &i.stderr
	if i.in, err = i.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	return i, i.cmd.Start()
}

// Commit begins a commit, whose files follow. An empty author is the committer.
// A write that fails shows in finish.
func (i *Importer) Commit(author, message string) {
	fmt.Fprintf(i.in, "commit %s\nmark :1\nauthor %s\ncommitter %s\ndata %d\n%s\n", i.ref, cmp.Or(author, i.committer), i.committer, len(message), message)
	if i.parent != "" {
		fmt.Fprintf(i.in, "from %s\n", i.parent)
		i.parent = ""
	}
}

// Set gives a path a version that git already has, or deletes it.
func (i *Importer) Set(e Entry) {
	if e.Present() {
		fmt.Fprintf(i.in, "M %s %s %s\n", e.Mode, e.ID, Quote(e.Path))
	} else {
		fmt.Fprintf(i.in, "D %s\n", Quote(e.Path))
	}
}

// SetData gives a path new content.
func (i *Importer) SetData(path, mode string, data []byte) {
	fmt.Fprintf(i.in, "M %s inline %s\ndata %d\n%s\n", mode, Quote(path), len(data), data)
}

// Finish returns the last commit. Given a cause, it moves no ref and returns that.
func (i *Importer) Finish(cause error) (id string, err error) {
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

// CommitEntries moves HEAD to a commit that has the given entries on top of parent.
func (g Repo) CommitEntries(ctx context.Context, parent, committer, message string, entries []Entry) (string, error) {
	i, err := g.ImportTo(ctx, "HEAD", parent, committer)
	if err != nil {
		return "", err
	}
	i.Commit("", message)
	for _, e := range disk.DeletionsFirst(entries, Entry.Present) {
		i.Set(e)
	}
	return i.Finish(nil)
}
