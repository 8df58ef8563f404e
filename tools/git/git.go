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

const (
	// maxOutput bounds what one git command may print.
	maxOutput = 256 << 20
	// maxMessage is how much of the end of git's complaint an error quotes.
	maxMessage = 500
)

// ErrTooLong is for a command that printed more than is kept in memory.
var ErrTooLong = errors.New("git printed more than 256 MiB")

// A Repo says where git finds each part of a repository. Dir is a git directory of the caller's
// own making, since git obeys the configuration in it.
type Repo struct {
	Dir        string
	Tree       string // the working tree
	Index      string
	Objects    string   // where new objects go
	Alternates []string // where else objects are read from
	Only       string   // the folder to scan, if not all of Tree
	Folders    []string // the parts of that to scan, if not all
}

// Writer is g for commands that store objects. Git refreshes the time of an
// object that it finds already stored, and borrowed files are the user's too.
func (g Repo) Writer() Repo {
	g.Alternates = nil
	return g
}

// Command prepares a git command that reads no configuration but that in Dir.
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
	// By default git maps packs into memory by the gigabyte, and keeps them there.
	Configure(cmd, "core.packedGitWindowSize", "8m")
	Configure(cmd, "core.packedGitLimit", "64m")
	// Where case counts, core.ignorecase would hide a file that was renamed by case alone.
	if !disk.Exists(filepath.Join(g.Tree, ".GIT")) {
		Configure(cmd, "core.ignorecase", "false")
	}
	return cmd
}

// Run returns what a command prints.
func (g Repo) Run(ctx context.Context, args ...string) (string, error) {
	return Output(ctx, g.Command(ctx, args...))
}

// Feed runs a command on NUL-terminated input, unless there is none.
func (g Repo) Feed(ctx context.Context, input []string, args ...string) (string, error) {
	return g.feed(ctx, input, "\x00", args...)
}

func (g Repo) feed(ctx context.Context, input []string, terminator string, args ...string) (string, error) {
	if len(input) == 0 {
		return "", nil
	}
	cmd := g.Command(ctx, args...)
	cmd.Stdin = strings.NewReader(strings.Join(input, terminator) + terminator)
	return Output(ctx, cmd)
}

// Pathspec limits a command to Folders, or else to Only.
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

// Command is git in a folder, without the GIT_ variables of this process.
func Command(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = dir
	cmd.WaitDelay = 5 * time.Second
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(strings.ToUpper(variable), "GIT_")
	})
	cmd.Env = append(cmd.Env, "LC_ALL=C")
	return cmd
}

// UserCommand is Command with the configuration that the user's own git would read there.
// It is only for commands that start no program, whatever is configured.
func UserCommand(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := Command(ctx, dir, args...)
	for _, variable := range os.Environ() {
		if strings.HasPrefix(variable, "GIT_CONFIG_") {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	return cmd
}

// Configure gives a command a setting that overrules every configuration file.
func Configure(cmd *exec.Cmd, key, value string) {
	count := 0
	for _, variable := range cmd.Env {
		if strings.HasPrefix(variable, "GIT_CONFIG_KEY_") {
			count++
		}
	}
	cmd.Env = append(cmd.Env, // Of two values for a variable, the last counts.
		fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, key),
		fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, value),
		fmt.Sprintf("GIT_CONFIG_COUNT=%d", count+1))
}

// Output runs a command and returns what it printed. The error quotes git's complaint.
func Output(ctx context.Context, cmd *exec.Cmd) (string, error) {
	var stdout boundedText
	var stderr bytes.Buffer
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	err := cmd.Run()
	switch {
	case err == nil:
		return stdout.text.String(), nil
	case ctx.Err() != nil:
		return "", fmt.Errorf("git %s: %w", cmd.Args[1], ctx.Err())
	case stdout.full:
		return "", ErrTooLong
	}
	return "", failure(cmd, err, stderr.String())
}

// ExitCode is that of a command that failed by itself, or else not positive.
func ExitCode(err error) int {
	exit, hasRun := errors.AsType[*exec.ExitError](err)
	if !hasRun {
		return 0
	}
	return exit.ExitCode()
}

// Fatal is the exit code with which git gives up.
const Fatal = 128

func failure(cmd *exec.Cmd, err error, stderr string) error {
	message := strings.TrimSpace(stderr)
	return fmt.Errorf("git %s: %w: %s", cmd.Args[1], err, message[max(0, len(message)-maxMessage):])
}

type boundedText struct {
	text strings.Builder
	full bool
}

func (b *boundedText) Write(p []byte) (int, error) {
	b.full = b.text.Len()+len(p) > maxOutput
	if b.full {
		return 0, ErrTooLong
	}
	return b.text.Write(p)
}

// CheckVersion fails if git is missing or too old.
func CheckVersion(ctx context.Context) error {
	out, err := Output(ctx, Command(ctx, "", "version"))
	if errors.Is(err, exec.ErrNotFound) {
		return errors.New("git is not on PATH; install git 2.32 or later")
	}
	if err != nil {
		return err
	}
	var major, minor int
	_, _ = fmt.Sscanf(out, "git version %d.%d", &major, &minor) // An unreadable version stays 0.0.
	isRecent := major > 2 || major == 2 && minor >= 32
	if !isRecent {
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

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// Quote writes text as git reads it in a configuration file, a list of alternates or an import.
func Quote(text string) string { return `"` + escaper.Replace(text) + `"` }
