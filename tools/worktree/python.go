package worktree

import (
	"path"
	"slices"
)

// withoutEnvironments takes the Python virtual environments that nobody told git to ignore out of
// a copy's uncommitted work.
func (s *snapshot) withoutEnvironments(uncommitted []entry) []entry {
	if !s.task.Isolated {
		return uncommitted
	}
	var found []rawPath
	for _, e := range uncommitted {
		if folder := path.Dir(e.path); !e.present() && path.Base(e.path) == "pyvenv.cfg" && folder != "." && !within(s.task.prefix, folder) {
			found = append(found, rawPath(folder+"/"))
		}
	}
	slices.Sort(found)
	// As included, they are refused and named like any other, and one made in their place is no change.
	s.Included = slices.Compact(slices.Sorted(slices.Values(append(s.Included, found...))))
	return slices.DeleteFunc(uncommitted, func(e entry) bool { return !e.present() && covers(found, e.path) })
}
