package worktree

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"slices"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
	"dshbridge/tools/journal"
)

// The labels of a refresh's conflict markers, which no other tool writes.
const (
	taskLabel     = "this task's version"
	checkoutLabel = "the checkout's version"
)

// besideSuffix ends the name under which a copy gets the checkout's side of a clash that markers cannot show.
const besideSuffix = ".checkout-version"

// A Clash is a file that both the task and the checkout had changed when the copy was refreshed.
type Clash struct {
	Path   string // as in File.Path
	Beside string // where the checkout's version is, empty if it was deleted; or nothing, if Path has conflict markers
}

type storedClash struct {
	Path   disk.RawPath `json:"path"`
	Beside disk.RawPath `json:"beside,omitempty"`
}

// markClash plans to show the agent both sides of a change that cannot be merged.
func (m *merger) markClash(ctx context.Context, c git.Change) error {
	found := m.found[c.Path]
	before, err := journal.ReadContent(m.target.Root, c.Path, found)
	if err != nil {
		return err
	}
	text := m.withMarkers(ctx, c, before)
	if text == nil {
		return m.putBeside(ctx, c)
	}
	after := journal.Content{Exists: true, Mode: before.Mode, Umask: !before.Exists, Data: disk.Bytes(text)}
	runs := c.After.Mode == git.ModeExecutable
	ran := c.Before.Mode == git.ModeExecutable
	switch {
	case !before.Exists:
		after.Mode = journal.WithRunBit(0o666, runs)
	case c.After.Present() && runs != ran:
		after.Mode = journal.WithRunBit(before.Mode, runs)
	}
	m.from.Clashes = append(m.from.Clashes, storedClash{Path: disk.RawPath(c.Path)})
	return m.set.Add(c.Path, found, before, after)
}

// putBeside plans to give the checkout's side of a clash a free name. A deleted file comes as an empty one.
func (m *merger) putBeside(ctx context.Context, c git.Change) (err error) {
	after := journal.Content{Exists: true, Mode: 0o666, Umask: true}
	if c.After.Present() {
		after, err = m.created(ctx, c)
		if err != nil {
			return err
		}
	}
	// Where the task has a file in place of one of the checkout's folders, that folder gets the name.
	_, obstacle, err := disk.Look(m.target.Root, c.Path)
	if err != nil {
		return err
	}
	top := cmp.Or(obstacle, c.Path)
	rest := c.Path[len(top):]
	for {
		top += besideSuffix
		taken, _, err := disk.Look(m.target.Root, top)
		if err != nil {
			return err
		}
		if taken == nil {
			break
		}
	}
	m.from.Clashes = append(m.from.Clashes, storedClash{Path: disk.RawPath(c.Path), Beside: disk.RawPath(top + rest)})
	return m.set.Add(top+rest, nil, journal.Content{}, after)
}

// withMarkers returns both sides of a text file between conflict markers, or nil for any other clash.
func (m *merger) withMarkers(ctx context.Context, c git.Change, onDisk journal.Content) []byte {
	ours, _ := m.ours(c)
	var sides [3]disk.Data
	for i, version := range []git.Version{ours, c.Before, c.After} {
		if !version.Present() {
			continue
		}
		data, err := m.blobs.Data(version.ID)
		if err != nil || !version.Regular() || isPointer(data.Small()) {
			return nil
		}
		sides[i] = data
	}
	texts, err := readTexts(sides[0], sides[1], sides[2], onDisk.Data)
	if err != nil {
		return nil
	}
	stored := texts[0]
	model := texts[3]
	text, err := m.task.mergeText(ctx, stored, texts[1], texts[2])
	switch {
	case !errors.Is(err, errSameLines), !onDisk.Exists && journal.CheckRoom(m.target.Root, c.Path, m.deleted) != nil:
		return nil
	case bytes.Equal(stored, model):
		return text
	case bytes.Equal(stored, toLF(model)):
		return withLineEndsOf(model, text)
	}
	return nil
}

// unresolved lists the clashes that the copy still shows.
func (c *comparison) unresolved(copied *os.Root) (clashes []Clash) {
	for _, stored := range c.from.Clashes {
		clash := Clash{Path: c.task.relative(string(stored.Path))}
		isShown := hasMarkers(copied, string(stored.Path))
		if stored.Beside != "" {
			clash.Beside = c.task.relative(string(stored.Beside))
			isShown = stored.isStillBeside(copied)
		}
		if isShown && !slices.Contains(clashes, clash) {
			clashes = append(clashes, clash)
		}
	}
	return clashes
}

func (s storedClash) isStillBeside(copied *os.Root) bool {
	info, _, _ := disk.Look(copied, string(s.Beside))
	return info != nil
}

func hasMarkers(root *os.Root, path string) bool {
	info, _, _ := disk.Look(root, path)
	if info == nil || !info.Mode().IsRegular() {
		return false
	}
	file, _, err := disk.OpenRegular(root.OpenFile, path)
	if err != nil {
		return false
	}
	defer file.Close()
	// A long line comes in pieces, so that memory does not follow the file's size.
	lines := bufio.NewReader(file)
	for beginsLine := true; ; {
		piece, continues, err := lines.ReadLine()
		if err != nil {
			return false
		}
		if beginsLine && isMarker(piece) {
			return true
		}
		beginsLine = !continues
	}
}

func isMarker(line []byte) bool {
	return bytes.HasPrefix(line, []byte("<<<<<<< "+taskLabel)) || bytes.HasPrefix(line, []byte(">>>>>>> "+checkoutLabel))
}

// refuseUnresolved looks for markers in every file that is to be taken, since one may have been moved.
func (c *comparison) refuseUnresolved(ctx context.Context, picked *selection) error {
	if len(c.from.Clashes) == 0 {
		return nil
	}
	copied, err := c.task.openCopy()
	if err != nil {
		return err
	}
	defer copied.Close()
	conflicts := ConflictError{outcome: "taken"}
	for _, change := range picked.changes {
		if ctx.Err() == nil && hasMarkers(copied, change.Path) {
			_ = conflicts.collect(c.task.relative(change.Path), conflict("it still has conflict markers"))
		}
	}
	for _, clash := range c.from.Clashes {
		if clash.Beside == "" || !picked.has(string(clash.Path)) && !picked.has(string(clash.Beside)) {
			continue
		}
		if clash.isStillBeside(copied) {
			_ = conflicts.collect(c.task.relative(string(clash.Path)), conflict(c.task.relative(string(clash.Beside))+" is still beside it"))
		}
	}
	if len(conflicts.Files) > 0 {
		return &UnresolvedError{&conflicts}
	}
	return ctx.Err()
}

// An UnresolvedError is a ConflictError that is the agent's to mend, since the copy has both sides.
type UnresolvedError struct{ *ConflictError }

func (e *UnresolvedError) Unwrap() error { return e.ConflictError }
