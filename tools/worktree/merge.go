package worktree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
	"dshbridge/tools/journal"
)

// A folderIn is a folder of a working tree.
type folderIn struct {
	*os.Root
	tree   string
	prefix string
}

// A merger works out, file by file, what a folder should hold once it has another working tree's
// changes too. Apply merges from the copy into the checkout, and Refresh the other way.
type merger struct {
	*comparison
	set      *journal.Set
	source   *os.Root
	target   folderIn
	blobs    *git.BlobReader
	found    map[string]fs.FileInfo // the target's files, seen before they were read
	current  map[string]git.Version // those that differ from the starting point
	deleted  map[string]bool        // in the source
	movedTo  map[string]fs.FileMode // the permissions that a moved file had
	newRules bool                   // whether the source changed how git converts files
	// earlierResults names the results of earlier merges. Merging a change into a file
	// that already has it could conflict, or repeat it.
	earlierResults map[string]bool
}

func (c *comparison) newMerger(ctx context.Context, set *journal.Set, source string, target folderIn, changes []git.Change) (*merger, error) {
	m := &merger{
		comparison:     c,
		set:            set,
		target:         target,
		found:          map[string]fs.FileInfo{},
		current:        map[string]git.Version{},
		deleted:        map[string]bool{},
		movedTo:        map[string]fs.FileMode{},
		earlierResults: map[string]bool{},
	}
	err := m.lookAtTarget(ctx, changes)
	if err != nil {
		return nil, err
	}
	m.source, err = os.OpenRoot(source)
	if err != nil {
		return nil, err
	}
	m.blobs, err = c.git.Blobs(ctx)
	if err != nil {
		return nil, errors.Join(err, m.source.Close())
	}
	return m, nil
}

// lookAtTarget notes what the target holds at each changed path.
func (m *merger) lookAtTarget(ctx context.Context, changes []git.Change) error {
	var entries []git.Entry
	going := journal.DeletedFiles{}
	for _, change := range changes {
		m.newRules = m.newRules || filepath.Base(change.Path) == ".gitattributes"
		path, isInside := strings.CutPrefix(change.Path, m.target.prefix)
		if !isInside {
			continue
		}
		info, _, err := disk.Look(m.target.Root, path)
		if err != nil {
			return err
		}
		m.found[path] = info
		if !change.After.Present() {
			m.deleted[path] = true
			going.Add(path, info)
		}
		entries = append(entries, git.Entry{Path: change.Path, Version: change.Before})
	}
	entries = slices.DeleteFunc(entries, func(e git.Entry) bool {
		path := strings.TrimPrefix(e.Path, m.target.prefix)
		return !e.Present() && going.Has(path, m.found[path])
	})
	out, err := m.diff(ctx, m.target.tree, entries, "-z", "--raw")
	own, _ := git.ParseRaw(git.Fields(out))
	for _, change := range own {
		m.current[change.Path] = change.After
	}
	return err
}

func (m *merger) close() {
	m.blobs.Close()
	_ = m.source.Close()
}

// findMoves notes the permissions of moved files, of which git knows only the run bit.
func (m *merger) findMoves(ctx context.Context, changes []git.Change) error {
	var ends []git.Entry
	var addsFile, removesUnusualFile bool
	for _, c := range changes {
		if c.Before.Present() && c.After.Present() {
			continue
		}
		ends = append(ends, git.Entry{Path: c.Path, Version: c.Before})
		addsFile = addsFile || c.After.Regular()
		perm, isFile := m.permissions(c.Path)
		isUnusual := isFile && perm != 0o644 && perm != 0o755
		removesUnusualFile = removesUnusualFile || isUnusual && !c.After.Present()
	}
	if !addsFile || !removesUnusualFile {
		return nil
	}
	out, err := m.diff(ctx, m.git.Tree, ends, "-z", "--name-status", "--find-renames", "--diff-filter=R")
	for move := range slices.Chunk(git.Fields(out), 3) { // a status, the old path, the new
		perm, isFile := m.permissions(move[1])
		if isFile {
			m.movedTo[move[2]] = perm
		}
	}
	return err
}

// permissions are those of a plain file in the checkout.
func (m *merger) permissions(path string) (perm fs.FileMode, isFile bool) {
	info := m.found[m.task.relative(path)]
	if info == nil {
		return 0, false
	}
	return info.Mode().Perm(), info.Mode().IsRegular()
}

// ours is the target's version of a changed file.
func (m *merger) ours(c git.Change) (version git.Version, differs bool) {
	version, differs = m.current[c.Path]
	if !differs {
		version = c.Before
	}
	return version, differs
}

