package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
	"dshbridge/tools/journal"
)

// refuseIfGitDoes has git find the repository by itself, which is when it checks the owner against safe.directory.
func (r *repository) refuseIfGitDoes(ctx context.Context) error {
	if _, err := git.Output(ctx, git.UserCommand(ctx, r.root, "rev-parse", "--git-dir")); err != nil {
		return fmt.Errorf("your git refuses this repository: %w", err)
	}
	return nil
}

// commitHooks names the user's hooks that git would have run for a commit on a new branch.
func (r *repository) commitHooks(ctx context.Context) (hooks []string) {
	folder, _ := git.Output(ctx, git.UserCommand(ctx, r.root, "rev-parse", "--git-path", "hooks"))
	for _, name := range []string{"pre-commit", "prepare-commit-msg", "commit-msg", "post-commit", "reference-transaction"} {
		info, err := os.Stat(filepath.Join(resolve(r.root, folder), name))
		canRun := err == nil && (info.Mode()&0o111 != 0 || runtime.GOOS == "windows")
		isConfigured := slices.ContainsFunc(r.hookSettings(), func(key string) bool { return r.settings[key] == name })
		if canRun || isConfigured {
			hooks = append(hooks, name)
		}
	}
	return hooks
}

// hookSettings are the keys by which newer gits take hooks from the configuration.
func (r *repository) hookSettings() (keys []string) {
	for key := range r.settings {
		if strings.HasPrefix(key, "hook.") && strings.HasSuffix(key, ".event") {
			keys = append(keys, key)
		}
	}
	return keys
}

// publish brings a branch from g into the user's repository, as one pack and one ref. A failure leaves neither.
func (t *Tree) publish(ctx context.Context, r *repository, g git.Repo, base string, made *madeBranch) error {
	uninstall := func() {}
	if made.Tip != base {
		pack, err := g.Pack(ctx, base, made.Tip)
		if err := errors.Join(err, journal.BeforeStep()); err != nil {
			return err
		}
		uninstall, err = pack.Install(filepath.Join(r.common, "objects"), t.id())
		if err != nil {
			return err
		}
	}
	if err := journal.BeforeStep(); err != nil {
		uninstall()
		return err
	}
	err := r.createRef(context.WithoutCancel(ctx), "refs/heads/"+made.Name, made.Tip)
	// Where git was killed, it may have made the ref, which then needs the pack.
	if git.ExitCode(err) == git.Fatal {
		uninstall()
	}
	return err
}

// createRef is the one command that writes in the user's own git directory. It fails if the ref exists.
func (r *repository) createRef(ctx context.Context, ref, commit string) error {
	ctx, cancel := context.WithTimeout(ctx, ReadWithin)
	defer cancel()
	cmd := git.Command(ctx, r.root, "update-ref", "--no-deref", ref, commit, "")
	cmd.Env = append(cmd.Env, "GIT_DIR="+r.dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null")
	git.Configure(cmd, "core.hooksPath", os.DevNull)
	git.Configure(cmd, "core.fsmonitor", "false")
	git.Configure(cmd, "core.logAllRefUpdates", "false")
	for _, key := range r.hookSettings() {
		git.Configure(cmd, key, "")
	}
	created := disk.Missing(filepath.Join(r.common, ref))
	_, err := git.Output(ctx, cmd)
	for _, name := range created {
		disk.GiveToFolderOwner(name)
	}
	if err != nil {
		removeEmptyFolders(created)
	}
	return err
}

func removeEmptyFolders(highestFirst []string) {
	for _, name := range slices.Backward(highestFirst) {
		info, err := os.Lstat(name)
		if err == nil && info.IsDir() {
			_ = os.Remove(name) // One that is in use stays.
		}
	}
}
