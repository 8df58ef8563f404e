package store

// 7c576a5 and 17c5283 kept a task in several files, whose shapes are known only to migrate*.go.
// Reading converts them in memory. The first save stores the record in one step and then deletes
// them, so a kill leaves either all that was there or the whole record.

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"dshbridge/internal/textfile"
	"dshbridge/internal/versioned"
	"dshbridge/tools/worktree"
)

// What such a task's folder holds beside recordFile. 7c576a5 wrote none of them.
const (
	oldStateFile   = "state.json"
	oldPromptsFile = "prompts.json"
	oldRowFile     = "row.json"
	oldLeftOutFile = "left-out.json"
	oldSizeFile    = "size.json"
	oldWarningFile = "warning.txt"
)

var oldFormat = versioned.Format{Version: 1}

type oldTask struct {
	versioned.Header
	worktree.Tree
	Session string `json:"session"` // empty if the task's creation was cut short
}

// A conversion is what the first save of a converted record has to do.
type conversion struct {
	digests  map[string]string // of the protected files that git does not list
	oldFiles []string
}

// IsAdopted is false for a record of an earlier release, until a bridge has given it its settings.
// Till then nobody knows which DSH has its session, so no supervisor may act on it.
func (r *Record) IsAdopted() bool { return r.Bridge.Address != Address{} }

// migrate converts the task in a folder, and writes nothing.
func (s *Store) migrate(dir string) (*Record, error) {
	r, err := s.convert(dir)
	if !isOld(dir) { // another process has saved it meanwhile, and deleted files that were still to be read
		return s.load(dir)
	}
	return r, err
}

func isOld(dir string) bool {
	return oldFormat.Read(filepath.Join(dir, recordFile), &versioned.Header{}) == nil
}

func (s *Store) convert(dir string) (*Record, error) {
	var old oldTask
	if err := oldFormat.Read(filepath.Join(dir, recordFile), &old); err != nil {
		return nil, err
	}
	r := &Record{
		Session: old.Session, Created: modTime(filepath.Join(dir, recordFile)), Tree: old.Tree,
		Started: old.Session != "", SetUp: true, Briefed: true, conversion: &conversion{},
	}
	r.Tree.Dir = dir
	r.Tree.Locks = s.LocksDir()
	for _, name := range []string{oldStateFile, oldPromptsFile, oldRowFile, oldLeftOutFile, oldSizeFile, oldWarningFile} {
		r.conversion.oldFiles = append(r.conversion.oldFiles, filepath.Join(dir, name))
	}
	if err := r.convertState(); err != nil {
		return nil, err
	}
	prompts, err := readOldPrompts(filepath.Join(dir, oldPromptsFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	r.convertSettings(prompts)
	r.convertPrompts(prompts)
	r.convertCaches(prompts.Last.UpdatedAt)
	warning, _ := textfile.Read(filepath.Join(dir, oldWarningFile)) // most have none
	r.Warning = string(warning)
	if r.Tree.Isolated {
		r.Forks = s.oldForks()[filepath.Base(dir)]
	} else if owner := s.ownerDir(r.Tree.Workdir); owner != "" {
		r.Owner, _ = sessionIn(owner)
	}
	return r, nil
}

// modTime is zero for a file that is not there.
func modTime(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// convertState trusts the place of a copy over the file, since its rename was what closed or reopened it.
func (r *Record) convertState() error {
	var old struct {
		versioned.Header
		Closing
	}
	path := filepath.Join(r.Tree.Dir, oldStateFile)
	err := oldFormat.Read(path, &old)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !versioned.IsDamaged(err) {
		return err
	}
	switch {
	case r.Tree.IsPutAway() && (err != nil || !old.State.IsClosed()):
		r.Closing = Closing{State: Discarded, KeepDays: DefaultKeepDays}
	case err != nil:
		r.Closing = Closing{State: Open}
		return nil
	case r.Tree.Isolated && !r.Tree.IsPutAway():
		r.Closing = Closing{State: Kept}
	default:
		r.Closing = old.Closing
	}
	r.Closing.At = cmp.Or(modTime(path), r.Created)
	return nil
}

// convertCaches takes what was kept for lists. A file that cannot be read is no loss.
func (r *Record) convertCaches(lastChange time.Time) {
	var row struct {
		versioned.Header
		Totals
		Title string    `json:"title"`
		At    time.Time `json:"at"`
	}
	if oldFormat.Read(filepath.Join(r.Tree.Dir, oldRowFile), &row) == nil {
		r.Title = row.Title
		if row.At.After(lastChange) {
			r.Seen.Totals = row.Totals
		}
	}
	var leftOut struct {
		versioned.Header
		Names []string `json:"names"`
	}
	if oldFormat.Read(filepath.Join(r.Tree.Dir, oldLeftOutFile), &leftOut) == nil {
		r.Seen.LeftOut = leftOut.Names
	}
	if r.IsClosed() {
		r.Closing.LeftOut = r.Seen.LeftOut
	}
}

// sessionIn reads a task's session from a record of either version, and its folder if it has no copy.
func sessionIn(dir string) (session, sharedFolder string) {
	var task struct {
		oldTask
		Saved *worktree.Tree `json:"tree"`
	}
	_ = oldFormat.Read(filepath.Join(dir, recordFile), &task) // which fills it from version 2 as well
	tree := cmp.Or(task.Saved, &task.Tree)
	if tree.Isolated {
		return task.Session, ""
	}
	return task.Session, tree.Workdir
}

// oldForks has the sessions that work in each task's copy, by the task's id. It reads every record,
// so it does that once: a later fork adds itself to its owner's record.
func (s *Store) oldForks() map[string][]string {
	s.findForks.Do(func() {
		s.forks = map[string][]string{}
		for _, dir := range s.dirs() {
			session, folder := sessionIn(dir)
			if owner := s.ownerDir(folder); owner != "" && session != "" {
				id := filepath.Base(owner)
				s.forks[id] = slices.Clip(append(s.forks[id], session))
			}
		}
	})
	return s.forks
}

// migrateLimits converts the limits of a session that is no task. It is nil if there are none.
func (s *Store) migrateLimits(session string) (*Record, error) {
	path := string(s.name("limits", session))
	prompts, err := readOldPrompts(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	r := s.newLimitsRecord(session)
	r.Created = modTime(path)
	r.conversion = &conversion{oldFiles: []string{path}}
	r.convertPrompts(prompts)
	return r, nil
}

// writeConverted is the first save of a converted record. Each step before the record's own can be repeated.
func (s *Store) writeConverted(r *Record) error {
	var err error
	switch {
	case r.LimitsOnly:
		err = s.index(r)
	case r.Settings.IsChecked() && r.Tree.Tracked:
		err = r.Tree.AdoptProtection(r.Settings.Protect, r.conversion.digests)
	}
	if err == nil {
		err = format.Write(filepath.Join(r.Tree.Dir, recordFile), r)
	}
	if err != nil {
		return fmt.Errorf("the record of an earlier dshbridge cannot be upgraded: %w", err)
	}
	for _, path := range r.conversion.oldFiles {
		_ = os.Remove(path) // nothing reads one that is left
		_ = os.Remove(path + ".lock")
	}
	r.conversion = nil
	return nil
}
