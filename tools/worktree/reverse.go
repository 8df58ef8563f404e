package worktree

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"

	"dshbridge/tools/internal/disk"
	"dshbridge/tools/journal"
)

// reverse plans the edits that take sets back, and changes nothing in target. They leave out the conflicts.
func (t *Tree) reverse(ctx context.Context, target *os.Root, kind string, newestFirst ...*journal.Set) (*journal.Set, *ConflictError, error) {
	plan, err := t.newEditSet(kind)
	if err != nil {
		return nil, nil, err
	}
	r := reverser{task: t, target: target, plan: plan, made: map[string][]madeEdit{}, deleted: map[string]bool{}, going: deletedFiles{}}
	for _, set := range newestFirst {
		for _, e := range set.Edits {
			r.made[string(e.Path)] = append(r.made[string(e.Path)], madeEdit{e, set})
		}
	}
	// Files that go come first, so that it is known what leaves room for those that come back.
	paths := disk.DeletionsFirst(slices.Sorted(maps.Keys(r.made)), func(path string) bool { return r.made[path][len(r.made[path])-1].Before.Exists })
	conflicts := &ConflictError{outcome: "undone"}
	for _, path := range paths {
		if err := conflicts.collect(path, errors.Join(ctx.Err(), r.planFile(ctx, path))); err != nil {
			plan.Close()
			return nil, nil, err
		}
	}
	return plan, conflicts, nil
}

type madeEdit struct {
	journal.Edit
	set *journal.Set
}

type reverser struct {
	task    *Tree
	target  *os.Root
	plan    *journal.Set
	made    map[string][]madeEdit // the newest first
	deleted map[string]bool       // by the plan
	going   deletedFiles
}

func (r *reverser) planFile(ctx context.Context, path string) error {
	found, _, err := disk.Look(r.target, path)
	if err != nil {
		return err
	}
	if r.going.has(path, found) {
		found = nil
	}
	now, err := journal.ReadContent(r.target, path, found)
	if err != nil {
		return err
	}
	result := now
	for _, e := range r.made[path] {
		before, err1 := e.set.Load(e.Before)
		after, err2 := e.set.Load(e.After)
		if err = errors.Join(err1, err2); err == nil {
			result, err = r.task.takeOut(ctx, before, after, result)
		}
		if err != nil {
			return err
		}
	}
	switch {
	case result.SameData(now) && result.Mode == now.Mode:
		return nil
	case !result.Exists:
		r.deleted[path] = true
		r.going.add(path, found)
	case !now.Exists:
		if err := checkRoom(r.target, path, r.deleted); err != nil {
			return err
		}
	}
	return r.plan.Add(path, found, now, result)
}

// takeOut returns a file as it is now, but without the change from before to after.
func (t *Tree) takeOut(ctx context.Context, before, after, now journal.Content) (result journal.Content, err error) {
	result = now
	switch allRegular := before.Regular() && after.Regular() && now.Regular(); {
	case now.SameData(before), allRegular && after.SameData(before):
	case now.SameData(after) && !allRegular:
		return before, nil
	case now.SameData(after):
		result.Data = before.Data
	case !now.Exists:
		return result, conflict("deleted since")
	case !allRegular:
		return result, conflict("changed since")
	default:
		result.Data, err = t.mergeText(ctx, now.Data, after.Data, before.Data)
		if _, clash := errors.AsType[conflict](err); clash { // git may have converted the line ends since
			result.Data, err = t.mergeText(ctx, toLF(now.Data), toLF(after.Data), toLF(before.Data))
			result.Data = withLineEndsOf(now.Data, result.Data)
		}
	}
	if runs := before.Mode&0o100 != 0; before.Regular() && after.Regular() && now.Regular() && runs != (after.Mode&0o100 != 0) {
		result.Mode = withRunBit(now.Mode, runs)
	}
	return result, err
}

func withRunBit(perm fs.FileMode, runs bool) fs.FileMode {
	switch {
	case !runs:
		return perm &^ 0o111
	case perm&0o100 == 0:
		return perm | perm&0o444>>2
	}
	return perm
}
