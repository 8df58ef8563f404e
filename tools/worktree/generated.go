package worktree

import (
	"path"
	"path/filepath"
	"slices"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
)

// generatedMarkers are the files by which a folder is known to be a tool's, with the checkout's path in it:
// a Python virtual environment, CMake's or Cargo's build folder, or pnpm's node_modules.
var generatedMarkers = []string{"pyvenv.cfg", "CMakeCache.txt", ".rustc_info.json", ".modules.yaml"}

// withoutGenerated takes such folders, where nobody told git to ignore them, out of a copy's uncommitted work.
// They count as included instead: each is pointed at the copy or left out and named, and is never a change.
func (s *snapshot) withoutGenerated(uncommitted []git.Entry) []git.Entry {
	if !s.task.Isolated {
		return uncommitted
	}
	var found []disk.RawPath
	for _, e := range uncommitted {
		if e.Present() || !slices.Contains(generatedMarkers, path.Base(e.Path)) {
			continue
		}
		folder := path.Dir(e.Path)
		holdsTask := folder == "." || within(s.task.Prefix, folder)
		holdsSources := disk.Exists(filepath.Join(s.repo.root, folder, "CMakeLists.txt"))
		if !holdsTask && !holdsSources {
			found = append(found, disk.RawPath(folder+"/"))
		}
	}
	slices.Sort(found)
	s.Included = append(s.Included, found...)
	slices.Sort(s.Included)
	s.Included = slices.Compact(s.Included)
	return slices.DeleteFunc(uncommitted, func(e git.Entry) bool { return !e.Present() && covers(found, e.Path) })
}
