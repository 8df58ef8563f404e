package worktree

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
	"dshbridge/tools/worktree/include"
)

// privateConfig is the configuration of the store's git directories. It names
// no filter, driver, hook or monitor, so no attribute can start a program.
const privateConfig = `[core]
	hooksPath = /dev/null
	excludesFile = /dev/null
	safecrlf = false
	quotePath = false
	splitIndex = false
	untrackedCache = false
	protectNTFS = true
	protectHFS = true
	compression = 1
	bigFileThreshold = 64m
	fsync = none
[checkout]
	workers = 0
`

// A snapshot is a starting point while it is being taken.
type snapshot struct {
	start
	task      *Tree
	repo      *repository
	git       git.Repo
	omitted   []git.Entry       // what the user's index has and the starting point lacks: submodules and sparse files
	sparse    []string          // tracked files that a sparse checkout leaves out
	encodings map[string]string // by path

	baseCommit, baseBranch string    // what CopyOptions.Base names
	copiedAt               time.Time // just before the copy's first file was written
	missing                lacks     // what was to be in the copy and is not

	parents   []*Tree     // the tasks that this one builds on
	inherited []git.Entry // the files that they have changed

	// A submodule has these of the checkout around it.
	top      *Tree            // the task whose copy holds this one, or task itself
	below    string           // where this one lies in that: empty, or ending in a slash
	patterns include.Patterns // of what to bring
}

// snapshot builds an index of the working tree as it is now. It starts from a
// copy of the user's index, so only files that differ from that are read.
func (t *Tree) snapshot(ctx context.Context, parents []*Tree) error {
	repo, err := t.locate(ctx)
	if err != nil {
		return err
	}
	return (&snapshot{task: t, repo: repo, parents: parents}).take(ctx)
}

// setUp reads the settings that the steps go by.
func (s *snapshot) setUp() {
	t, repo := s.task, s.repo
	s.git = t.git(repo.root)
	s.top = cmp.Or(s.top, t)
	s.IDLength, s.Symlinks, s.NoRunBits = 40, repo.enabled("core.symlinks", true), !repo.enabled("core.filemode", true)
	if repo.settings["extensions.objectformat"] == "sha256" {
		s.IDLength = 64
	}
	// A home folder under git holds all that its owner has, nearly all untracked.
	if isHome(repo.root) {
		s.git.Only = t.Prefix
	}
}

func isHome(folder string) bool {
	home, _ := os.UserHomeDir()
	home, _ = filepath.EvalSymlinks(home)
	return home == folder
}

func (s *snapshot) take(ctx context.Context) (err error) {
	t := s.task
	s.setUp()
	s.Began, err = t.fileSystemTime()
	if err != nil {
		return err
	}
	unlock, err := t.shareCheckout(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	letOthersWrite := func(context.Context) error {
		unlock()
		return nil
	}
	defer releasePipes(s.repo.root)()
	steps := []func(context.Context) error{s.createGitDir, s.borrowObjects, s.cleanIndex}
	if t.Isolated {
		steps = append(steps, s.listIgnored, s.chooseIncluded, s.readBase, s.pinAttributes, s.addUncommitted, letOthersWrite)
		steps = append(steps, s.addParents, s.keepCheckoutIndex, s.makeCopy, s.bringIncluded, s.moveGitInside, s.nameNotCopied)
	} else {
		steps = append(steps, s.pinAttributes, s.addUncommitted, s.keepUnborrowed, s.startTurnLog)
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	if s.Time, err = t.fileSystemTime(); err != nil {
		return err
	}
	return writeJSON(t.path(startFile), s.start)
}

// fileSystemTime reads the clock that dates files, which lags behind time.Now.
func (t *Tree) fileSystemTime() (time.Time, error) {
	file, err := os.CreateTemp(t.Dir, "clock")
	if err != nil {
		return time.Time{}, err
	}
	info, err := file.Stat()
	if err := errors.Join(err, file.Close(), os.Remove(file.Name())); err != nil {
		return time.Time{}, err
	}
	return info.ModTime(), nil
}

// locate is findCheckout, with the repository's settings.
func (t *Tree) locate(ctx context.Context) (*repository, error) {
	repo, err := t.findCheckout()
	if err != nil {
		return nil, err
	}
	if err := git.CheckVersion(ctx); err != nil {
		return nil, err
	}
	if err := repo.readSettings(ctx); err != nil {
		return nil, err
	}
	// The linked worktrees of a bare repository share its settings.
	if repo.dir == repo.common && repo.enabled("core.bare", false) {
		return nil, bareError(repo.common)
	}
	return repo, nil
}

// findCheckout sets Root and Prefix.
func (t *Tree) findCheckout() (*repository, error) {
	folder, err := filepath.EvalSymlinks(t.Source)
	if err != nil {
		return nil, err
	}
	repo, err := findRepository(folder)
	if err != nil {
		return nil, err
	}
	t.Root = repo.root
	if rel, _ := below(repo.root, folder); rel != "." {
		if t.Prefix = spelledOnDisk(repo.root, rel) + "/"; !git.SafePath(rel) {
			return nil, errors.New("the folder is inside .git; give a folder of the working tree")
		}
	}
	return repo, nil
}

func (s *snapshot) createGitDir(context.Context) error {
	if err := refuseUTF16(s.repo.sharedIgnoreFiles()...); err != nil {
		return err
	}
	files := s.repo.skeleton(s.git.Dir)
	files[globalAttributesFile] = readRules(s.repo.globalRulesFile("core.attributesfile", "attributes"))
	s.Converts = s.repo.enabled("core.autocrlf", false) || strings.TrimSpace(files["info/attributes"]+files[globalAttributesFile]) != "" ||
		disk.Exists(filepath.Join(s.repo.root, ".gitattributes"))
	files["borrowed/"] = ""
	files["config"] += privateConfig
	for _, rel := range s.task.stateFolders() {
		files["info/exclude"] += include.Literal(rel) + "/\n"
	}
	if err := disk.WriteFiles(s.git.Dir, files); err != nil {
		return err
	}
	return s.repo.copyIndex(s.git.Dir)
}

func (s *snapshot) borrowObjects(ctx context.Context) error {
	stores, borrowed := s.repo.objectDirs(), s.git.Alternates[0]
	switch {
	case s.repo.enabled("index.sparse", false):
		// Git stores trees even as it reads a sparse index, which would touch linked files.
		return git.Borrow(ctx, stores, borrowed, git.CopyObject)
	case s.task.Isolated:
		return git.Borrow(ctx, stores, borrowed, git.LinkOrCopy)
	case git.Borrow(ctx, stores, borrowed, os.Link) != nil:
		s.git.Alternates = append(s.git.Alternates, stores...)
	}
	return nil
}

// keepUnborrowed serves a task without a copy when links cannot be made: it
// needs no history, only the files as they were.
func (s *snapshot) keepUnborrowed(ctx context.Context) error {
	if len(s.git.Alternates) == 1 {
		return nil
	}
	all, err := s.git.Entries(ctx)
	var watched []git.Entry
	for _, e := range all {
		if within(e.Path, s.task.Prefix) {
			watched = append(watched, e.Entry)
		}
	}
	return errors.Join(err, s.git.Keep(ctx, watched))
}
