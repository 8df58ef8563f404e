package worktree

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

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
	e.Files = append(e.Files, path)
	e.reasons = append(e.reasons, string(reason))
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

type conflict = journal.Conflict

// nothingWas says so of a write that failed and was taken back.
func nothingWas(outcome string, err error) error {
	if err == nil || errors.Is(err, journal.ErrPartlyWritten) {
		return err
	}
	return fmt.Errorf("nothing was %s: %w", outcome, err)
}
