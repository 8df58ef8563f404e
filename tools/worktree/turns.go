package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"dshbridge/internal/versioned"
	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
)

// A task in place shares its folder with the user. Its starting point moves to the folder as it is
// whenever a turn begins, and what differs when the turn ends is recorded as that turn's changes.

var turnsFormat = versioned.Format{Version: 1}

// A turnLog is what the turns of a task in place have done.
type turnLog struct {
	versioned.Header
	Open     *stretch `json:"open,omitempty"`
	Turns    []turn   `json:"turns,omitempty"`   // those that changed a file, the oldest first
	Ignored  []string `json:"ignored,omitempty"` // as in review
	Nested   []string `json:"nested,omitempty"`  // likewise
	identity          // of the repository, when the last of Turns ended

	Since    string `json:"since,omitempty"`    // the undos up to this set came before the first of Turns
	Migrated bool   `json:"migrated,omitempty"` // no turn and no undo has come since the one that migrateTurns made
}

// A stretch is a turn, or a run of setup or the check.
type stretch struct {
	Command bool   `json:"command,omitempty"`
	Key     string `json:"key,omitempty"`
}

type turn struct {
	Record  string         `json:"record"`          // of the set that has its files byte for byte
	After   string         `json:"after,omitempty"` // the set of the last undo before it
	Changes []storedChange `json:"changes"`
}

type storedChange struct {
	Path   disk.RawPath `json:"path"`
	Before git.Version  `json:"before,omitzero"`
	After  git.Version  `json:"after,omitzero"`
}

func (l *turnLog) isInTurn() bool { return l.Open != nil && !l.Open.Command }

// BeginTurn comes before the agent is set to work. While a turn is open, and in a copy, it does nothing.
func (t *Tree) BeginTurn(ctx context.Context) error {
	if t.Isolated || !t.Tracked {
		return nil
	}
	return t.beginInPlace(ctx, stretch{})
}

// EndTurn records what the open turn has changed, if there is one.
func (t *Tree) EndTurn(ctx context.Context) error {
	if t.Isolated || !t.Tracked {
		return nil
	}
	_, err := t.endInPlace(ctx, false)
	return err
}

// turnLog migrates what an older dshbridge stored, the first time.
func (t *Tree) turnLog(ctx context.Context) (log turnLog, err error) {
	if !disk.Exists(t.path(turnsFile)) {
		if err := t.migrateTurns(ctx); err != nil {
			return log, fmt.Errorf("the task's record of its last turn cannot be read: %w", err)
		}
	}
	err = turnsFormat.Read(t.path(turnsFile), &log)
	return log, err
}

func (t *Tree) saveTurns(log *turnLog) error { return turnsFormat.Write(t.path(turnsFile), log) }

func (t *Tree) beginInPlace(ctx context.Context, next stretch) error {
	log, err := t.turnLog(ctx)
	if err != nil || log.Open != nil && *log.Open == next {
		return err
	}
	if log.Open != nil {
		if _, err := t.endStretch(ctx, &log); err != nil {
			return err
		}
	}
	unlock, err := t.shareCheckout(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	c, err := t.compare(ctx)
	if err != nil {
		return err
	}
	defer c.close()
	if err := c.startFromFolder(ctx, &log); err != nil {
		return err
	}
	if err := c.allowProtected(ctx); err != nil {
		return err
	}
	log.Open = &next
	log.Migrated = false
	return t.saveTurns(&log)
}

// endInPlace ends a command or a turn, and leaves the other open.
func (t *Tree) endInPlace(ctx context.Context, isCommand bool) (changed []string, err error) {
	log, err := t.turnLog(ctx)
	if err != nil {
		return nil, err
	}
	if log.Migrated && !isCommand { // an older dshbridge began the turn, and never moved the starting point
		log = turnLog{Open: &stretch{}, Since: t.lastSetName("")}
	}
	if log.Open == nil || log.Open.Command != isCommand {
		return nil, nil
	}
	return t.endStretch(ctx, &log)
}

func (t *Tree) abandonInPlace() error {
	var log turnLog
	err := turnsFormat.Read(t.path(turnsFile), &log)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil || log.Open == nil {
		return err
	}
	log.Open = &stretch{}
	return t.saveTurns(&log)
}

// endStretch returns the files that it records. Of a command, those are only the files of the work.
func (t *Tree) endStretch(ctx context.Context, log *turnLog) (changed []string, err error) {
	unlock, err := t.shareCheckout(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	c, err := t.compare(ctx)
	if err != nil {
		return nil, err
	}
	defer c.close()
	found, err := c.differences(ctx, "")
	if err != nil {
		return nil, err
	}
	changes := found.changes
	if log.Open.Command {
		work, err := c.netChanges(ctx, log, nil)
		if err != nil {
			return nil, err
		}
		changes = slices.DeleteFunc(changes, func(change git.Change) bool { return !isListed(work, change.Path) })
	} else {
		log.Ignored = union(log.Ignored, c.madeIgnored(changes))
		log.Nested = union(log.Nested, c.editsInNested(ctx, changes))
		if err := c.noteViolations(ctx); err != nil {
			return nil, err
		}
	}
	if len(changes) > 0 {
		log.identity = c.identityNow(ctx)
		if err := c.addTurn(ctx, log, t.Root, changes, t.lastSetName("")); err != nil {
			return nil, err
		}
	}
	log.Open = nil
	return t.pathsOf(changes), t.saveTurns(log)
}

// startFromFolder moves the starting point to the folder as it is. Each step can be repeated.
func (c *comparison) startFromFolder(ctx context.Context, log *turnLog) error {
	t := c.task
	c.isTasksRepository = log.hasChangedIn
	found, err := c.differences(ctx, "")
	if err != nil {
		return err
	}
	c.from.Ignored = union(c.from.Ignored, c.ignored)
	for _, change := range found.changes {
		c.from.Converts = c.from.Converts || filepath.Base(change.Path) == ".gitattributes"
	}
	if len(found.changes) > 0 {
		if err := c.moveIndex(ctx, git.Afters(found.changes)); err != nil {
			return err
		}
	}
	c.from.Time, err = t.fileSystemTime()
	if err != nil {
		return err
	}
	return writeJSON(t.path(startFile), c.from)
}

func (l *turnLog) hasChangedIn(folder string) bool {
	return slices.ContainsFunc(l.Turns, func(turn turn) bool {
		return slices.ContainsFunc(turn.Changes, func(c storedChange) bool { return within(string(c.Path), folder) })
	})
}

func (c *comparison) moveIndex(ctx context.Context, entries []git.Entry) error {
	t := c.task
	if err := errors.Join(c.keepObjects(ctx), t.keepOriginals(entries, c.from.Converts)); err != nil {
		return err
	}
	unlock, err := lockFileAt(ctx, t.path(startLockFile))
	if err != nil {
		return err
	}
	defer unlock()
	g := c.git
	g.Index = filepath.Join(c.scratch, "moved")
	if err := disk.CopyFile(c.git.Index, g.Index); err != nil {
		return err
	}
	if err := g.Set(ctx, entries); err != nil {
		return err
	}
	_ = g.RefreshIndex(ctx) // a failure only costs time
	return disk.WhileBusy(func() error { return os.Rename(g.Index, c.git.Index) })
}

// keepObjects lets what git has stored so far outlive the comparison.
func (c *comparison) keepObjects(ctx context.Context) error {
	return git.Borrow(ctx, []string{c.scratch}, c.task.path(gitDir, "objects"), git.LinkOrCopy)
}

func (s *snapshot) startTurnLog(context.Context) error { return s.task.saveTurns(&turnLog{}) }
