package worktree

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"dshbridge/tools/git"
)

// ErrNoSuchChange is wrapped by the error for a name at which the task changed nothing.
var ErrNoSuchChange = errors.New("the task changed nothing at")

// ErrNotExpected means that the task's changes are no longer those that were shown, or tried.
var ErrNotExpected = errors.New("the task's changes are no longer the same")

// A selection is the part of a copy's work that is to be taken.
type selection struct {
	review
	id      string   // of all the work, as in Inspection
	named   []string // below the top of the checkout; a folder ends in a slash; none for all
	skipped []string // the other changed files
}

func (s *selection) has(path string) bool {
	return len(s.named) == 0 || slices.ContainsFunc(s.named, func(name string) bool { return isOrHolds(name, path) })
}

func isOrHolds(name, path string) bool {
	return name == path || name == "./" || strings.HasSuffix(name, "/") && within(path, name)
}

// pick reads all that Apply, Branch and Try need of the copy, before anything is locked.
func (t *Tree) pick(ctx context.Context, take Take) (*comparison, *selection, error) {
	if !t.Isolated {
		return nil, nil, errors.New("the task has no private copy: its changes are already in place")
	}
	ctx, cancel := context.WithTimeout(ctx, ReadWithin)
	defer cancel()
	c, r, err := t.look(ctx)
	if err != nil {
		return nil, nil, err
	}
	s := &selection{review: r, id: idOf(r.changes)}
	if err := c.choose(ctx, s, take); err != nil {
		c.close()
		return nil, nil, err
	}
	return c, s, nil
}

func (c *comparison) choose(ctx context.Context, s *selection, take Take) error {
	if take.Expect != "" && take.Expect != s.id {
		return ErrNotExpected
	}
	if err := s.narrow(c.task, take.Paths); err != nil {
		return err
	}
	if take.Branch != nil {
		if err := c.refuseDropped(s.changes); err != nil {
			return err
		}
	}
	if err := c.refuseOtherRepository(ctx); err != nil {
		return err
	}
	return c.refuseUnresolved(ctx, s)
}

func (s *selection) narrow(t *Tree, names []string) error {
	for _, name := range names {
		path, isChanged := s.find(t, name)
		if !isChanged {
			return fmt.Errorf("%w %q", ErrNoSuchChange, name)
		}
		s.named = append(s.named, path)
	}
	all := s.review
	s.changes = nil
	s.files = []File{}
	for i, change := range all.changes {
		if s.has(change.Path) {
			s.changes = append(s.changes, change)
			s.files = append(s.files, all.files[i])
		} else {
			s.skipped = append(s.skipped, all.files[i].Path)
		}
	}
	return nil
}

// find takes the name of a changed file for that file alone, even if a folder now has its place.
func (s *selection) find(t *Tree, name string) (path string, isChanged bool) {
	if name == "" {
		return "", false
	}
	for _, reading := range t.readings(name) {
		if isListed(s.changes, reading) && !strings.HasSuffix(name, "/") {
			return reading, true
		}
		if slices.ContainsFunc(s.changes, func(c git.Change) bool { return isOrHolds(reading+"/", c.Path) }) {
			return reading + "/", true
		}
	}
	return "", false
}

func (s *selection) leftOut(flattened bool) []string { return s.review.leftOut(flattened, s.skipped) }
