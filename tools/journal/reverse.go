package journal

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"

	"dshbridge/tools/internal/disk"
)

// Merge returns ours with the changes from base to theirs, or a Conflict.
type Merge func(ctx context.Context, ours, base, theirs disk.Data) (disk.Data, error)

// Reverse plans the edits that take sets back and keep what has been edited since. It changes
// nothing in target. The plan leaves out the files that conflict.
func (j Journal) Reverse(ctx context.Context, target *os.Root, kind string, merge Merge, newestFirst ...*Set) (*Set, []FileConflict, error) {
	plan, err := j.New(kind)
	if err != nil {
		return nil, nil, err
	}
	r := reverser{target: target, merge: merge, plan: plan, deleted: map[string]bool{}, going: DeletedFiles{}}
	made := map[string][]madeEdit{}
	wasThere := map[string]bool{} // before the oldest edit
	for _, set := range newestFirst {
		for _, e := range set.Edits {
			made[string(e.Path)] = append(made[string(e.Path)], madeEdit{e, set})
			wasThere[string(e.Path)] = e.Before.Exists
		}
	}
	// Files that go come first, so that it is known what leaves room for those that come back.
	paths := disk.DeletionsFirst(slices.Sorted(maps.Keys(made)), func(path string) bool { return wasThere[path] })
	var conflicts []FileConflict
	for _, path := range paths {
		err := r.planFile(ctx, path, made[path])
		reason, isConflict := errors.AsType[Conflict](err)
		if isConflict {
			conflicts = append(conflicts, FileConflict{path, reason})
			err = nil
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			plan.Close()
			return nil, nil, err
		}
	}
	return plan, conflicts, nil
}

type madeEdit struct {
	Edit
	set *Set
}

type reverser struct {
	target  *os.Root
	merge   Merge
	plan    *Set
	deleted map[string]bool // by the plan
	going   DeletedFiles
}

func (r *reverser) planFile(ctx context.Context, path string, newestFirst []madeEdit) error {
	found, _, err := disk.Look(r.target, path)
	if err != nil {
		return err
	}
	if r.going.Has(path, found) {
		found = nil
	}
	now, err := ReadContent(r.target, path, found)
	if err != nil {
		return err
	}
	result := now
	for _, e := range newestFirst {
		result, err = r.takeOut(ctx, e, result)
		if err != nil {
			return err
		}
	}
	switch {
	case result.Same(now):
		return nil
	case !result.Exists:
		r.deleted[path] = true
		r.going.Add(path, found)
	case !now.Exists:
		if err := CheckRoom(r.target, path, r.deleted); err != nil {
			return err
		}
	}
	return r.plan.Add(path, found, now, result)
}

// takeOut returns a file as it is now, but without an edit.
func (r *reverser) takeOut(ctx context.Context, e madeEdit, now Content) (Content, error) {
	before, err := e.set.Load(e.Before)
	if err != nil {
		return Content{}, err
	}
	after, err := e.set.Load(e.After)
	if err != nil {
		return Content{}, err
	}
	if before.Regular() && after.Regular() && now.Regular() {
		return r.takeOutOfFile(ctx, before, after, now)
	}
	switch {
	case now.SameData(before):
		return now, nil
	case now.SameData(after):
		return before, nil
	case !now.Exists:
		return Content{}, Conflict("deleted since")
	}
	return Content{}, Conflict("changed since")
}

// takeOutOfFile is takeOut for a plain file, whose data and run bit each go their own way.
func (r *reverser) takeOutOfFile(ctx context.Context, before, after, now Content) (result Content, err error) {
	result = now
	ranBefore := before.Mode&0o100 != 0
	ranAfter := after.Mode&0o100 != 0
	if ranBefore != ranAfter {
		result.Mode = WithRunBit(now.Mode, ranBefore)
	}
	switch {
	case now.SameData(after):
		result.Data = before.Data
	case !now.SameData(before) && !after.SameData(before):
		result.Data, err = r.merge(ctx, now.Data, after.Data, before.Data)
	}
	return result, err
}
