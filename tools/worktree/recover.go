package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"dshbridge/tools/internal/disk"
	"dshbridge/tools/journal"
)

// The kinds of a task's sets of edits.
const (
	kindApply   = "apply"
	kindUndo    = "undo"
	kindRedo    = "redo"
	kindRefresh = "refresh" // the one kind that is written to the copy
	kindTurn    = "turn"    // what a task without a copy did itself
)

func (t *Tree) journal() journal.Journal { return journal.Journal{Dir: t.path(editsDir), ID: t.id()} }

// FinishWrites returns once no apply, undo or refresh of this process is half done.
// Call it before exiting, with their contexts cancelled.
func FinishWrites() { journal.FinishWrites() }

// IsInterrupted reports whether a write is under way, or a kill has left one for Recover. It runs no command.
func (t *Tree) IsInterrupted() bool {
	return t.journal().HasPending() || disk.Exists(t.path(nextStartFile)) || len(t.foldersWithStaging()) > 0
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
	if !t.journal().HasPending() {
		t.removeStaging()
		return "", t.moveStart()
	}
	pending, err := t.journal().Pending()
	if err != nil {
		return "", err
	}
	conflicts, err := t.takeBack(ctx, pending)
	if err != nil {
		return "", fmt.Errorf("an earlier %s was cut short, and cannot be taken back: %w", pending.Kind, err)
	}
	warning = fmt.Sprintf("An earlier %s was cut short, and has been taken back.", pending.Kind)
	if len(conflicts) == 0 {
		return warning, nil
	}
	var names []string
	for _, c := range conflicts[:min(len(conflicts), maxNames)] {
		names = append(names, c.Path)
	}
	return warning + " These files have been edited since, and are left as they are: " + strings.Join(names, ", ") + ".", nil
}

func (t *Tree) takeBack(ctx context.Context, pending *journal.Set) ([]journal.FileConflict, error) {
	open := t.openTarget
	if pending.Kind == kindRefresh {
		open = t.openCopy
	}
	target, err := open()
	if err != nil {
		return nil, err
	}
	defer target.Close()
	// This goes first: with nothing pending, it would be taken for that of a refresh that was done.
	if err := os.RemoveAll(t.path(nextStartFile)); err != nil {
		return nil, err
	}
	return t.journal().TakeBack(ctx, target, pending, t.mergeOnDisk)
}

// foldersWithStaging looks in the checkout and in the copy.
func (t *Tree) foldersWithStaging() (folders []string) {
	if !t.Tracked {
		return nil
	}
	for _, folder := range []string{t.targetFolder(), t.tree()} {
		if t.journal().HasStaging(folder) {
			folders = append(folders, folder)
		}
	}
	return folders
}

// removeStaging clears what a kill has left after a write's last step. What it cannot remove does no harm.
func (t *Tree) removeStaging() {
	for _, folder := range t.foldersWithStaging() {
		root, err := os.OpenRoot(folder)
		if err == nil {
			_ = errors.Join(t.journal().RemoveStaging(root), root.Close())
		}
	}
}
