package worktree

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"dshbridge/tools/git"
)

// merged merges in the form that git stores, and returns the form of the target's file.
func (m *merger) merged(ctx context.Context, c git.Change, ours git.Version, onDisk []byte) ([]byte, error) {
	stored, err1 := m.blobs.Read(ours.ID)
	result, err2 := m.blobs.Read(c.After.ID)
	err := errors.Join(err1, err2)
	if err == nil && ours.ID != c.Before.ID {
		var base []byte
		if base, err = m.blobs.Read(c.Before.ID); err == nil {
			result, err = m.task.mergeText(ctx, stored, base, result)
		}
	}
	switch {
	case err != nil:
		return nil, err
	case isPointer(result) && !isPointer(onDisk) && m.set.Kind == kindApply:
		data, err := m.lfsContent(ctx, c.After.ID, result)
		if err == nil && isPointer(data) && isPointer(stored) {
			err = errPointerEdited
		}
		return data, err
	case ours.ID == c.Before.ID && (m.newRules || !bytes.Contains(onDisk, []byte("\n")) || isPointer(stored)):
		return m.sourceData(ctx, c) // the target's file is no guide to the line ends
	case bytes.Equal(stored, onDisk):
		return result, nil
	case bytes.Equal(stored, toLF(onDisk)):
		return withLineEndsOf(onDisk, result), nil
	}
	return m.checkedOut(ctx, c.Path, result)
}

// isBinary is git's own test.
func isBinary(data []byte) bool { return bytes.IndexByte(data[:min(len(data), 8000)], 0) >= 0 }

const errSameLines = conflict("the same lines changed on both sides")

// mergeText merges three ways. With errSameLines it returns the text with conflict markers, which
// are worded for a refresh.
func (t *Tree) mergeText(ctx context.Context, ours, base, theirs []byte) ([]byte, error) {
	dir, err := os.MkdirTemp(t.path(), "scratch")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	result := filepath.Join(dir, "0")
	args := []string{"merge-file", "--quiet", "-L", taskLabel, "-L", "", "-L", checkoutLabel}
	for i, data := range [][]byte{ours, base, theirs} {
		if isBinary(data) {
			return nil, conflict("binary, and changed on both sides")
		}
		name := filepath.Join(dir, strconv.Itoa(i))
		if err := os.WriteFile(name, data, 0o600); err != nil {
			return nil, err
		}
		args = append(args, name)
	}
	_, err = t.git(dir).Run(ctx, args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() > 0 && exit.ExitCode() < 128 {
		err = errSameLines
	}
	text, unreadable := os.ReadFile(result)
	if unreadable != nil {
		return nil, unreadable
	}
	return text, err
}

// checkedOut applies git's built-in conversions, such as working-tree-encoding.
func (m *merger) checkedOut(ctx context.Context, path string, stored []byte) ([]byte, error) {
	g := m.git.Writer()
	g.Tree = m.target.tree
	cmd := g.Command(ctx, "hash-object", "-w", "--no-filters", "--stdin")
	cmd.Stdin = bytes.NewReader(stored)
	id, err := git.Output(ctx, cmd)
	if err != nil {
		return nil, err
	}
	out, err := g.Run(ctx, "cat-file", "--filters", "--path="+path, strings.TrimSpace(id))
	return []byte(out), err
}
