package worktree

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
)

// merged merges in the form that git stores, and returns the form of the target's file.
func (m *merger) merged(ctx context.Context, c git.Change, ours git.Version, onDisk disk.Data) (disk.Data, error) {
	stored, err := m.blobs.Data(ours.ID)
	if err != nil {
		return disk.Data{}, err
	}
	result, err := m.mergedBlob(ctx, c, ours, stored)
	if err != nil {
		return disk.Data{}, err
	}
	if m.set.Kind == kindApply && isPointer(result.Small()) && !isPointer(onDisk.Small()) {
		content, err := m.lfsContent(ctx, result.Small())
		if err == nil && isPointer(content.Small()) && isPointer(stored.Small()) {
			err = errPointerEdited
		}
		return content, err
	}
	isTargetUnchanged := ours.ID == c.Before.ID
	showsLineEnds := !m.newRules && !isPointer(stored.Small()) && hasLines(onDisk)
	switch {
	case isTargetUnchanged && !showsLineEnds:
		return m.sourceData(ctx, c)
	case git.IsBlob(onDisk, ours.ID):
		return result, nil
	}
	return m.converted(ctx, c.Path, result, ours, onDisk)
}

// mergedBlob is the source's version, with what the target has changed since the starting point.
func (m *merger) mergedBlob(ctx context.Context, c git.Change, ours git.Version, stored disk.Data) (disk.Data, error) {
	theirs, err := m.blobs.Data(c.After.ID)
	if err != nil || ours.ID == c.Before.ID {
		return theirs, err
	}
	base, err := m.blobs.Data(c.Before.ID)
	if err != nil {
		return disk.Data{}, err
	}
	texts, err := readTexts(stored, base, theirs)
	if err != nil {
		return disk.Data{}, err
	}
	text, err := m.task.mergeText(ctx, texts[0], texts[1], texts[2])
	return disk.Bytes(text), err
}

// converted gives a text the line ends or the encoding in which the target's file differs from its blob.
func (m *merger) converted(ctx context.Context, path string, result disk.Data, ours git.Version, onDisk disk.Data) (disk.Data, error) {
	text, err1 := result.ReadAll()
	model, err2 := onDisk.ReadAll()
	if err := errors.Join(err1, err2); err != nil {
		return disk.Data{}, err
	}
	if git.IsBlob(disk.Bytes(toLF(model)), ours.ID) {
		return disk.Bytes(withLineEndsOf(model, text)), nil
	}
	text, err := m.checkedOut(ctx, path, text)
	return disk.Bytes(text), err
}

// hasLines looks only at the start of large data.
func hasLines(data disk.Data) bool {
	head, _ := data.Head(disk.MaxSmall) // What cannot be read fails when it is stored.
	return bytes.Contains(head, []byte("\n"))
}

// binaryProbe is how many bytes git looks at to tell binary from text.
const binaryProbe = 8000

const errBinary = conflict("binary, and changed on both sides")

// readTexts brings the sides of a merge into memory, unless one is binary.
func readTexts(sides ...disk.Data) ([][]byte, error) {
	for _, side := range sides {
		head, err := side.Head(binaryProbe)
		if err != nil {
			return nil, err
		}
		if isBinary(head) {
			return nil, errBinary
		}
	}
	var texts [][]byte
	for _, side := range sides {
		text, err := side.ReadAll()
		if err != nil {
			return nil, err
		}
		texts = append(texts, text)
	}
	return texts, nil
}

// isBinary is git's own test.
func isBinary(data []byte) bool { return bytes.IndexByte(data[:min(len(data), binaryProbe)], 0) >= 0 }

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
		name := filepath.Join(dir, strconv.Itoa(i))
		if err := os.WriteFile(name, data, 0o600); err != nil {
			return nil, err
		}
		args = append(args, name)
	}
	_, err = t.git(dir).Run(ctx, args...)
	conflicts := git.ExitCode(err)
	if conflicts > 0 && conflicts < git.Fatal {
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

// mergeOnDisk merges files as a folder holds them, where git may have converted the line ends of only some.
func (t *Tree) mergeOnDisk(ctx context.Context, ours, base, theirs disk.Data) (disk.Data, error) {
	texts, err := readTexts(ours, base, theirs)
	if err != nil {
		return disk.Data{}, err
	}
	text, err := t.mergeText(ctx, texts[0], texts[1], texts[2])
	if errors.Is(err, errSameLines) {
		text, err = t.mergeText(ctx, toLF(texts[0]), toLF(texts[1]), toLF(texts[2]))
		text = withLineEndsOf(texts[0], text)
	}
	return disk.Bytes(text), err
}
