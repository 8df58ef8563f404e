package git

import (
	"context"
	"errors"
	"os/exec"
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
		if path, name, value := record[0], record[1], record[2]; value != "unspecified" && value != "unset" {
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

func NewVersion(mode, id string) Version {
	if mode == ModeAbsent {
		return Version{}
	}
	return Version{mode, id}
}

func (v Version) Present() bool { return v != Version{} }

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

func (g Repo) Entries(ctx context.Context) ([]IndexEntry, error) {
	out, err := g.Run(ctx, "ls-files", "-z", "--stage", "-v")
	lines := Fields(out)
	entries := make([]IndexEntry, len(lines))
	for i, line := range lines { // "H mode id stage\tpath"
		meta, path, _ := strings.Cut(line, "\t")
		entries[i] = IndexEntry{Entry{path, Version{meta[2:8], meta[9 : len(meta)-2]}}, meta[0]}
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
	if exit, is := errors.AsType[*exec.ExitError](err); is && exit.ExitCode() == 1 {
		err = nil // there are none
	}
	ignored := map[string]bool{}
	for _, path := range Fields(out) {
		ignored[strings.TrimPrefix(path, "./")] = true
	}
	return ignored, err
}
