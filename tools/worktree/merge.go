package worktree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A folderIn is a folder of a working tree.
type folderIn struct {
	*os.Root
	tree, prefix string
}

// A merger works out, file by file, what a folder should hold once it has another working tree's
// changes too. Apply merges from the copy into the checkout, and Refresh the other way.
type merger struct {
	*comparison
	set      *editSet
	source   *os.Root
	target   folderIn
	blobs    *blobReader
	found    map[string]fs.FileInfo // the target's files, seen before they were read
	current  map[string]version     // those that differ from the starting point
	deleted  map[string]bool        // in the source
	movedTo  map[string]fs.FileMode // the permissions that a moved file had
	newRules bool                   // whether the source changed how git converts files
	// journal names the results of earlier merges. Merging a change into a file
	// that already has it could conflict, or repeat it.
	journal map[string]bool
}

func (c *comparison) newMerger(ctx context.Context, set *editSet, source string, target folderIn, changes []change) (*merger, error) {
	m := &merger{
		comparison: c, set: set, target: target,
		found: map[string]fs.FileInfo{}, current: map[string]version{}, deleted: map[string]bool{}, journal: map[string]bool{},
	}
	var entries []entry
	going := deletedFiles{}
	for _, change := range changes {
		m.newRules = m.newRules || filepath.Base(change.path) == ".gitattributes"
		if path, ok := strings.CutPrefix(change.path, target.prefix); ok {
			info, _, err := look(target.Root, path)
			if err != nil {
				return nil, err
			}
			if m.found[path], m.deleted[path] = info, !change.after.present(); m.deleted[path] {
				going.add(path, info)
			}
			entries = append(entries, entry{change.path, change.before})
		}
	}
	entries = slices.DeleteFunc(entries, func(e entry) bool {
		path := strings.TrimPrefix(e.path, target.prefix)
		return !e.present() && going.has(path, m.found[path])
	})
	out, err := c.diff(ctx, target.tree, entries, "-z", "--raw")
	if err != nil {
		return nil, err
	}
	own, _ := parseRaw(fields(out))
	for _, change := range own {
		m.current[change.path] = change.after
	}
	if m.source, err = os.OpenRoot(source); err != nil {
		return nil, err
	}
	if m.blobs, err = c.git.blobs(ctx); err != nil {
		return nil, errors.Join(err, m.source.Close())
	}
	return m, nil
}

func (m *merger) close() {
	m.blobs.close()
	_ = m.source.Close()
}

// findMoves notes the permissions of moved files, of which git knows only the run bit.
func (m *merger) findMoves(ctx context.Context, changes []change) error {
	var ends []entry
	var added, special bool
	for _, c := range changes {
		if !c.before.present() || !c.after.present() {
			ends, added = append(ends, entry{c.path, c.before}), added || c.after.regular()
		}
		if info := m.found[m.task.relative(c.path)]; !c.after.present() && info != nil && info.Mode().IsRegular() {
			special = special || info.Mode().Perm() != 0o644 && info.Mode().Perm() != 0o755
		}
	}
	if !added || !special {
		return nil
	}
	out, err := m.diff(ctx, m.git.tree, ends, "-z", "--name-status", "--find-renames", "--diff-filter=R")
	m.movedTo = map[string]fs.FileMode{}
	for move := range slices.Chunk(fields(out), 3) {
		if info := m.found[m.task.relative(move[1])]; info != nil && info.Mode().IsRegular() {
			m.movedTo[move[2]] = info.Mode().Perm()
		}
	}
	return err
}

// ours is the target's version of a changed file.
func (m *merger) ours(c change) (_ version, differs bool) {
	if ours, differs := m.current[c.path]; differs {
		return ours, true
	}
	return c.before, false
}

// plan adds the edit for one change, unless that is in place, or returns a conflict.
func (m *merger) plan(ctx context.Context, c change) error {
	path, ok := strings.CutPrefix(c.path, m.target.prefix)
	if !ok || !safePath(path) {
		return errOutside
	}
	ours, differs := m.ours(c)
	var found fs.FileInfo
	if ours.present() {
		found = m.found[path]
	}
	switch {
	case ours == c.after, m.isPlainStandIn(ours, c.after):
		return nil
	case ours.present() && !storable(found):
		return conflict("changed while it was being read")
	case differs && !c.before.present():
		return m.addedOnBothSides(ctx, c, path)
	case differs && !ours.present():
		return conflict("deleted in the original folder")
	case differs && !c.after.present():
		return conflict("changed in the original folder, deleted by the task")
	case differs && (!ours.regular() || !c.before.regular() || !c.after.regular()):
		return conflict("changed on both sides")
	}
	before, err := readContent(m.target.Root, path, found)
	if err != nil {
		return err
	}
	var after content
	if ours.regular() && c.after.regular() {
		after, err = m.updated(ctx, c, ours, before)
	} else if c.after.present() {
		if err = checkRoom(m.target.Root, path, m.deleted); err == nil {
			after, err = m.created(ctx, c)
		}
	}
	if err != nil || after.sameData(before) && after.Mode == before.Mode {
		return err
	}
	return m.set.add(path, found, before, after)
}

const errOutside = conflict("outside the task's folder")

// addedOnBothSides is a conflict, but for an LFS file that an earlier apply has moved there.
func (m *merger) addedOnBothSides(ctx context.Context, c change, path string) error {
	if c.after.regular() && m.git.pointsTo(ctx, entry{path, c.after}, m.target.Root) {
		return nil
	}
	return conflict("added on both sides")
}

// isPlainStandIn reports whether ours is how a checkout without links holds theirs.
func (m *merger) isPlainStandIn(ours, theirs version) bool {
	return !m.from.Symlinks && ours.regular() && theirs.mode == modeLink && ours.id == theirs.id
}

// created takes the source's file byte for byte.
func (m *merger) created(ctx context.Context, c change) (after content, err error) {
	after = content{Exists: true, Mode: 0o666, Umask: true}
	if c.after.mode == modeLink {
		if m.from.Symlinks {
			after.Mode = fs.ModeSymlink
		}
		after.data, err = m.blobs.read(c.after.id)
		return after, err
	}
	if perm, moved := m.movedTo[c.path]; moved {
		after.Mode, after.Umask = perm, false
	}
	after.Mode = withRunBit(after.Mode, c.after.mode == modeExecutable)
	after.data, err = m.sourceData(ctx, c)
	return after, err
}

// sourceData reads a changed file. A copy has LFS pointers where the checkout has their content.
func (m *merger) sourceData(ctx context.Context, c change) ([]byte, error) {
	if m.set.Kind == kindRefresh && m.from.isLFS(c.path) {
		return m.blobs.read(c.after.id)
	}
	data, err := readFile(m.source, c.path)
	if err == nil && m.set.Kind == kindApply && isPointer(data) {
		return m.lfsContent(ctx, c.after.id, data)
	}
	return data, err
}

// updated merges the source's content and run bit into the target's file.
func (m *merger) updated(ctx context.Context, c change, ours version, before content) (after content, err error) {
	after = before
	if c.after.mode != c.before.mode && c.after.mode != ours.mode {
		after.Mode = withRunBit(after.Mode, c.after.mode == modeExecutable)
	}
	mark := func(data []byte) string { return digest([]byte(c.path + "\x00" + c.after.id + digest(data))) }
	if c.after.id != c.before.id && c.after.id != ours.id && (ours.id == c.before.id || !m.journal[mark(before.data)]) {
		if after.data, err = m.merged(ctx, c, ours, before.data); err != nil {
			return after, err
		}
		m.journal[mark(after.data)] = true
	}
	return after, nil
}
