package worktree

import (
	"context"
	"os"
	"strings"
)

// Git's modes.
const (
	modeAbsent     = "000000"
	modeFile       = "100644"
	modeExecutable = "100755"
	modeLink       = "120000"
	modeSubmodule  = "160000"
)

// A version is one state of a file. The zero version is "not there".
type version struct{ mode, id string }

func newVersion(mode, id string) version {
	if mode == modeAbsent {
		return version{}
	}
	return version{mode, id}
}

func (v version) present() bool { return v != version{} }
func (v version) regular() bool { return v.mode == modeFile || v.mode == modeExecutable }

// An entry is a version at a path below the top of the checkout.
type entry struct {
	path string
	version
}

// An indexEntry also has git's tag: H unless something is special about it.
type indexEntry struct {
	entry
	tag byte
}

func (g git) entries(ctx context.Context) ([]indexEntry, error) {
	out, err := g.run(ctx, "ls-files", "-z", "--stage", "-v")
	lines := fields(out)
	entries := make([]indexEntry, len(lines))
	for i, line := range lines { // "H mode id stage\tpath"
		meta, path, _ := strings.Cut(line, "\t")
		entries[i] = indexEntry{entry{path, version{meta[2:8], meta[9 : len(meta)-2]}}, meta[0]}
	}
	return entries, err
}

// versions maps the index's paths to their versions.
func (g git) versions(ctx context.Context) (map[string]version, error) {
	entries, err := g.entries(ctx)
	versions := make(map[string]version, len(entries))
	for _, e := range entries {
		versions[e.path] = e.version
	}
	return versions, err
}

// set puts entries into the index, without flags and to be compared by
// content, and takes out those that are not present.
func (g git) set(ctx context.Context, entries []entry) error {
	var removed, added []string
	for _, e := range entries {
		if e.present() {
			added = append(added, e.mode+" "+e.id+"\t"+e.path)
		} else {
			removed = append(removed, e.path)
		}
	}
	if _, err := g.feed(ctx, removed, "update-index", "-z", "--force-remove", "--stdin"); err != nil {
		return err
	}
	_, err := g.feed(ctx, added, "update-index", "-z", "--index-info")
	return err
}

// capture brings the given entries of the index up to date with the working tree.
func (g git) capture(ctx context.Context, entries []entry, from *start) error {
	root, err := os.OpenRoot(g.tree)
	if err != nil {
		return err
	}
	defer root.Close()
	var gone, there []entry
	var deleted, paths []string
	for _, e := range entries {
		switch info, obstacle, err := look(root, e.path); {
		case err != nil:
			return err
		case info == nil && obstacle == "": // which needs no command of its own
			deleted = append(deleted, e.path)
		case !storable(info):
			gone = append(gone, entry{path: e.path})
		case e.regular() && info.Mode().IsRegular() && from.isLFS(e.path) && g.pointsTo(ctx, e, root):
		default:
			there, paths = append(there, e), append(paths, e.path)
		}
	}
	// Git converts line ends only if the old blob had no CRLF, so the writer must see it.
	if err := g.keep(ctx, there); err != nil {
		return err
	}
	if err := g.set(ctx, gone); err != nil {
		return err
	}
	_, err = g.writer().feed(ctx, append(deleted, paths...), "update-index", "-z", "--add", "--remove", "--replace", "--stdin")
	return err
}
