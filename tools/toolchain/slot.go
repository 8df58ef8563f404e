package toolchain

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"dshbridge/internal/atomicfile"
	"dshbridge/internal/diskuse"
	"dshbridge/tools/internal/disk"
)

// cacheFolder is the name of a lent cache.
const cacheFolder = ".dshbridge-cache"

// places are where a cache may lie in a session's folder, the best first: few tools look into a git folder.
var places = []string{".dshbridge-git/" + cacheFolder, ".git/" + cacheFolder, cacheFolder}

const (
	slotVersion = 1
	slotRecord  = "slot.json"
)

// A slot is one cache of a project's, with the record of who has it. Its folder holds:
//
//	slot.json  the record
//	cache      the cache, while it is not lent
//	at         a link to the lent cache
//	others     what the lent cache needs and no agent may change
//
// The record is written before the cache leaves and after it is back, so that a kill loses no track of it.
type slot struct {
	dir string

	Version int       `json:"version"`
	Landing bool      `json:"landing,omitempty"` // never lent to an agent
	Workdir string    `json:"workdir"`           // where it is, or was last
	Task    string    `json:"task"`              // that took it last
	Lent    bool      `json:"lent,omitempty"`
	Used    time.Time `json:"used"`
}

// readSlots leaves out the slots of a later version. One whose record is lost counts as an agent's, and as free.
func readSlots(dir string) (slots []*slot) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		s := readSlot(filepath.Join(dir, entry.Name()))
		if s.Version <= slotVersion {
			slots = append(slots, s)
		}
	}
	return slots
}

func readSlot(dir string) *slot {
	s := &slot{dir: dir}
	data, _ := atomicfile.Read(filepath.Join(dir, slotRecord))
	_ = json.Unmarshal(data, s)
	return s
}

func (s *slot) save() error {
	s.Version = slotVersion
	s.Used = time.Now()
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(s.dir, slotRecord), data)
}

func (s *slot) home() string { return filepath.Join(s.dir, "cache") }

// isFree is also true if the folder that had the cache is gone.
func (s *slot) isFree() bool { return !s.Lent || !exists(s.Workdir) }

// lend moves the cache to its place in the site's folder, unless it is there.
func (s *slot) lend(site Site, workdir *os.Root, place string) error {
	isThere := s.Lent && s.Workdir == site.Workdir && isFolder(workdir, place)
	// Each landing has other code in the same folder.
	servedOtherCode := site.Landing || s.Task != site.Name || s.Workdir != site.Workdir
	if servedOtherCode {
		if err := handOver(s.home()); err != nil {
			return err
		}
	}
	s.Workdir = site.Workdir
	s.Task = site.Name
	s.Lent = true
	if err := s.save(); err != nil {
		return err
	}
	if isThere || !exists(s.home()) {
		return nil
	}
	// It goes by way of the folder's top, the one path there in which an agent can put no link.
	// Where it cannot be moved, as to another file system, the task starts with an empty cache.
	if remove(workdir, cacheFolder) == nil && os.Rename(s.home(), filepath.Join(site.Workdir, cacheFolder)) == nil && place != cacheFolder {
		_ = remove(workdir, place)
		_ = workdir.Rename(cacheFolder, place)
	}
	return nil
}

// takeBack moves the cache home. What cannot be moved is left to clearPlaces.
func (s *slot) takeBack() {
	workdir, err := os.OpenRoot(s.Workdir)
	if err != nil {
		return
	}
	defer workdir.Close()
	place := cachePlace(workdir)
	if place != cacheFolder && isFolder(workdir, place) {
		_ = remove(workdir, cacheFolder)
		_ = workdir.Rename(place, cacheFolder)
	}
	if exists(s.home()) || os.Rename(filepath.Join(s.Workdir, cacheFolder), s.home()) != nil {
		return
	}
	info, err := os.Lstat(s.home())
	if err == nil && !info.IsDir() {
		_ = os.Remove(s.home())
	}
}

// pointAt returns a path to the lent cache that is the same for every task, or its own path where no link can be made.
// Go and Cargo compile a dependency anew when the path of its source changes.
func (s *slot) pointAt(cache string) string {
	link := filepath.Join(s.dir, "at")
	target, _ := os.Readlink(link)
	if target == cache {
		return link
	}
	_ = os.Remove(link)
	_ = os.Symlink(cache, link)
	if !exists(link) {
		return cache
	}
	return link
}

// delete removes a slot that is free, and returns the disk that this freed.
func (s *slot) delete(ctx context.Context) (freed int64) {
	_ = locked(ctx, filepath.Dir(s.dir), func() error {
		if !readSlot(s.dir).isFree() {
			return nil
		}
		size := diskuse.Of(ctx, s.dir)
		// Half a cache must not be lent, so it is first put out of use in one step.
		_ = os.Rename(s.home(), s.home()+"-"+time.Now().Format("150405.000000"))
		err := disk.RemoveAll(s.dir)
		freed = size - diskuse.Of(ctx, s.dir)
		return err
	})
	return freed
}

func cachePlace(workdir *os.Root) string {
	index := slices.IndexFunc(places, func(place string) bool { return isFolder(workdir, path.Dir(place)) })
	if index < 0 {
		return cacheFolder
	}
	return places[index]
}

// openCache opens the cache at a place, or makes an empty one there.
func openCache(workdir *os.Root, place string) (*os.Root, error) {
	if !isFolder(workdir, place) {
		_ = workdir.Remove(place)
		if err := workdir.Mkdir(place, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	cache, err := workdir.OpenRoot(place)
	if err == nil {
		writeIn(cache, ".gitignore", "*\n")
	}
	return cache, err
}

// clearPlaces removes each cache from a session's folder.
func clearPlaces(dir string) {
	workdir, err := os.OpenRoot(dir)
	if err != nil {
		return
	}
	defer workdir.Close()
	for _, place := range places {
		if holds(workdir, place) {
			_ = remove(workdir, place)
		}
	}
}

// handOver readies a cache for other code than it last served. If that fails, it is deleted.
func handOver(dir string) error {
	cache, err := os.OpenRoot(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = errors.Join(forgetProject(cache), cache.Close())
	}
	if err != nil {
		return disk.RemoveAll(dir)
	}
	return nil
}
