package worktree

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"dshbridge/tools/internal/disk"
	"dshbridge/tools/worktree/include"
)

// The reasons for which a copy lacks a path.
const (
	lacksEnvironment = iota
	lacksIgnored
	lacksBuilt
	lacksUncopyable
	lacksRepository
	lacksLFS
)

var reasons = [...]string{
	lacksEnvironment: "Python virtual environment: it would test the original's code",
	lacksIgnored:     "ignored",
	lacksBuilt:       "built with the original's path: build it again",
	lacksUncopyable:  "could not be copied",
	lacksRepository:  "submodule or nested repository",
	lacksLFS:         "LFS content that the checkout has not fetched",
}

// lacks holds paths by their reason.
type lacks [len(reasons)][]string

func (s *snapshot) lack(reason int, paths ...string) {
	s.missing[reason] = append(s.missing[reason], paths...)
}

func (s *snapshot) lacks() (all lacks) {
	add := func(reason int, path disk.RawPath) { all[reason] = append(all[reason], string(path)) }
	environments := s.ignoredEnvironments()
	for _, path := range environments {
		add(lacksEnvironment, path)
	}
	for _, path := range s.Ignored {
		if !covers(environments, string(path)) && !s.wasBrought(string(path)) {
			add(lacksIgnored, s.wholeFolder(path))
		}
	}
	for _, path := range s.Nested {
		if !covers(s.Submodules, string(path)) {
			add(lacksRepository, path)
		}
	}
	for reason, paths := range s.missing {
		all[reason] = slices.Compact(slices.Sorted(slices.Values(append(all[reason], paths...))))
	}
	return all
}

// wholeFolder names a folder that ignores itself, such as .pytest_cache, in place of each thing in it.
func (s *snapshot) wholeFolder(ignored disk.RawPath) disk.RawPath {
	folder := path.Dir(strings.TrimSuffix(string(ignored), "/"))
	if disk.Exists(filepath.Join(s.repo.root, folder, ".gitignore")) && !disk.Exists(filepath.Join(s.task.tree(), folder)) {
		return disk.RawPath(folder + "/")
	}
	return ignored
}

// ignoredEnvironments lists the Python virtual environments among the ignored paths, sorted.
func (s *snapshot) ignoredEnvironments() (environments []disk.RawPath) {
	for _, ignored := range s.Ignored {
		// One that ignores itself is listed by its content.
		folder := strings.TrimSuffix(strings.TrimSuffix(string(ignored), "/pyvenv.cfg"), "/")
		if include.IsEnvironment(filepath.Join(s.repo.root, folder)) {
			environments = append(environments, disk.RawPath(folder+"/"))
		}
	}
	slices.Sort(environments)
	return environments
}

// wasBrought also holds for a folder whose entries were each brought, as by node_modules/*.
func (s *snapshot) wasBrought(ignored string) bool {
	if s.isScaffolding(ignored) {
		return true
	}
	if len(s.Included) == 0 || !strings.HasSuffix(ignored, "/") {
		return false
	}
	entries, _ := os.ReadDir(filepath.Join(s.repo.root, ignored))
	return len(entries) > 0 && !slices.ContainsFunc(entries, func(e os.DirEntry) bool { return !covers(s.Included, ignored+e.Name()) })
}

func (s *snapshot) nameNotCopied(context.Context) error {
	t := s.task
	isOwn := func(path string) bool { return within(path, t.Prefix) }
	for reason, paths := range s.lacks() {
		// What the task's own folder lacks matters most.
		own := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !isOwn(path) })
		paths = slices.Concat(own, slices.DeleteFunc(paths, isOwn))
		for _, path := range paths[:min(len(paths), maxNames)] {
			t.NotCopied = append(t.NotCopied, fmt.Sprintf("%s (%s)", t.relative(path), reasons[reason]))
		}
		more := len(paths) - maxNames
		if more > 0 {
			t.NotCopied = append(t.NotCopied, fmt.Sprintf("%d more (%s)", more, reasons[reason]))
		}
	}
	if s.git.Only != "" && s.baseCommit == "" {
		t.NotCopied = append(t.NotCopied, "uncommitted work outside the folder (the checkout is the home folder)")
	}
	if len(s.sparse) > 0 {
		t.NotCopied = append(t.NotCopied, fmt.Sprintf("%d files (outside the sparse checkout)", len(s.sparse)))
	}
	return nil
}
