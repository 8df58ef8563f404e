package worktree

import (
	"bytes"
	"context"
	"errors"
	"os"
	"regexp"
	"slices"
)

// The labels of a refresh's conflict markers, which no other tool writes.
const (
	taskLabel     = "this task's version"
	checkoutLabel = "the checkout's version"
)

var markerLine = regexp.MustCompile(`(?m)^(<{7} ` + taskLabel + `|>{7} ` + checkoutLabel + `)`)

// besideSuffix ends the name under which a copy gets the checkout's side of a clash that markers cannot show.
const besideSuffix = ".checkout-version"

// A Clash is a file that both the task and the checkout had changed when the copy was refreshed.
type Clash struct {
	Path   string // as in File.Path
	Beside string // where the checkout's version is, empty if it was deleted; or nothing, if Path has conflict markers
}

type storedClash struct {
	Path   rawPath `json:"path"`
	Beside rawPath `json:"beside,omitempty"`
}

// markClash plans to show the agent both sides of a change that cannot be merged.
func (m *merger) markClash(ctx context.Context, c change) error {
	clash := storedClash{Path: rawPath(c.path)}
	found := m.found[c.path]
	before, err := readContent(m.target.Root, c.path, found)
	if err != nil {
		return err
	}
	if text := m.withMarkers(ctx, c, before); text != nil {
		after := content{Exists: true, Mode: before.Mode, Umask: !before.Exists, data: text}
		if runs := c.after.mode == modeExecutable; !before.Exists {
			after.Mode = withRunBit(0o666, runs)
		} else if c.after.present() && runs != (c.before.mode == modeExecutable) {
			after.Mode = withRunBit(before.Mode, runs)
		}
		m.from.Clashes = append(m.from.Clashes, clash)
		return m.set.add(c.path, found, before, after)
	}

	after := content{Exists: true, Mode: 0o666, Umask: true}
	if c.after.present() {
		if after, err = m.created(ctx, c); err != nil {
			return err
		}
	}
	_, top, err := look(m.target.Root, c.path)
	if top == "" {
		top = c.path
	}
	rest := c.path[len(top):] // where the task has a file in place of one of the checkout's folders
	for taken := true; taken && err == nil; {
		top += besideSuffix
		info, _, failed := look(m.target.Root, top)
		taken, err = info != nil, failed
	}
	clash.Beside = rawPath(top + rest)
	m.from.Clashes = append(m.from.Clashes, clash)
	return errors.Join(err, m.set.add(string(clash.Beside), nil, content{}, after))
}

// withMarkers returns both sides of a text file between conflict markers, or nil for any other clash.
func (m *merger) withMarkers(ctx context.Context, c change, onDisk content) []byte {
	ours, _ := m.ours(c)
	var sides [3][]byte
	for i, v := range []version{ours, c.before, c.after} {
		if !v.present() {
			continue
		}
		var err error
		if sides[i], err = m.blobs.read(v.id); err != nil || !v.regular() || isPointer(sides[i]) {
			return nil
		}
	}
	text, err := m.task.mergeText(ctx, sides[0], sides[1], sides[2])
	switch {
	case !errors.Is(err, errSameLines), !onDisk.Exists && checkRoom(m.target.Root, c.path, m.deleted) != nil:
		return nil
	case bytes.Equal(sides[0], onDisk.data):
		return text
	case bytes.Equal(sides[0], toLF(onDisk.data)):
		return withLineEndsOf(onDisk.data, text)
	}
	return nil
}

// unresolved lists the clashes that the copy still shows.
func (c *comparison) unresolved(copied *os.Root) (clashes []Clash) {
	for _, stored := range c.from.Clashes {
		clash := Clash{Path: c.task.relative(string(stored.Path))}
		if stored.Beside == "" {
			if !hasMarkers(copied, string(stored.Path)) {
				continue
			}
		} else if info, _, _ := look(copied, string(stored.Beside)); info == nil {
			continue
		} else {
			clash.Beside = c.task.relative(string(stored.Beside))
		}
		if !slices.Contains(clashes, clash) {
			clashes = append(clashes, clash)
		}
	}
	return clashes
}

func hasMarkers(root *os.Root, path string) bool {
	if info, _, _ := look(root, path); info == nil || !info.Mode().IsRegular() {
		return false
	}
	data, _ := readFile(root, path)
	return markerLine.Match(data)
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
		if ctx.Err() == nil && hasMarkers(copied, change.path) {
			_ = conflicts.collect(c.task.relative(change.path), conflict("it still has conflict markers"))
		}
	}
	for _, clash := range c.from.Clashes {
		if clash.Beside == "" || !picked.has(string(clash.Path)) && !picked.has(string(clash.Beside)) {
			continue
		}
		if info, _, _ := look(copied, string(clash.Beside)); info != nil {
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
