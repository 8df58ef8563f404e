package journal

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"dshbridge/tools/internal/disk"
)

// HasPending reports whether a write is under way, or a kill has cut one short.
func (j Journal) HasPending() bool { return disk.Exists(j.pendingFile()) }

// Pending loads the set that HasPending tells of.
func (j Journal) Pending() (*Set, error) { return j.Load(pendingRecord) }

// TakeBack undoes as much of the pending set as was made. It leaves the files whose later edits
// are in the way, and returns them. It can itself be killed and repeated, since the record goes last.
func (j Journal) TakeBack(ctx context.Context, target *os.Root, pending *Set, merge Merge) ([]FileConflict, error) {
	made := &Set{Name: pending.Name, dir: pending.dir}
	for i, e := range pending.Edits {
		stillStaged, _, _ := disk.Look(target, stagedName(j.staging(), i))
		if stillStaged == nil {
			made.Edits = append(made.Edits, e)
		}
	}
	reverse, conflicts, err := j.Reverse(ctx, target, pending.Kind, merge, made)
	if err != nil {
		return nil, err
	}
	defer reverse.Close()
	writing.RLock()
	defer writing.RUnlock()
	w := writer{target: target, staging: j.takeBackStaging(), set: reverse}
	if err := w.write(ctx, BeforeStep); err != nil {
		return nil, err
	}
	for _, e := range pending.Edits {
		if !e.Before.Exists {
			pruneFolders(target, string(e.Path))
		}
	}
	if err := os.Remove(j.pendingFile()); err != nil {
		return nil, err
	}
	if len(conflicts) == 0 { // Otherwise it holds the only copy of what those files were.
		_ = os.Remove(pending.dataFile())
	}
	return conflicts, j.RemoveStaging(target)
}

// HasStaging reports whether a staging folder is in the target. A kill can leave one even after
// the write's last step.
func (j Journal) HasStaging(target string) bool {
	return disk.Exists(filepath.Join(target, j.staging())) || disk.Exists(filepath.Join(target, j.takeBackStaging()))
}

// RemoveStaging removes what HasStaging tells of. Nothing may be pending, since TakeBack reads from
// the staging folder which edits were made.
func (j Journal) RemoveStaging(target *os.Root) error {
	return errors.Join(removeStaging(target, j.staging()), removeStaging(target, j.takeBackStaging()))
}

func (j Journal) takeBackStaging() string { return j.staging() + "-back" }
