package worktree

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
	"dshbridge/tools/worktree/include"
)

// CopyOptions say what a private copy holds, if not just the checkout as it is.
type CopyOptions struct {
	Include []string `json:"include,omitempty"` // patterns of ignored files, beside those of .worktreeinclude
	Base    string   `json:"base,omitempty"`    // a branch or commit to start from, without the uncommitted work
}

func (s *snapshot) listIgnored(ctx context.Context) (err error) {
	s.Ignored, err = listExcluded(ctx, s.git, "--exclude-standard")
	return err
}

// chooseIncluded finds the ignored files and folders that the copy is to have.
func (s *snapshot) chooseIncluded(ctx context.Context) error {
	lines, err := include.ReadList(s.repo.root)
	if err != nil {
		return err
	}
	own, err := include.NewPatterns(lines, s.task.options.Include, s.task.Source, s.task.Prefix)
	if err != nil {
		return err
	}
	s.patterns = append(own.From(s.below), s.patterns...)
	ignored := make([]string, len(s.Ignored))
	for i, path := range s.Ignored {
		ignored[i] = string(path)
	}
	chosen, err := s.patterns.Choose(s.repo.root, s.below, ignored, func(patterns, paths []string) (map[string]bool, error) {
		return git.Match(ctx, s.task.Dir, patterns, paths)
	})
	for _, path := range chosen {
		s.Included = append(s.Included, disk.RawPath(path))
	}
	return err
}

// listExcluded lists the untracked files that some rules match. A folder that they match is one path, ending in a slash.
func listExcluded(ctx context.Context, g git.Repo, rules string) (excluded []disk.RawPath, err error) {
	out, err := g.Run(ctx, g.Pathspec("ls-files", "-z", "--others", "--ignored", rules, "--directory")...)
	paths := git.Fields(out)
	for i, path := range paths {
		// A folder that is listed with its content is not itself matched.
		if i+1 == len(paths) || !within(paths[i+1], path) {
			excluded = append(excluded, disk.RawPath(path))
		}
	}
	return excluded, err
}

// covers reports whether path is among sorted paths, or lies in a folder that is.
func covers(sorted []disk.RawPath, name string) bool {
	for name = strings.TrimSuffix(name, "/"); name != "." && name != "/"; name = path.Dir(name) {
		_, asFile := slices.BinarySearch(sorted, disk.RawPath(name))
		_, asFolder := slices.BinarySearch(sorted, disk.RawPath(name+"/"))
		if asFile || asFolder {
			return true
		}
	}
	return false
}

// includedRules keeps what was brought ignored, whatever .gitignore the copy has or gets.
func (s *start) includedRules() string {
	var rules strings.Builder
	for _, path := range s.Included {
		rules.WriteString(include.Literal(string(path)) + "\n")
	}
	return rules.String()
}

// bringIncluded comes after the checkout, so that it replaces none of the starting point.
func (s *snapshot) bringIncluded(ctx context.Context) error {
	if len(s.Included) == 0 {
		return nil
	}
	state := s.task.stateFolders()
	copier := include.Copier{
		From:     s.repo.root,
		To:       s.task.tree(),
		Redirect: s.top.redirect(),
		Skip:     func(name string) bool { return isOwnFolder(path.Base(name)) || slices.Contains(state, name) },
		Latest:   s.copiedAt.Add(-10 * time.Millisecond), // a tick of the file system's clock
	}
	paths := make([]string, len(s.Included))
	for i, path := range s.Included {
		paths[i] = string(path)
	}
	err := copier.Copy(ctx, paths)
	for _, path := range copier.Environments {
		s.lack(lacksEnvironment, path+"/")
	}
	s.lack(lacksBuilt, copier.Built...)
	s.lack(lacksUncopyable, copier.Failed...)
	return err
}

// isScaffolding reports whether a path is one that the bridge put in the task's folder for it to work with:
// what include brought, or the caches. Unless the starting point has it, it is never a change, and never left out.
func (s *start) isScaffolding(path string) bool {
	return covers(s.Included, path) || slices.ContainsFunc(strings.Split(path, "/"), isOwnFolder)
}

// cacheFolder is where package toolchain puts the cache that it lends.
const cacheFolder = ".dshbridge-cache"

func isOwnFolder(name string) bool { return name == cacheFolder || name == innerGitFolder }

// ownFolderRules keeps git out of the folders that the bridge puts in a task's folder.
const ownFolderRules = cacheFolder + "/\n" + innerGitFolder + "/\n"
