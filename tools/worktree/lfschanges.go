package worktree

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
)

// lfsContents finds what the pointers of one comparison stand for.
type lfsContents struct {
	checkout string
	stores   []lfsStore
	paths    map[string][]string // where the starting point has each pointer, by its SHA-256
}

func (c *comparison) lfsContents(ctx context.Context) (*lfsContents, error) {
	if c.lfs != nil {
		return c.lfs, nil
	}
	found := &lfsContents{
		checkout: c.task.Root,
		stores:   []lfsStore{c.task.lfsStore()},
		paths:    map[string][]string{},
	}
	if user, err := c.task.repository(ctx); err == nil {
		found.stores = append(found.stores, user.lfsStore())
	}
	if agent := c.copyRepository(); agent != nil {
		found.stores = append(found.stores, agent.lfsStore())
	}
	versions, err := c.git.Versions(ctx)
	if err != nil {
		return nil, err
	}
	blobs, err := c.git.Blobs(ctx)
	if err != nil {
		return nil, err
	}
	defer blobs.Close()
	for _, path := range c.from.LFS {
		version := versions[string(path)]
		if !version.Regular() {
			continue
		}
		blob, err := blobs.Data(version.ID)
		if err != nil {
			return nil, err
		}
		p, isWhole := parsePointer(blob.Small())
		if isWhole {
			found.paths[p.oid] = append(found.paths[p.oid], string(path))
		}
	}
	c.lfs = found
	return found, nil
}

// find names a file that has the content, or nothing.
func (l *lfsContents) find(p pointer) string {
	var names []string
	for _, store := range l.stores {
		names = append(names, store.path(p))
	}
	for _, path := range l.paths[p.oid] {
		names = append(names, filepath.Join(l.checkout, path))
	}
	if i := slices.IndexFunc(names, p.isOf); i >= 0 {
		return names[i]
	}
	return ""
}

// storedLFSContent returns what a pointer stands for, if that is at hand.
func (c *comparison) storedLFSContent(ctx context.Context, text []byte) (disk.Data, bool) {
	p, isWhole := parsePointer(text)
	if !isWhole {
		return disk.Data{}, false
	}
	contents, err := c.lfsContents(ctx)
	if err != nil {
		return disk.Data{}, false
	}
	data, err := disk.FileData(os.OpenFile, contents.find(p))
	return data, err == nil
}

// hasLFSContent reports whether the copy was given the content of an LFS file, and not its pointer.
func (s *start) hasLFSContent(path string) bool {
	_, isStandIn := s.StandIns[strconv.Quote(path)]
	return isStandIn && s.isLFS(path)
}

// useLFSContent replaces the pointers among the versions by what they stand for.
// An LFS file is then compared and merged like any other.
func (c *comparison) useLFSContent(ctx context.Context, versions []*git.Version) error {
	if len(versions) == 0 {
		return nil
	}
	contents, err := c.lfsContents(ctx)
	if err != nil {
		return err
	}
	blobs, err := c.git.Blobs(ctx)
	if err != nil {
		return err
	}
	defer blobs.Close()
	var known []*git.Version
	var names []string
	for _, version := range versions {
		blob, err := blobs.Data(version.ID)
		if err != nil {
			return err
		}
		p, isPointer := parsePointer(blob.Small())
		if !isPointer {
			continue
		}
		name := contents.find(p)
		if name != "" {
			known = append(known, version)
			names = append(names, name)
		}
	}
	ids, err := storeFiles(ctx, c.git, names)
	for i, id := range ids {
		known[i].ID = id
	}
	return err
}

// withoutStandIns drops the candidates that are as the copy was given them, and gives the edited LFS files their earlier content.
func (c *comparison) withoutStandIns(ctx context.Context, candidates []git.Entry) ([]git.Entry, error) {
	if len(c.from.StandIns) == 0 {
		return candidates, nil
	}
	root, err := os.OpenRoot(c.git.Tree)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	candidates = slices.DeleteFunc(candidates, func(e git.Entry) bool { return c.from.StandIns.isUntouched(root, e) })
	var edited []*git.Version
	for i, e := range candidates {
		if c.from.hasLFSContent(e.Path) && holdsContent(filepath.Join(c.git.Tree, e.Path)) {
			edited = append(edited, &candidates[i].Version)
		}
	}
	return candidates, c.useLFSContent(ctx, edited)
}

// withLFSContent returns the changes that a refresh brings, with content on both sides of a modified LFS file.
func (c *comparison) withLFSContent(ctx context.Context, changes []git.Change) ([]git.Change, error) {
	changes = slices.Clone(changes)
	var versions []*git.Version
	for i, change := range changes {
		isModified := change.Before.Regular() && change.After.Regular()
		if isModified && c.from.hasLFSContent(change.Path) && holdsContent(filepath.Join(c.git.Tree, change.Path)) {
			versions = append(versions, &changes[i].Before, &changes[i].After)
		}
	}
	return changes, c.useLFSContent(ctx, versions)
}

