// Dshbridge lets an MCP client hand work to DeepSeek Harness and manage its dynamic plugins.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/alecthomas/kong"

	"dshbridge/tools/worktree"
)

// version is set by the linker.
var version = "dev"

type commandLine struct {
	flags

	Run     runCmd     `cmd:"" group:"tasks" help:"Give DSH a task in a private copy, and wait for its answer."`
	Tasks   tasksCmd   `cmd:"" group:"tasks" help:"List this checkout's tasks, or outside one all."`
	Follow  waitCmd    `cmd:"" group:"tasks" name:"wait" help:"Follow tasks to their answers. Ctrl-C leaves them running."`
	History logCmd     `cmd:"" group:"tasks" name:"log" help:"Print a task's transcript, with the agent's calls and their output."`
	Cancel  cancelCmd  `cmd:"" group:"tasks" help:"Stop tasks, or take them out of the queue. Their changes stay."`
	Diff    diffCmd    `cmd:"" group:"tasks" help:"Print a task's changes, as a patch that git apply takes."`
	Land    landCmd    `cmd:"" group:"tasks" help:"Wait for tasks, and apply each whose check passes on the result. One that clashes goes back to its agent."`
	Apply   applyCmd   `cmd:"" group:"tasks" help:"Merge a task's changes into your files if the result passes its check, and close it."`
	Branch  branchCmd  `cmd:"" group:"tasks" help:"Put a task's changes on a new branch, and close it."`
	Discard discardCmd `cmd:"" group:"tasks" help:"Close tasks without taking their changes."`
	Undo    undoCmd    `cmd:"" group:"tasks" help:"Take back an apply, a close, or a task's changes in place."`
	Board   boardCmd   `cmd:"" group:"tasks" help:"Review and steer the tasks in a browser. Prints a one-time link."`
	Prune   pruneCmd   `cmd:"" group:"tasks" help:"Delete this checkout's closed tasks and build caches, or outside one all. That ends their undo."`

	Setup  setupCmd  `cmd:"" group:"setup" help:"Register the bridge with an MCP client, and install its skill."`
	Init   initCmd   `cmd:"" group:"setup" help:"Write this project's .dshbridge.yaml, and try its setup and check in a copy. Spends no token."`
	Login  loginCmd  `cmd:"" group:"setup" help:"Log in to a DSH that asks for it, and keep the login."`
	Doctor doctorCmd `cmd:"" group:"setup" help:"Check each link from here to DSH, and say how to mend a broken one."`
	Probe  probeCmd  `cmd:"" group:"setup" help:"Try the session tools on your DSH, in a scratch folder. Spends a few real tokens."`

	Stdio    stdioCmd    `cmd:"" group:"serve" default:"withargs" help:"Serve MCP on standard input and output (the default)."`
	HTTP     httpCmd     `cmd:"" group:"serve" name:"http" help:"Serve MCP over Streamable HTTP, with the settings page and the board."`
	Token    tokenCmd    `cmd:"" group:"serve" help:"Show or change the token of the HTTP endpoint."`
	Settings settingsCmd `cmd:"" group:"serve" help:"Print a one-time link to the running server's settings page."`

	Plugin    pluginCmd    `cmd:"" group:"more" help:"Run a file as a plugin in DSH, or update that plugin."`
	Install   installCmd   `cmd:"" group:"more" help:"Add the companion plugin to DSH."`
	Uninstall uninstallCmd `cmd:"" group:"more" help:"Remove the companion plugin from DSH."`
	Call      callCmd      `cmd:"" group:"more" help:"Call any tool from the shell."`

	Supervise superviseCmd `cmd:"" hidden:""`

	Check   bool             `help:"The same as doctor."`
	Version kong.VersionFlag `help:"Print the version."`
}

// errReported ends a command with status 1 after it has told the user why.
var errReported = errors.New("already reported")

var pathMapper = kong.NamedMapper("path", kong.MapperFunc(decodePath))

func newParser(cli *commandLine) *kong.Kong {
	return kong.Must(cli,
		kong.Name("dshbridge"),
		kong.Description("Hand work to DeepSeek Harness (DSH) from any MCP client."),
		kong.Help(printHelp),
		pathMapper,
		kong.Groups{"tasks": "Tasks:", "setup": "Setting up:", "serve": "Serving MCP clients:", "more": "Plugins and tools:"},
		kong.Vars{"version": "dshbridge " + version},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, FlagsLast: true}))
}

