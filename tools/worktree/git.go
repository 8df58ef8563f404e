package worktree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// maxOutput bounds what one git command may print.
const maxOutput = 256 << 20

var errTooLong = errors.New("git printed more than 256 MiB")

// git runs commands on a working tree from a git directory of the store's.
type git struct {
	dir, tree, index string
	objects          string   // where new objects go
	alternates       []string // where else objects are read from
	only             string   // the folder to scan, if not all of tree
	folders          []string // the parts of that to scan, if not all
}

func (t *Task) git(tree string) git {
	g := git{
		dir: t.path(gitDir), tree: tree, index: t.path(gitDir, "index"),
		objects: t.path(gitDir, "objects"), alternates: []string{t.path(gitDir, "borrowed")},
	}
	if !t.Isolated { // all of a private copy is watched, so that no work in it goes unseen
		g.only = t.prefix
	}
	return g
}

// writer is g for commands that store objects. Git refreshes the time of an
// object that it finds already stored, and borrowed files are the user's too.
func (g git) writer() git {
	g.alternates = nil
	return g
}

func (g git) command(ctx context.Context, args ...string) *exec.Cmd {
	alternates := make([]string, len(g.alternates))
	for i, dir := range g.alternates {
		alternates[i] = quote(filepath.ToSlash(dir))
	}
	cmd := gitCommand(ctx, g.tree, args...)
	cmd.Env = append(cmd.Env,
		"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null", "GIT_ATTR_NOSYSTEM=1", "GIT_NO_REPLACE_OBJECTS=1",
		"GIT_DIR="+g.dir, "GIT_WORK_TREE="+g.tree, "GIT_INDEX_FILE="+g.index, "GIT_OBJECT_DIRECTORY="+g.objects,
		"GIT_ALTERNATE_OBJECT_DIRECTORIES="+strings.Join(alternates, string(os.PathListSeparator)))
	// Where case counts, core.ignorecase would hide a file that was renamed by case alone.
	if !exists(filepath.Join(g.tree, ".GIT")) {
		cmd.Env = append(cmd.Env, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=core.ignorecase", "GIT_CONFIG_VALUE_0=false")
	}
	return cmd
}

func (g git) run(ctx context.Context, args ...string) (string, error) {
	return output(ctx, g.command(ctx, args...))
}

// feed runs a command on NUL-terminated input, unless there is none.
func (g git) feed(ctx context.Context, input []string, args ...string) (string, error) {
	if len(input) == 0 {
		return "", nil
	}
	cmd := g.command(ctx, args...)
	cmd.Stdin = strings.NewReader(strings.Join(input, "\x00") + "\x00")
	return output(ctx, cmd)
}

// gitCommand is git without the GIT_ variables of this process.
func gitCommand(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = dir
	cmd.WaitDelay = 5 * time.Second
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(strings.ToUpper(v), "GIT_") })
	cmd.Env = append(cmd.Env, "LC_ALL=C")
	return cmd
}

func output(ctx context.Context, cmd *exec.Cmd) (string, error) {
	var stdout boundedText
	var stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	switch err := cmd.Run(); {
	case err == nil:
		return stdout.text.String(), nil
	case ctx.Err() != nil:
		return "", fmt.Errorf("git %s: %w", cmd.Args[1], ctx.Err())
	case stdout.full:
		return "", errTooLong
	default:
		return "", fmt.Errorf("git %s: %w: %s", cmd.Args[1], err, stderrTail(stderr.String()))
	}
}

func stderrTail(stderr string) string {
	message := strings.TrimSpace(stderr)
	return message[max(0, len(message)-500):]
}

type boundedText struct {
	text strings.Builder
	full bool
}

func (b *boundedText) Write(p []byte) (int, error) {
	if b.full = b.text.Len()+len(p) > maxOutput; b.full {
		return 0, errTooLong
	}
	return b.text.Write(p)
}

func checkGit(ctx context.Context) error {
	out, err := output(ctx, gitCommand(ctx, "", "version"))
	if errors.Is(err, exec.ErrNotFound) {
		return errors.New("git is not on PATH; install git 2.32 or later")
	}
	if err != nil {
		return err
	}
	var major, minor int
	if _, err := fmt.Sscanf(out, "git version %d.%d", &major, &minor); err != nil || major < 2 || major == 2 && minor < 32 {
		return fmt.Errorf("%s is too old; install git 2.32 or later", strings.TrimSpace(out))
	}
	return nil
}

// fields splits NUL-terminated output.
func fields(out string) []string {
	if out == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(out, "\x00"), "\x00")
}

// quote writes text as git reads it in a configuration file, a list of alternates or an import.
func quote(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(text) + `"`
}