// markRefreshedLFS notes the LFS files whose content a refresh has written to the copy.
func (c *comparison) markRefreshedLFS(ctx context.Context, changes []git.Change) {
	root, err := os.OpenRoot(c.git.Tree)
	if err != nil {
		return // without marks, their content is read at each look
	}
	defer root.Close()
	for _, e := range git.Afters(changes) {
		if !c.from.isLFS(e.Path) || !holdsContent(filepath.Join(c.git.Tree, e.Path)) {
			continue
		}
		mark := markIn(root, e)
		if !pointsTo(ctx, c.git, e, root) {
			mark = "edited"
		}
		c.from.StandIns.set(e.Path, mark)
	}
}

// holdsContent reports whether a file is there, and is no pointer.
func holdsContent(name string) bool {
	info, err := os.Lstat(name)
	_, isPointer := readPointer(name)
	return err == nil && info.Mode().IsRegular() && !isPointer
}

const errPointerEdited = conflict("the task edited the LFS pointer, not the content")

var (
	pointerTrace = regexp.MustCompile(`(?i)git-lfs\.github\.com/spec|\boid\W+sha256:`)
	sha256Text   = regexp.MustCompile(`[0-9a-f]{64}`)
)

// refuseEditedPointer fails for text that was made from a pointer, as if that were the file's content.
// Outside LFS, a text may well speak of pointers, so there it must name one of the project's.
func (c *comparison) refuseEditedPointer(ctx context.Context, path string, data []byte) error {
	_, isWhole := parsePointer(data)
	if len(c.from.LFS) == 0 || isWhole || isBinary(data) || !pointerTrace.Match(data) {
		return nil
	}
	contents, err := c.lfsContents(ctx)
	if err != nil {
		return err
	}
	isKnown := func(oid []byte) bool { return len(contents.paths[string(oid)]) > 0 }
	if c.from.isLFS(path) || isPointer(data) || slices.ContainsFunc(sha256Text.FindAll(data, -1), isKnown) {
		return errPointerEdited
	}
	return nil
}

// refuseEditedPointerIn comes before a task's change is merged into the checkout.
func (m *merger) refuseEditedPointerIn(ctx context.Context, c git.Change) error {
	if m.set.Kind != kindApply || len(m.from.LFS) == 0 || !c.After.Regular() {
		return nil
	}
	data, err := disk.FileData(m.source.OpenFile, c.Path)
	if err != nil {
		return err
	}
	return m.refuseEditedPointer(ctx, c.Path, data.Small())
}

// lfsContent returns what to write for a pointer that the task has put in a file: the content,
// unless the user has none either.
func (c *comparison) lfsContent(ctx context.Context, text []byte) (disk.Data, error) {
	data, isFound := c.storedLFSContent(ctx, text)
	if isFound {
		return data, nil
	}
	contents, err := c.lfsContents(ctx)
	if err != nil {
		return disk.Data{}, err
	}
	p, _ := parsePointer(text)
	for _, path := range contents.paths[p.oid] {
		if _, isPointer := readPointer(filepath.Join(c.task.Root, path)); !isPointer {
			return disk.Data{}, conflict("an LFS pointer to what " + c.task.relative(path) + " no longer holds")
		}
	}
	return disk.Bytes(text), nil
}

// asCommitted returns what a branch holds for a file's bytes: a pointer for LFS content, which goes to the
// user's LFS objects, and the content for a pointer that has been moved out of LFS.
func (c *comparison) asCommitted(ctx context.Context, r *repository, e git.Entry, filter string, data disk.Data) (disk.Data, error) {
	if !e.Regular() || data.Size() == 0 {
		return data, nil
	}
	if err := c.refuseEditedPointer(ctx, e.Path, data.Small()); err != nil {
		return disk.Data{}, err
	}
	p, isWhole := parsePointer(data.Small())
	switch {
	case filter != "lfs" && isWhole && len(c.from.LFS) > 0:
		return c.lfsContent(ctx, data.Small())
	case filter != "lfs" || !r.hasFilter("lfs") || isWhole && r.lfsStore().has(p):
		return data, nil
	case isWhole:
		content, isFound := c.storedLFSContent(ctx, data.Small())
		if !isFound { // the user has not fetched it
			return data, nil
		}
		data = content
	}
	p, err := r.lfsStore().add(data)
	return disk.Bytes(p.text()), err
}

// isCommittedThroughLFS reports whether the agent's last commit of a file has the pointer to its present content.
func (c *comparison) isCommittedThroughLFS(ctx context.Context, h history, committed, present git.Version) bool {
	if len(c.from.LFS) == 0 || len(h.commits) == 0 || !present.Regular() || committed.Mode != present.Mode || committed == present {
		return false
	}
	content, isFound := c.storedLFSContent(ctx, h.git.SmallBlob(ctx, committed.ID))
	return isFound && git.IsBlob(content, present.ID)
}
