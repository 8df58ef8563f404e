package worktree

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"dshbridge/tools/internal/disk"
	"dshbridge/tools/worktree/include"
)

// notNeighbours would make git, Cargo or pnpm take the folder above the copy, which nobody can write, for the project's top.
var notNeighbours = []string{".git", "Cargo.toml", "pnpm-workspace.yaml"}

// linkNeighbours lets ../name in a copy reach what it reaches in the checkout, through links beside the copy.
// The sandbox keeps the agent from writing there. The checkout's own name, and any link into it, lead to the copy.
func (s *snapshot) linkNeighbours() error {
	t := s.task
	parent := filepath.Dir(t.Root)
	isSubmodule := s.below != ""
	if isSubmodule || parent == t.Root {
		return nil
	}
	entries, _ := os.ReadDir(parent) // a folder that cannot be listed has none to offer
	for _, entry := range entries {
		if slices.Contains(notNeighbours, entry.Name()) {
			continue
		}
		neighbour := filepath.Join(parent, entry.Name())
		target := neighbour
		if !entry.IsDir() || neighbour == t.Root {
			inside, leadsHome := include.Inside(t.Root, neighbour)
			if leadsHome {
				target = filepath.Join(filepath.Base(t.tree()), inside)
			}
		}
		err := t.linkNeighbour(neighbour, target)
		if disk.IsFull(err) { // any other failure leaves one neighbour out of reach
			return err
		}
	}
	return nil
}

// maxNeighbourBytes is the size of the largest file that is copied where it cannot be linked.
const maxNeighbourBytes = 1 << 20

func (t *Tree) linkNeighbour(neighbour, target string) error {
	folder := filepath.Dir(t.tree())
	name := filepath.Join(folder, filepath.Base(neighbour))
	info, err := os.Stat(neighbour)
	switch {
	case err != nil || disk.Exists(name):
		return err
	case info.IsDir():
		return include.LinkFolder(target, name)
	case filepath.Base(name) == "go.work":
		return os.WriteFile(name, []byte(t.goWorkOfCopy(disk.ReadSmall(neighbour))), 0o400)
	}
	err = os.Symlink(target, name)
	if err != nil && info.Size() <= maxNeighbourBytes { // Windows has no link to a file that needs no privilege
		return disk.CopyFile(resolve(folder, target), name)
	}
	return err
}

// goWorkOfCopy names the copy in a go.work above the checkout. Go follows no link when it looks for its folder there.
func (t *Tree) goWorkOfCopy(text string) string {
	used := regexp.MustCompile(`(?m)(^\s*|use\s+|\./|")` + regexp.QuoteMeta(filepath.Base(t.Root)) + `([/"\s]|$)`)
	text = used.ReplaceAllString(text, "${1}"+filepath.Base(t.tree())+"${2}")
	return string(t.redirect().Text([]byte(text)))
}