func main() {
	err := run(os.Args[1:])
	if err == nil {
		return
	}
	if !errors.Is(err, errReported) {
		fmt.Fprintln(stderr, "dshbridge:", err)
	}
	os.Exit(1)
}

func run(args []string) error {
	tidyEnvironment()
	settings, command, err := parse(args)
	if err != nil {
		return fmt.Errorf("%s. See dshbridge --help", withoutToken(err.Error(), args))
	}
	closed, interrupts := signalsOn(runtime.GOOS)
	hangUp, release := untilHangUp(closed)
	defer release() // not sooner, since a closing terminal sends its signal twice
	ctx, stop := signal.NotifyContext(hangUp, interrupts...)
	var housekeeping sync.WaitGroup
	housekeeping.Go(func() { returnIdleMemory(ctx) })
	defer housekeeping.Wait()
	defer stop()
	context.AfterFunc(ctx, stop) // a second interrupt ends the process at once

	a, err := newApp(ctx, hangUp, settings)
	if err != nil {
		return err
	}
	defer a.dsh.Close()
	defer worktree.FinishWrites()
	return command(a)
}

// signalsOn returns the signal of a terminal that closes, and those that interrupt a command.
func signalsOn(goos string) (closed os.Signal, interrupts []os.Signal) {
	if goos == "windows" { // where Go also gives SIGTERM for a logoff or a shutdown, and for nothing else
		return syscall.SIGTERM, []os.Signal{os.Interrupt}
	}
	return syscall.SIGHUP, []os.Signal{os.Interrupt, syscall.SIGTERM}
}

// untilHangUp returns a context that ends when the terminal closes, unless nohup has the process ignore that.
func untilHangUp(closed os.Signal) (context.Context, context.CancelFunc) {
	if signal.Ignored(closed) {
		return context.Background(), func() {}
	}
	return signal.NotifyContext(context.Background(), closed)
}

func parse(args []string) (flags, func(*app) error, error) {
	if len(args) > 0 && args[0] == "--check" {
		args = append([]string{"doctor"}, args[1:]...) // so that doctor's own flags work
	}
	settings, isStdio := parseStdio(args)
	if isStdio {
		return settings, stdioCmd{}.Run, nil
	}
	var cli commandLine
	command, err := newParser(&cli).Parse(args)
	if cli.Check && len(cli.Run.Prompt) > 0 { // doctor's success would pass for the task's
		return cli.flags, nil, errors.New("--check stands for doctor, and nothing was run. Give a task's check as --check-command")
	}
	if cli.Check && err == nil && isWork(command.Selected()) {
		return cli.flags, nil, fmt.Errorf("--check stands for doctor, and nothing was run. Leave it out of %s", command.Selected().Name)
	}
	if cli.Check {
		return cli.flags, cli.Doctor.Run, err
	}
	return cli.flags, func(a *app) error { return command.Run(a) }, err
}

// isWork reports whether doctor's success would pass for a command's. The rest take --check, as they always have.
func isWork(command *kong.Node) bool {
	return command != nil && (command.Name == "plugin" || command.Name == "init" || command.Group != nil && command.Group.Key == "tasks")
}

// tidyEnvironment reads variables as clients' configurations and batch files set them: with
// spaces around, or empty for unset.
func tidyEnvironment() {
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		switch value = strings.TrimSpace(value); {
		case !strings.HasPrefix(name, "DSH_"):
		case value == "":
			_ = os.Unsetenv(name)
		default:
			_ = os.Setenv(name, value)
		}
	}
}

// withoutToken keeps a usage error from quoting a misplaced token or launch URL.
func withoutToken(message string, args []string) string {
	if slices.Contains(args, "token") && (strings.HasPrefix(message, "unknown flag") || strings.HasPrefix(message, "unexpected argument")) {
		return "an unknown flag or argument, not shown since it may be a token. Set one with `dshbridge token set -- VALUE`"
	}
	if before, _, found := strings.Cut(message, "token="); found {
		return before + "token=…"
	}
	return message
}
