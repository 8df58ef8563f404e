// Package git runs git without the hooks, filters and settings of the repository that it reads, and
// reads and writes indexes and objects through it.
package git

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

	"dshbridge/tools/internal/disk"
)

// maxOutput bounds what one git command may print.
const maxOutput = 256 << 20

var ErrTooLong = errors.New("git printed more than 256 MiB")

// Repo runs commands on a working tree from a git directory of the store's.
type Repo struct {
	Dir, Tree, Index string
	Objects          string   // where new objects go
	Alternates       []string // where else objects are read from
	Only             string   // the folder to scan, if not all of tree
	Folders          []string // the parts of that to scan, if not all
}

// Writer is g for commands that store objects. Git refreshes the time of an
// object that it finds already stored, and borrowed files are the user's too.
func (g Repo) Writer() Repo {
	g.Alternates = nil
	return g
}

func (g Repo) Command(ctx context.Context, args ...string) *exec.Cmd {
	alternates := make([]string, len(g.Alternates))
	for i, dir := range g.Alternates {
		alternates[i] = Quote(filepath.ToSlash(dir))
	}
	cmd := Command(ctx, g.Tree, args...)
	cmd.Env = append(cmd.Env,
		"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null", "GIT_ATTR_NOSYSTEM=1", "GIT_NO_REPLACE_OBJECTS=1",
		"GIT_DIR="+g.Dir, "GIT_WORK_TREE="+g.Tree, "GIT_INDEX_FILE="+g.Index, "GIT_OBJECT_DIRECTORY="+g.Objects,
		"GIT_ALTERNATE_OBJECT_DIRECTORIES="+strings.Join(alternates, string(os.PathListSeparator)))
	// Where case counts, core.ignorecase would hide a file that was renamed by case alone.
	if !disk.Exists(filepath.Join(g.Tree, ".GIT")) {
		cmd.Env = append(cmd.Env, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=core.ignorecase", "GIT_CONFIG_VALUE_0=false")
	}
	return cmd
}

func (g Repo) Run(ctx context.Context, args ...string) (string, error) {
	return Output(ctx, g.Command(ctx, args...))
}

// Feed runs a command on NUL-terminated input, unless there is none.
func (g Repo) Feed(ctx context.Context, input []string, args ...string) (string, error) {
	if len(input) == 0 {
		return "", nil
	}
	cmd := g.Command(ctx, args...)
	cmd.Stdin = strings.NewReader(strings.Join(input, "\x00") + "\x00")
	return Output(ctx, cmd)
}

// Command is git without the GIT_ variables of this process.
func Command(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = dir
	cmd.WaitDelay = 5 * time.Second
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(strings.ToUpper(v), "GIT_") })
	cmd.Env = append(cmd.Env, "LC_ALL=C")
	return cmd
}

func Output(ctx context.Context, cmd *exec.Cmd) (string, error) {
	var stdout boundedText
	var stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	switch err := cmd.Run(); {
	case err == nil:
		return stdout.text.String(), nil
	case ctx.Err() != nil:
		return "", fmt.Errorf("git %s: %w", cmd.Args[1], ctx.Err())
	case stdout.full:
		return "", ErrTooLong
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
		return 0, ErrTooLong
	}
	return b.text.Write(p)
}

func CheckVersion(ctx context.Context) error {
	out, err := Output(ctx, Command(ctx, "", "version"))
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

// Fields splits NUL-terminated output.
func Fields(out string) []string {
	if out == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(out, "\x00"), "\x00")
}

// Quote writes text as git reads it in a configuration file, a list of alternates or an import.
func Quote(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(text) + `"`
}

// Pathspec limits a command to the part of the checkout that the task watches.
func (g Repo) Pathspec(args ...string) []string {
	folders := g.Folders
	if folders == nil && g.Only != "" {
		folders = []string{g.Only}
	}
	args = append(args, "--")
	for _, folder := range folders {
		args = append(args, ":(literal)"+folder)
	}
	return args
}
