package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"dshbridge/tools/internal/disk"
)

// Borrow places the objects of the stores in from into the store to, so that
// they outlive the owner's garbage collection. Place is os.Link or the like.
func Borrow(ctx context.Context, from []string, to string, place func(from, to string) error) (err error) {
	// A file that vanishes has just been repacked, and the next round finds it.
	for range 3 {
		if err = borrowOnce(ctx, from, to, place); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return err
}

func borrowOnce(ctx context.Context, from []string, to string, place func(from, to string) error) error {
	for _, store := range from {
		folders, err := os.ReadDir(store)
		if err != nil {
			return err
		}
		var loose errgroup.Group
		loose.SetLimit(4)
		for _, folder := range folders {
			name := folder.Name()
			if len(name) == 2 {
				loose.Go(func() error { return borrowFolder(ctx, filepath.Join(store, name), filepath.Join(to, name), place) })
			}
		}
		// Packs come last, since objects move from loose files into them.
		if err := loose.Wait(); err != nil {
			return err
		}
		packs := filepath.Join(store, "pack")
		if disk.Exists(packs) {
			if err := borrowFolder(ctx, packs, filepath.Join(to, "pack"), place); err != nil {
				return err
			}
		}
	}
	return nil
}

func borrowFolder(ctx context.Context, from, to string, place func(from, to string) error) error {
	files, err := os.ReadDir(from)
	if err := errors.Join(err, ctx.Err(), os.MkdirAll(to, 0o700)); err != nil {
		return err
	}
	for _, file := range files {
		name := file.Name()
		isPack := !strings.HasPrefix(name, ".") && (strings.HasSuffix(name, ".pack") || strings.HasSuffix(name, ".idx"))
		isLoose := strings.Trim(name, "0123456789abcdef") == ""
		if !file.Type().IsRegular() || !isPack && !isLoose {
			continue
		}
		if err := place(filepath.Join(from, name), filepath.Join(to, name)); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// LinkOrCopy copies an object where it cannot be linked, as across file systems.
func LinkOrCopy(from, to string) error {
	if os.Link(from, to) == nil {
		return nil
	}
	return CopyObject(from, to)
}

// CopyObject skips one that is already there, so it must never leave half of one.
func CopyObject(from, to string) error {
	if disk.Exists(to) {
		return nil
	}
	if err := disk.CopyFile(from, to+".tmp"); err != nil {
		return err
	}
	return disk.WhileBusy(func() error { return os.Rename(to+".tmp", to) })
}

// Keep copies the blobs of entries into g's own object store.
func (g Repo) Keep(ctx context.Context, entries []Entry) error {
	_, err := g.feed(ctx, idsOf(entries), "\n", "pack-objects", "-q", "--window=0", filepath.Join(g.Objects, "pack", "pack"))
	return err
}

// idsOf passes over the entries that are not present.
func idsOf(entries []Entry) (ids []string) {
	for _, e := range entries {
		if e.Present() {
			ids = append(ids, e.ID)
		}
	}
	return ids
}