// plan adds the edit for one change, unless that is in place, or returns a conflict.
func (m *merger) plan(ctx context.Context, c git.Change) error {
	path, ok := strings.CutPrefix(c.Path, m.target.prefix)
	if !ok || !git.SafePath(path) {
		return errOutside
	}
	ours, differs := m.ours(c)
	var found fs.FileInfo
	if ours.Present() {
		found = m.found[path]
	}
	switch {
	case ours == c.After, m.isPlainStandIn(ours, c.After):
		return nil
	case ours.Present() && !disk.Storable(found):
		return conflict("changed while it was being read")
	case differs && !c.Before.Present():
		return m.addedOnBothSides(ctx, c, path)
	case differs && !ours.Present():
		return conflict("deleted in the original folder")
	case differs && !c.After.Present():
		return conflict("changed in the original folder, deleted by the task")
	case differs && (!ours.Regular() || !c.Before.Regular() || !c.After.Regular()):
		return conflict("changed on both sides")
	}
	if err := m.refuseEditedPointerIn(ctx, c); err != nil {
		return err
	}
	before, err := journal.ReadContent(m.target.Root, path, found)
	if err != nil {
		return err
	}
	var after journal.Content
	if ours.Regular() && c.After.Regular() {
		after, err = m.updated(ctx, c, ours, before)
	} else if c.After.Present() {
		if err = journal.CheckRoom(m.target.Root, path, m.deleted); err == nil {
			after, err = m.created(ctx, c)
		}
	}
	if err != nil || after.Same(before) {
		return err
	}
	return m.set.Add(path, found, before, after)
}

const errOutside = conflict("outside the task's folder")

// addedOnBothSides is a conflict, but for an LFS file that an earlier apply has moved there.
func (m *merger) addedOnBothSides(ctx context.Context, c git.Change, path string) error {
	if c.After.Regular() && pointsTo(ctx, m.git, git.Entry{Path: path, Version: c.After}, m.target.Root) {
		return nil
	}
	return conflict("added on both sides")
}

// isPlainStandIn reports whether ours is how a checkout without links holds theirs.
func (m *merger) isPlainStandIn(ours, theirs git.Version) bool {
	return !m.from.Symlinks && ours.Regular() && theirs.Mode == git.ModeLink && ours.ID == theirs.ID
}

// created takes the source's file byte for byte.
func (m *merger) created(ctx context.Context, c git.Change) (after journal.Content, err error) {
	after = journal.Content{Exists: true, Mode: 0o666, Umask: true}
	if c.After.Mode == git.ModeLink {
		if m.from.Symlinks {
			after.Mode = fs.ModeSymlink
		}
		after.Data, err = m.blobs.Data(c.After.ID)
		if m.set.Kind == kindRefresh && m.from.Symlinks {
			after.Data = disk.Bytes([]byte(m.refreshedLink(c, string(after.Data.Small()))))
		}
		return after, err
	}
	perm, wasMoved := m.movedTo[c.Path]
	if wasMoved {
		after.Mode = perm
		after.Umask = false
	}
	after.Mode = journal.WithRunBit(after.Mode, c.After.Mode == git.ModeExecutable)
	after.Data, err = m.sourceData(ctx, c)
	return after, err
}

// sourceData reads a changed file. No LFS pointer of a task's is written where the user has its content.
func (m *merger) sourceData(ctx context.Context, c git.Change) (disk.Data, error) {
	data, err := disk.FileData(m.source.OpenFile, c.Path)
	if err == nil && m.set.Kind == kindApply && isPointer(data.Small()) {
		return m.lfsContent(ctx, data.Small())
	}
	return data, err
}

// updated merges the source's content and run bit into the target's file.
func (m *merger) updated(ctx context.Context, c git.Change, ours git.Version, before journal.Content) (after journal.Content, err error) {
	after = before
	if c.After.Mode != c.Before.Mode && c.After.Mode != ours.Mode {
		after.Mode = journal.WithRunBit(after.Mode, c.After.Mode == git.ModeExecutable)
	}
	bringsContent := c.After.ID != c.Before.ID && c.After.ID != ours.ID
	if !bringsContent {
		return after, nil
	}
	if ours.ID != c.Before.ID {
		mark, err := resultMark(c, before.Data)
		if err != nil || m.earlierResults[mark] {
			return after, err
		}
	}
	after.Data, err = m.merged(ctx, c, ours, before.Data)
	if err != nil {
		return after, err
	}
	mark, err := resultMark(c, after.Data)
	m.earlierResults[mark] = true
	return after, err
}

// resultMark stands for "this data has that change in it".
func resultMark(c git.Change, data disk.Data) (string, error) {
	sum, err := data.Digest()
	return digest([]byte(c.Path + "\x00" + c.After.ID + sum)), err
}
