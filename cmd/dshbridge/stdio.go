package main

import (
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"dshbridge/transport"
)

type stdioCmd struct{}

// parseStdio reads a plain stdio command line. Every client's start waits for this, and kong takes
// milliseconds to build the grammar of all commands. Anything else, help and mistakes too, is left to that grammar.
func parseStdio(args []string) (settings flags, isStdio bool) {
	otherCommand := len(args) > 0 && args[0] != "stdio" && !strings.HasPrefix(args[0], "-")
	if otherCommand {
		return flags{}, false
	}
	var line struct {
		flags
		Stdio stdioCmd `cmd:"" default:"withargs"`
	}
	_, err := kong.Must(&line, pathMapper, kong.NoDefaultHelp()).Parse(args)
	return line.flags, err == nil
}

func (stdioCmd) Run(a *app) error {
	if isTerminal(os.Stdin) {
		a.log.Info().Msg("Serving MCP on standard input. An MCP client runs this command; see dshbridge --help for the others.")
	}
	// A write to a client that has gone must fail, not kill the process in the middle of an apply.
	// Ignoring the signal would pass on to git and DSH.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	defer a.keepSupervisor()()
	return transport.ServeStdio(a.ctx, a.server(""), os.Stdin, os.Stdout)
}
