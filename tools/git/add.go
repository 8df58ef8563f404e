package git

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dshbridge/tools/internal/disk"
)

// Add brings the index up to date with the files of entries, which are in the working tree, and
// takes out the deleted paths. An entry has the version that the index holds so far.
func (g Repo) Add(ctx context.Context, entries []Entry, deleted []string) error {
	// Git converts line ends only if the old blob had no CRLF, so the writer must see it.
	withCR := slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return !e.Regular() || !mayHaveCR(filepath.Join(g.Tree, e.Path)) })
	old, err := g.withoutBigBlobs(ctx, withCR)
	if err != nil {
		return err
	}
	if err := g.Keep(ctx, old); err != nil {
		return err
	}
	paths := slices.Clone(deleted)
	for _, e := range entries {
		paths = append(paths, e.Path)
	}
	return g.streaming(paths, func(g Repo) error {
		_, err := g.Writer().Feed(ctx, paths, "update-index", "-z", "--add", "--remove", "--replace", "--stdin")
		return err
	})
}

// RefreshIndex notes the times of the files that are as the index has them, so that git need not read them again.
func (g Repo) RefreshIndex(ctx context.Context) error {
	stale, err := g.Run(ctx, "diff-files", "-z", "--name-only", "--ignore-submodules")
	if err != nil {
		return err
	}
	return g.streaming(Fields(stale), func(g Repo) error {
		_, err := g.Run(ctx, "update-index", "-q", "--refresh")
		return err
	})
}

// mayHaveCR reads only a small file.
func mayHaveCR(name string) bool {
	data, err := disk.FileData(os.OpenFile, name)
	return err != nil || data.IsLarge() || bytes.IndexByte(data.Small(), '\r') >= 0
}

// withoutBigBlobs returns the entries that are present and at most BigFileThreshold long.
func (g Repo) withoutBigBlobs(ctx context.Context, entries []Entry) ([]Entry, error) {
	out, err := g.feed(ctx, idsOf(entries), "\n", "cat-file", "--batch-check=%(objectname) %(objectsize)")
	isBig := map[string]bool{}
	for line := range strings.Lines(out) {
		var id string
		var size int64
		_, _ = fmt.Sscan(line, &id, &size) // A missing object has no size, and Keep names it.
		isBig[id] = size > BigFileThreshold
	}
	return slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return !e.Present() || isBig[e.ID] }), err
}
