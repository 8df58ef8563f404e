package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"dshbridge/tools/internal/disk"
)

// A Pack is the path of a pack's two files, without their extension.
type Pack string

// packExtensions has the index last, since that makes git see the pack.
var packExtensions = []string{".pack", ".idx"}

// Pack gathers in g's own store all that the commits after base up to tip add. An empty base is no commit.
func (g Repo) Pack(ctx context.Context, base, tip string) (Pack, error) {
	stem := filepath.Join(g.Objects, "outgoing")
	name, err := g.feed(ctx, revisions(base, tip), "\n", "pack-objects", "-q", "--revs", "--window=0", stem)
	return Pack(stem + "-" + strings.TrimSpace(name)), err
}

// Install copies a pack into an object store, whole or not at all, and returns how to take it out again.
// What a kill leaves is named after the key: the next Install with that key replaces it, and git gc removes it.
func (p Pack) Install(store, key string) (uninstall func(), err error) {
	folder := filepath.Join(store, "pack")
	installed := filepath.Join(folder, "pack"+strings.TrimPrefix(filepath.Base(string(p)), "outgoing"))
	if disk.Exists(installed + ".idx") {
		return func() {}, nil
	}
	if err := disk.MakeFolders(folder); err != nil {
		return nil, err
	}
	staged := filepath.Join(folder, "tmp_pack_"+key)
	uninstall = func() {
		for _, name := range []string{staged, installed + ".idx", installed + ".pack"} {
			_ = os.Remove(name) // Not all of them are there.
		}
	}
	for _, extension := range packExtensions {
		if err := installFile(string(p)+extension, staged, installed+extension); err != nil {
			uninstall()
			return nil, err
		}
	}
	return uninstall, nil
}

// installFile keeps the mode, which git has chosen by the umask and core.sharedRepository.
func installFile(from, staged, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	if err := disk.CopyFile(from, staged); err != nil {
		return err
	}
	file, err := os.OpenFile(staged, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return err
	}
	_ = os.Chmod(staged, info.Mode()) // Not every file system has modes.
	disk.GiveToFolderOwner(staged)
	return disk.WhileBusy(func() error { return os.Rename(staged, to) })
}
