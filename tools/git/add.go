package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dshbridge/tools/internal/disk"
)

// BigFileThreshold is the size above which git streams a file, and calls it binary.
// The configuration in a Repo's Dir must give it as core.bigFileThreshold.
const BigFileThreshold = 64 << 20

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
	var streamed []Entry
	for _, e := range entries {
		version, err := g.storeIfBig(ctx, e)
		switch {
		case err != nil:
			return err
		case version.Present():
			streamed = append(streamed, Entry{e.Path, version})
		default:
			paths = append(paths, e.Path)
		}
	}
	if _, err := g.Writer().Feed(ctx, paths, "update-index", "-z", "--add", "--remove", "--replace", "--stdin"); err != nil {
		return err
	}
	return g.Set(ctx, streamed)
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

// storeIfBig stores a big file that has no line ends to convert. Under a rule such as text=auto,
// git would read all of it into memory to find that out. For any other file the version is zero.
func (g Repo) storeIfBig(ctx context.Context, e Entry) (Version, error) {
	if !g.Throwaway {
		return Version{}, nil
	}
	name := filepath.Join(g.Tree, e.Path)
	info, err := os.Lstat(name)
	if err != nil {
		return Version{}, err
	}
	isBig := info.Mode().IsRegular() && info.Size() > BigFileThreshold
	if !isBig || isTextWithCR(name) {
		return Version{}, nil
	}
	mode := ModeFile
	hasRunBits, _ := g.Run(ctx, "config", "--type=bool", "--default=true", "core.filemode")
	if strings.TrimSpace(hasRunBits) == "false" && e.Regular() {
		mode = e.Mode
	} else if strings.TrimSpace(hasRunBits) == "true" && info.Mode()&0o100 != 0 {
		mode = ModeExecutable
	}
	id, err := g.Writer().Run(ctx, "hash-object", "-w", "--no-filters", "--", e.Path)
	return Version{mode, strings.TrimSpace(id)}, err
}

// isTextWithCR is true, too, for a file that cannot be read.
func isTextWithCR(name string) bool {
	data, err := disk.FileData(os.OpenFile, name)
	if err != nil {
		return true
	}
	var scan textScan
	_, err = data.WriteTo(&scan)
	return !errors.Is(err, errBinary) && (scan.hasCR || err != nil)
}

var errBinary = errors.New("the file is binary")

// A textScan fails at the first NUL.
type textScan struct{ hasCR bool }

func (s *textScan) Write(piece []byte) (int, error) {
	if bytes.IndexByte(piece, 0) >= 0 {
		return 0, errBinary
	}
	s.hasCR = s.hasCR || bytes.IndexByte(piece, '\r') >= 0
	return len(piece), nil
}
