package git

import (
	"context"
	"slices"
	"strings"
)

// Attributes maps each attribute's name to the files that have it, and those to its value.
func (g Repo) Attributes(ctx context.Context, paths []string, names ...string) (map[string]map[string]string, error) {
	found := map[string]map[string]string{}
	for _, name := range names {
		found[name] = map[string]string{}
	}
	out, err := g.Feed(ctx, paths, append([]string{"check-attr", "-z", "--stdin"}, names...)...)
	for record := range slices.Chunk(Fields(out), 3) {
		path := record[0]
		name := record[1]
		value := record[2]
		if value != "unspecified" && value != "unset" {
			found[name][path] = value
		}
	}
	return found, err
}

// Git's modes.
const (
	ModeAbsent     = "000000"
	ModeFile       = "100644"
	ModeExecutable = "100755"
	ModeLink       = "120000"
	ModeSubmodule  = "160000"
)

// A Version is one state of a file. The zero version is "not there".
type Version struct{ Mode, ID string }

// NewVersion takes a mode and an id as a raw diff prints them.
func NewVersion(mode, id string) Version {
	if mode == ModeAbsent {
		return Version{}
	}
	return Version{mode, id}
}

// Present reports whether the file is there.
func (v Version) Present() bool { return v != Version{} }

// Regular reports whether it is a plain file.
func (v Version) Regular() bool { return v.Mode == ModeFile || v.Mode == ModeExecutable }

// An Entry is a version at a path below the top of the checkout.
type Entry struct {
	Path string
	Version
}

// An IndexEntry also has git's tag: H unless something is special about it.
type IndexEntry struct {
	Entry
	Tag byte
}

// Entries lists the index, sorted by path.
func (g Repo) Entries(ctx context.Context) ([]IndexEntry, error) {
	out, err := g.Run(ctx, "ls-files", "-z", "--stage", "-v")
	lines := Fields(out)
	entries := make([]IndexEntry, len(lines))
	for i, line := range lines { // "H mode id stage\tpath"
		meta, path, _ := strings.Cut(line, "\t")
		version := Version{Mode: meta[2:8], ID: meta[9 : len(meta)-2]}
		entries[i] = IndexEntry{Entry: Entry{path, version}, Tag: meta[0]}
	}
	return entries, err
}

// Versions maps the index's paths to their versions.
func (g Repo) Versions(ctx context.Context) (map[string]Version, error) {
	entries, err := g.Entries(ctx)
	versions := make(map[string]Version, len(entries))
	for _, e := range entries {
		versions[e.Path] = e.Version
	}
	return versions, err
}

// Set puts entries into the index, without flags and to be compared by
// content, and takes out those that are not present.
func (g Repo) Set(ctx context.Context, entries []Entry) error {
	var removed, added []string
	for _, e := range entries {
		if e.Present() {
			added = append(added, e.Mode+" "+e.ID+"\t"+e.Path)
		} else {
			removed = append(removed, e.Path)
		}
	}
	if _, err := g.Feed(ctx, removed, "update-index", "-z", "--force-remove", "--stdin"); err != nil {
		return err
	}
	_, err := g.Feed(ctx, added, "update-index", "-z", "--index-info")
	return err
}

// Untracked lists the files that are neither in the index nor ignored. A nested repository ends in a slash.
func (g Repo) Untracked(ctx context.Context) ([]string, error) {
	out, err := g.Run(ctx, g.Pathspec("ls-files", "-z", "--others", "--exclude-standard")...)
	return Fields(out), err
}

// CheckIgnore picks the paths that the rules ignore, and returns them without a folder's slash.
func (g Repo) CheckIgnore(ctx context.Context, paths []string) (map[string]bool, error) {
	asked := make([]string, len(paths))
	for i, path := range paths {
		asked[i] = "./" + strings.TrimSuffix(path, "/") // or a colon in front would be magic
	}
	out, err := g.Feed(ctx, asked, "check-ignore", "-z", "--no-index", "--stdin")
	if ExitCode(err) == 1 {
		err = nil // there are none
	}
	ignored := map[string]bool{}
	for _, path := range Fields(out) {
		ignored[strings.TrimPrefix(path, "./")] = true
	}
	return ignored, err
}
