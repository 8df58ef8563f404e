package worktree

import (
	"slices"
	"time"

	"dshbridge/tools/internal/disk"
)

// start is what a starting point needs beside its index.
type start struct {
	Time     time.Time      `json:"time"`
	IDLength int            `json:"idLength"`
	Symlinks bool           `json:"symlinks"` // whether the checkout has real links
	Nested   []disk.RawPath `json:"nested"`   // submodules and other repositories
	Ignored  []disk.RawPath `json:"ignored"`  // sorted
	LFS      []disk.RawPath `json:"lfs"`      // sorted

	// An older dshbridge stored none of the rest.
	Converts  bool `json:"converts,omitempty"` // whether git may convert any file
	NoRunBits bool `json:"noRunBits,omitempty"`

	// Of a copy only.
	identity
	Began      time.Time      `json:"began,omitzero"`       // before the first file of the checkout was read
	Head       string         `json:"head,omitempty"`       // of the copy's repository: Commit, or a commit on it with the uncommitted work
	Branch     string         `json:"branch,omitempty"`     // as a message names it
	Included   []disk.RawPath `json:"included,omitempty"`   // sorted; a folder ends in a slash
	Submodules []disk.RawPath `json:"submodules,omitempty"` // those of Nested that were filled, sorted
	StandIns   standIns       `json:"standIns,omitempty"`

	// Of a copy that has been refreshed.
	RefreshedAt   time.Time      `json:"refreshedAt,omitzero"`
	Refreshed     []disk.RawPath `json:"refreshed,omitempty"`     // the files that came in, sorted
	RefreshCommit string         `json:"refreshCommit,omitempty"` // in the copy's repository
	Clashes       []storedClash  `json:"clashes,omitempty"`
}

func (s *start) isLFS(path string) bool {
	_, found := slices.BinarySearch(s.LFS, disk.RawPath(path))
	return found
}

// movedAt is when the starting point was taken, or last moved.
func (s *start) movedAt() time.Time {
	if s.RefreshedAt.IsZero() {
		return s.Time
	}
	return s.RefreshedAt
}
