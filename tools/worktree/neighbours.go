package worktree

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"dshbridge/tools/internal/disk"
	"dshbridge/tools/worktree/include"
)

// notNeighbours would make git, Cargo or pnpm take the folder above the copy, which nobody can write, for the project's top.
var notNeighbours = []string{".git", "Cargo.toml", "pnpm-workspace.yaml"}

// linkNeighbours lets ../name in a copy reach what it reaches in the checkout, through links beside the copy.
// The sandbox keeps the agent from writing there. The checkout's own name, and any link into it, lead to the copy.
// A folder in which the checkout is built is left out.
func (s *snapshot) linkNeighbours() error {
	t := s.task
	parent := filepath.Dir(t.Root)
	isSubmodule := s.below != ""
	if isSubmodule || parent == t.Root {
		return nil
	}
	return s.linkEntries(t.redirect(), parent, filepath.Dir(t.tree()))
}

// linkEntries puts a link in the folder to for each entry of the folder from.
func (s *snapshot) linkEntries(redirect *include.Redirect, from, to string) error {
	entries, _ := os.ReadDir(from) // a folder that cannot be listed has none to offer
	for _, entry := range entries {
		neighbour := filepath.Join(from, entry.Name())
		name := filepath.Join(to, entry.Name())
		var err error
		switch {
		case slices.Contains(notNeighbours, entry.Name()):
		case entry.IsDir() && holdsPackages(neighbour):
			err = errors.Join(os.Mkdir(name, 0o700), s.linkEntries(redirect, neighbour, name))
		case redirect.IsOutsideBuild(neighbour), redirect.IsOutsideBuild(filepath.Join(neighbour, filepath.Base(s.task.Root))):
			path, _ := filepath.Rel(s.task.Root, neighbour)
			s.lack(lacksBuilt, filepath.ToSlash(path)+"/")
		default:
			err = s.task.linkNeighbour(neighbour, name)
		}
		if disk.IsFull(err) { // any other failure leaves one neighbour out of reach
			return err
		}
	}
	return nil
}

// holdsPackages reports whether Node looks for packages in a folder. In a workspace, one is a link to the checkout.
func holdsPackages(folder string) bool {
	isScope := strings.HasPrefix(filepath.Base(folder), "@")
	if isScope {
		folder = filepath.Dir(folder)
	}
	return filepath.Base(folder) == "node_modules"
}

// maxNeighbourBytes is the size of the largest file that is copied where it cannot be linked.
const maxNeighbourBytes = 1 << 20

func (t *Tree) linkNeighbour(neighbour, name string) error {
	folder := filepath.Dir(name)
	target := neighbour
	inside, leadsHome := include.Inside(t.Root, neighbour)
	if leadsHome {
		target, _ = filepath.Rel(folder, filepath.Join(t.tree(), inside))
	}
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
