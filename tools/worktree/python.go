package worktree

import (
	"path"
	"slices"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
)

// withoutEnvironments takes the Python virtual environments that nobody told git to ignore out of
// a copy's uncommitted work.
func (s *snapshot) withoutEnvironments(uncommitted []git.Entry) []git.Entry {
	if !s.task.Isolated {
		return uncommitted
	}
	var found []disk.RawPath
	for _, e := range uncommitted {
		if folder := path.Dir(e.Path); !e.Present() && path.Base(e.Path) == "pyvenv.cfg" && folder != "." && !within(s.task.Prefix, folder) {
			found = append(found, disk.RawPath(folder+"/"))
		}
	}
	slices.Sort(found)
	// As included, they are refused and named like any other, and one made in their place is no change.
	s.Included = slices.Compact(slices.Sorted(slices.Values(append(s.Included, found...))))
	return slices.DeleteFunc(uncommitted, func(e git.Entry) bool { return !e.Present() && covers(found, e.Path) })
}
