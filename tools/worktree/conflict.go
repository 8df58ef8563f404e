package worktree

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"dshbridge/tools/internal/disk"
	"dshbridge/tools/journal"
)

// A ConflictError means that nothing was written, because of these files.
type ConflictError struct {
	Files   []string // as in File.Path
	reasons []string
	outcome string // what did not happen, if not "applied"
}

// collect adds a file if err is a conflict, and returns any other error.
func (e *ConflictError) collect(path string, err error) error {
	reason, is := errors.AsType[conflict](err)
	if !is {
		return err
	}
	e.Files, e.reasons = append(e.Files, path), append(e.reasons, string(reason))
	return nil
}

func (e *ConflictError) orNil() error {
	if len(e.Files) == 0 {
		return nil
	}
	return e
}

func (e *ConflictError) Error() string {
	const shown = 50
	var parts []string
	for i, path := range e.Files[:min(len(e.Files), shown)] {
		parts = append(parts, path+" ("+e.reasons[i]+")")
	}
	if more := len(e.Files) - shown; more > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", more))
	}
	return "nothing was " + cmp.Or(e.outcome, "applied") + ", because of conflicts in " + strings.Join(parts, ", ")
}

// A conflict is the reason why one file cannot be written.
type conflict string

func (c conflict) Error() string { return string(c) }

// nothingWas says so of a write that failed and was taken back.
func nothingWas(outcome string, err error) error {
	if err == nil || errors.Is(err, journal.ErrPartlyWritten) {
		return err
	}
	return fmt.Errorf("nothing was %s: %w", outcome, err)
}

// checkRoom makes sure that whatever is in a new file's way is among the deleted.
func checkRoom(target *os.Root, path string, deleted map[string]bool) error {
	info, obstacle, err := disk.Look(target, path)
	switch {
	case err != nil:
		return err
	case obstacle != "" && !deleted[obstacle]:
		return conflict(obstacle + " is not a folder")
	case info == nil || disk.Storable(info):
		return nil
	}
	return fs.WalkDir(target.FS(), path, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !deleted[name] {
			return conflict(name + " is in the way")
		}
		return err
	})
}

// deletedFiles knows a file that is to go under any spelling. Where case is ignored, a file that
// is renamed by case alone seems to be there already.
type deletedFiles map[string]fs.FileInfo

func (d deletedFiles) add(path string, info fs.FileInfo) { d[strings.ToLower(path)] = info }

func (d deletedFiles) has(path string, info fs.FileInfo) bool {
	return os.SameFile(info, d[strings.ToLower(path)])
}
