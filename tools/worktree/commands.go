package worktree

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"dshbridge/internal/versioned"
	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
)

var commandsFormat = versioned.Format{Version: 1}

// A commandLog is what setup and the check have written in a copy, which is no change of the task's.
type commandLog struct {
	versioned.Header
	Running *runningCommand `json:"running,omitempty"`
	Output  versionMap      `json:"output,omitempty"`  // the files that git sees, as a command left them
	Ignored []string        `json:"ignored,omitempty"` // those that it does not, as review.ignored names them
	Periods []period        `json:"periods,omitempty"`
	// BeganOn is the fingerprint of the work on which the last command began, if the copy held nothing else.
	BeganOn string `json:"beganOn,omitempty"`
}

type versionMap map[disk.RawPath]git.Version

// MarshalJSON is needed because package json reads such keys by UnmarshalText, but does not write them by MarshalText.
func (m versionMap) MarshalJSON() ([]byte, error) {
	quoted := map[string]git.Version{}
	for path, version := range m {
		key, _ := path.MarshalText()
		quoted[string(key)] = version
	}
	return json.Marshal(quoted)
}

// A runningCommand has the copy as it was when the command began.
type runningCommand struct {
	Key       string     `json:"key"`
	Began     time.Time  `json:"began"`
	Differing versionMap `json:"differing,omitempty"`
	Work      versionMap `json:"work,omitempty"`
	Ignored   []string   `json:"ignored,omitempty"`
}

// A period is by the clock that dates files.
type period struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

func afterVersions(changes []git.Change) versionMap {
	versions := versionMap{}
	for _, change := range changes {
		versions[disk.RawPath(change.Path)] = change.After
	}
	return versions
}

func (t *Tree) commandLog() (log commandLog, err error) {
	err = commandsFormat.Read(t.path(commandsFile), &log)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return log, err
}

func (l *commandLog) isOutput(change git.Change) bool {
	version, isKnown := l.Output[disk.RawPath(change.Path)]
	return isKnown && version == change.After
}

// isStillOutput is false once the agent has written the file too, even with the same content.
func (c *comparison) isStillOutput(change git.Change) bool {
	if !c.commands.isOutput(change) {
		return false
	}
	info, err := os.Lstat(filepath.Join(c.git.Tree, change.Path))
	if err != nil || !change.After.Present() {
		return true
	}
	running := c.commands.Running
	if running != nil && !info.ModTime().Before(running.Began) {
		return true
	}
	lastRun := c.commands.Periods[len(c.commands.Periods)-1]
	return !info.ModTime().After(lastRun.To)
}

func (l *commandLog) ranAt(moment time.Time) bool {
	return slices.ContainsFunc(l.Periods, func(p period) bool { return !moment.Before(p.From) && !moment.After(p.To) })
}

// BeginCommand comes before setup or the check. With the key of the one that has begun, it does nothing.
func (t *Tree) BeginCommand(ctx context.Context, key string) error {
	if !t.Tracked {
		return nil
	}
	if !t.Isolated {
		return t.beginInPlace(ctx, stretch{Command: true, Key: key})
	}
	log, err := t.commandLog()
	if err != nil || log.Running != nil && log.Running.Key == key {
		return err
	}
	c, r, err := t.look(ctx)
	if err != nil {
		return err
	}
	defer c.close()
	if err := c.noteViolations(ctx); err != nil {
		return err
	}
	log.BeganOn = ""
	if c.holdsOnly(r) {
		log.BeganOn = c.fingerprintOf(r.changes)
	}
	log.Running = &runningCommand{Key: key, Differing: afterVersions(c.differing), Work: afterVersions(r.changes), Ignored: r.ignored}
	log.Running.Began, err = t.fileSystemTime()
	if err != nil {
		return err
	}
	return commandsFormat.Write(t.path(commandsFile), &log)
}

// EndCommand notes that what was written since BeginCommand is no change of the task's. Only where
// the command rewrote a file of the work is the new content the work: it returns those files.
func (t *Tree) EndCommand(ctx context.Context) (rewritten []string, err error) {
	if !t.Tracked {
		return nil, nil
	}
	if !t.Isolated {
		return t.endInPlace(ctx, true)
	}
	log, err := t.commandLog()
	if err != nil || log.Running == nil {
		return nil, err
	}
	ended, err := t.fileSystemTime()
	if err != nil {
		return nil, err
	}
	c, r, err := t.look(ctx)
	if err != nil {
		return nil, err
	}
	defer c.close()
	if err := c.allowProtected(ctx); err != nil {
		return nil, err
	}
	for _, path := range log.end(ended, c.differing, r) {
		rewritten = append(rewritten, t.relative(path))
	}
	return rewritten, commandsFormat.Write(t.path(commandsFile), &log)
}

// end returns the rewritten paths, sorted.
func (l *commandLog) end(at time.Time, differing []git.Change, now review) (rewritten []string) {
	run := l.Running
	l.Running = nil
	l.Periods = append(l.Periods, period{run.Began, at})

	output := versionMap{}
	for _, change := range differing {
		path := disk.RawPath(change.Path)
		before, differed := run.Differing[path]
		_, isWork := run.Work[path]
		isWritten := !differed || before != change.After
		if !isWork && (isWritten || l.isOutput(change)) {
			output[path] = change.After
		}
	}
	l.Output = output

	versions := afterVersions(differing)
	for path, before := range run.Work {
		after, differs := versions[path]
		if !differs || after != before {
			rewritten = append(rewritten, string(path))
		}
	}
	slices.Sort(rewritten)

	l.Ignored = union(l.Ignored, without(now.ignored, run.Ignored))
	return rewritten
}

// AbandonCommand forgets BeginCommand, so that what was written since counts as the task's.
func (t *Tree) AbandonCommand() error {
	if !t.Tracked {
		return nil
	}
	if !t.Isolated {
		return t.abandonInPlace()
	}
	log, err := t.commandLog()
	if err != nil || log.Running == nil {
		return err
	}
	log.Running = nil
	log.BeganOn = ""
	return commandsFormat.Write(t.path(commandsFile), &log)
}

// union is sorted.
func union[T ~string](a, b []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func without(names, unwanted []string) []string {
	sorted := union(unwanted, nil)
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, found := slices.BinarySearch(sorted, name)
		return found
	})
}
