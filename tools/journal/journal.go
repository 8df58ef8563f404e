// Package journal changes a set of files all or none, even across a kill, and can take the change back.
//
// A Set is stored, with the bytes that it replaces, before the first file changes. Until the last
// has changed its record is named "pending", and TakeBack undoes a set whose record is still so named.
// The caller keeps two writes to one Journal, or to one target, from running at once.
package journal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"dshbridge/internal/versioned"
	"dshbridge/tools/internal/disk"
)

// stagingPrefix begins the name of each folder that a write puts in its target for a while.
const stagingPrefix = ".dshbridge-apply-"

// IsStaging reports whether a slash-separated path is, or lies in, such a folder of any journal.
func IsStaging(path string) bool { return strings.Contains("/"+path, "/"+stagingPrefix) }

const (
	pendingRecord = "pending"
	doneSuffix    = ".json"
	dataSuffix    = ".data"
)

var format = versioned.Format{Version: 1}

// A Journal is a folder of sets.
type Journal struct {
	Dir string
	ID  string // tells its staging folders from those of other journals with the same target
}

// New begins a set, which the caller closes. The kind is the caller's word for what it does.
func (j Journal) New(kind string) (*Set, error) {
	if err := os.MkdirAll(j.Dir, 0o700); err != nil {
		return nil, err
	}
	last := 0
	files, _ := os.ReadDir(j.Dir)
	for _, file := range files {
		_, _ = fmt.Sscanf(file.Name(), "%d.", &last) // Other names leave it as it is.
	}
	set := &Set{Kind: kind, Name: fmt.Sprintf("%06d", last+1), dir: j.Dir}
	data, err := os.OpenFile(set.dataFile(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	set.data = data
	return set, nil
}

// Load reads the set that Record has stored under a name. One of a later format is versioned.ErrNewer.
func (j Journal) Load(record string) (*Set, error) {
	set := &Set{dir: j.Dir, isRecorded: true}
	if err := format.Read(filepath.Join(j.Dir, record), set); err != nil {
		return nil, err
	}
	return set, nil
}

// Done returns the sets that Write has made, the newest first.
func (j Journal) Done() ([]*Set, error) {
	var sets []*Set
	files, _ := os.ReadDir(j.Dir)
	for _, file := range slices.Backward(files) {
		if !strings.HasSuffix(file.Name(), doneSuffix) {
			continue
		}
		set, err := j.Load(file.Name())
		if err != nil {
			return nil, err
		}
		sets = append(sets, set)
	}
	return sets, nil
}

// writing is held for reading while this process changes files.
var writing sync.RWMutex

// FinishWrites returns once no write of this process is half done.
func FinishWrites() {
	writing.Lock()
	defer writing.Unlock()
}

// Write makes a set's edits in target, all or none, and keeps the set among the done.
// It heeds ctx until the first file changes.
func (j Journal) Write(ctx context.Context, target *os.Root, set *Set) error {
	return j.write(ctx, target, set, func() error {
		return disk.WhileBusy(func() error { return os.Rename(j.pendingFile(), filepath.Join(j.Dir, set.Name+doneSuffix)) })
	})
}

// WriteAndForget is Write for a set that is not kept. It calls last once every file has changed, and
// takes the edits back if that fails.
func (j Journal) WriteAndForget(ctx context.Context, target *os.Root, set *Set, last func() error) error {
	return j.write(ctx, target, set, func() error {
		if err := last(); err != nil {
			return err
		}
		return j.dropPending(set)
	})
}

func (j Journal) write(ctx context.Context, target *os.Root, set *Set, markDone func() error) error {
	writing.RLock()
	defer writing.RUnlock()
	set.Edits = disk.DeletionsFirst(set.Edits, func(e Edit) bool { return e.After.Exists })
	if err := errors.Join(ctx.Err(), BeforeStep()); err != nil {
		return err
	}
	if err := set.Record(pendingRecord); err != nil {
		return err
	}
	w := writer{target: target, staging: j.staging(), set: set}
	err := w.write(ctx, func() error {
		if err := BeforeStep(); err != nil {
			return err
		}
		return markDone()
	})
	isRolledBack := err != nil && !errors.Is(err, ErrPartlyWritten)
	if isRolledBack {
		_ = j.dropPending(set) // If it stays, TakeBack finds nothing to do.
	}
	return err
}

func (j Journal) dropPending(set *Set) error {
	err := os.Remove(j.pendingFile())
	set.isRecorded = err != nil
	return err
}

func (j Journal) pendingFile() string { return filepath.Join(j.Dir, pendingRecord) }

func (j Journal) staging() string { return stagingPrefix + j.ID }
