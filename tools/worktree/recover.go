package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"dshbridge/tools/internal/disk"
	"dshbridge/tools/journal"
)

// writing is held for reading while this process changes files all or none.
var writing sync.RWMutex

// FinishWrites returns once no apply, undo or refresh of this process is half done.
// Call it before exiting, with their contexts cancelled.
func FinishWrites() {
	writing.Lock()
	defer writing.Unlock()
}

func (t *Tree) stagingDir() string { return ".dshbridge-apply-" + t.id() }

// removeStaging clears what an apply of an older dshbridge left in the checkout when it was killed.
func (t *Tree) removeStaging() {
	if target, err := t.openTarget(); err == nil {
		_ = errors.Join(target.RemoveAll(t.stagingDir()), target.Close())
	}
}

// write makes a set's edits all or none, even across a kill: the set is recorded as pending first,
// and Recover takes back one that still is. MarkDone makes the record go, or keeps it as done.
func (t *Tree) write(ctx context.Context, target *os.Root, set *journal.Set, markDone func(pending string) error) error {
	writing.RLock()
	defer writing.RUnlock()
	set.Edits = disk.DeletionsFirst(set.Edits, func(e journal.Edit) bool { return e.After.Exists })
	if err := errors.Join(ctx.Err(), journal.BeforeStep()); err != nil {
		return err
	}
	if err := set.Record(pendingFile); err != nil {
		return err
	}
	pending := t.path(editsDir, pendingFile)
	w := journal.Writer{Target: target, Staging: t.stagingDir(), Set: set}
	err := w.Write(ctx, func() error {
		if err := journal.BeforeStep(); err != nil {
			return err
		}
		return markDone(pending)
	})
	if err != nil && !errors.Is(err, journal.ErrPartlyWritten) {
		set.Keep = os.Remove(pending) != nil
	}
	return err
}

// writeCheckout is write for the user's folder, where the set is kept for an undo.
func (t *Tree) writeCheckout(ctx context.Context, target *os.Root, set *journal.Set) error {
	return t.write(ctx, target, set, func(pending string) error {
		return disk.WhileBusy(func() error { return os.Rename(pending, filepath.Join(set.Dir, set.Name+".json")) })
	})
}

// IsInterrupted reports whether a write is under way, or a kill has left one for Recover.
func (t *Tree) IsInterrupted() bool {
	return disk.Exists(t.path(editsDir, pendingFile)) || disk.Exists(t.path(nextStartFile))
}

// Recover takes back an apply, undo or refresh that a kill cut short. The warning says what it did.
func (t *Tree) Recover(ctx context.Context) (warning string, err error) {
	if !t.IsInterrupted() {
		return "", nil
	}
	unlock, err := t.lockCheckout(ctx)
	if err != nil {
		return "", err
	}
	defer unlock()
	return t.recoverLocked(ctx)
}

func (t *Tree) recoverLocked(ctx context.Context) (warning string, err error) {
	if !disk.Exists(t.path(editsDir, pendingFile)) {
		return "", t.moveStart()
	}
	pending, err := t.loadEditSet(pendingFile)
	if err != nil {
		return "", err
	}
	defer pending.Close()
	skipped, err := t.takeBack(ctx, pending)
	if err != nil {
		return "", fmt.Errorf("an earlier %s was cut short, and cannot be taken back: %w", pending.Kind, err)
	}
	warning = fmt.Sprintf("An earlier %s was cut short, and has been taken back.", pending.Kind)
	if len(skipped) > 0 {
		warning += " These files have been edited since, and are left as they are: " + strings.Join(skipped[:min(len(skipped), maxNames)], ", ") + "."
	}
	return warning, nil
}

// takeBack can itself be killed and repeated, since the pending record goes last.
func (t *Tree) takeBack(ctx context.Context, pending *journal.Set) (skipped []string, err error) {
	open := t.openTarget
	if pending.Kind == kindRefresh {
		open = t.openCopy
	}
	target, err := open()
	if err != nil {
		return nil, err
	}
	defer target.Close()
	cut, all, i := journal.Writer{Staging: t.stagingDir()}, slices.Clone(pending.Edits), -1
	pending.Edits = slices.DeleteFunc(pending.Edits, func(journal.Edit) bool {
		i++
		info, _, _ := disk.Look(target, cut.Staged(i))
		return info != nil // still staged, so never made
	})
	set, conflicts, err := t.reverse(ctx, target, kindUndo, pending)
	if err != nil {
		return nil, err
	}
	defer set.Close()
	writing.RLock()
	defer writing.RUnlock()
	w := journal.Writer{Target: target, Staging: t.stagingDir() + "-back", Set: set}
	err = w.Write(ctx, func() error { return errors.Join(target.RemoveAll(cut.Staging), os.RemoveAll(t.path(nextStartFile))) })
	if err != nil {
		return nil, err
	}
	journal.PruneFolders(target, all, func(e journal.Edit) bool { return !e.Before.Exists })
	pending.Keep = len(conflicts.Files) > 0
	return conflicts.Files, os.Remove(t.path(editsDir, pendingFile))
}
