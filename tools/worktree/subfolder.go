package worktree

import (
	"context"
	"os"
	"path/filepath"
)

// innerGitFolder holds the repository of a copy whose task works in a subfolder.
const innerGitFolder = ".dshbridge-git"

// moveGitInside lets a task in a subfolder commit: the sandbox denies it all writes above that folder.
// The repository keeps the name .git, for which git clean spares it. It is not put in the folder itself,
// where DSH would take it for the top and miss the instructions above.
func (s *snapshot) moveGitInside(context.Context) error {
	tree, prefix := s.task.tree(), s.task.Prefix
	if prefix == "" {
		return nil
	}
	inner := prefix + innerGitFolder + "/.git"
	if err := os.Mkdir(filepath.Join(tree, prefix, innerGitFolder), 0o700); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(tree, ".git"), filepath.Join(tree, inner)); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(tree, ".git"), []byte("gitdir: "+inner+"\n"), 0o600)
}
