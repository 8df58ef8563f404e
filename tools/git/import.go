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
// A write to it that fails shows in Finish.
type Importer struct {
	cmd       *exec.Cmd
	in        io.WriteCloser
	stdout    bytes.Buffer
	stderr    bytes.Buffer
	ref       string
	committer string
	parent    string // of the first commit
}

// ImportTo starts a line of commits on parent, or on nothing. The ref then names its last one.
func (g Repo) ImportTo(ctx context.Context, ref, parent, committer string) (*Importer, error) {
	cmd := g.Command(ctx, "fast-import", "--quiet", "--done", "--force", "--date-format=raw-permissive")
	// Unpacking would refresh the times of objects that are the user's too.
	Configure(cmd, "fastimport.unpackLimit", "0")
	// Below this size git holds a blob and the one before it in memory, to try a delta.
	Configure(cmd, "core.bigFileThreshold", "1m")
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	i := &Importer{cmd: cmd, in: in, ref: ref, parent: parent, committer: committer}
	cmd.Stdout = &i.stdout
	cmd.Stderr = &i.stderr
	return i, cmd.Start()
}

// Commit begins a commit, whose files follow. An empty author is the committer.
func (i *Importer) Commit(author, message string) {
	fmt.Fprintf(i.in, "commit %s\nmark :1\n", i.ref)
	fmt.Fprintf(i.in, "author %s\ncommitter %s\n", cmp.Or(author, i.committer), i.committer)
	fmt.Fprintf(i.in, "data %d\n%s\n", len(message), message)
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

// SetData gives a path new content. After an error, pass that to Finish.
func (i *Importer) SetData(path, mode string, data disk.Data) error {
	fmt.Fprintf(i.in, "M %s inline %s\ndata %d\n", mode, Quote(path), data.Size())
	_, err := data.WriteTo(i.in)
	fmt.Fprintln(i.in)
	return err
}

// Finish returns the last commit. Given a cause, it moves no ref and returns that.
func (i *Importer) Finish(cause error) (id string, err error) {
	if cause != nil {
		_ = i.cmd.Process.Kill()
		_ = i.cmd.Wait()
		if i.stderr.Len() > 0 { // Git failed first, and says why.
			return "", failure(i.cmd, cause, i.stderr.String())
		}
		return "", cause
	}
	fmt.Fprint(i.in, "\nget-mark :1\ndone\n")
	_ = i.in.Close()
	if err := i.cmd.Wait(); err != nil {
		return "", failure(i.cmd, err, i.stderr.String())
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
