package rig

import (
	"context"
	"os/exec"
	"strings"
	"testing"

	"dshbridge/dsh/dshtest"
)

// A Command is the bridge as a shell runs it. Its Cmd can be changed until it starts.
type Command struct {
	*exec.Cmd
	Out, Err dshtest.Transcript

	t *testing.T
}

// Shell prepares a command for the shared DSH.
func Shell(t *testing.T, args ...string) *Command {
	t.Helper()
	host := Shared(t)
	for _, arg := range args {
		requirePlayable(t, arg)
	}
	binary, err := dshtest.Binary(t.Context())
	Must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), WaitLimit)
	t.Cleanup(cancel)
	c := &Command{Cmd: exec.CommandContext(ctx, binary, args...), t: t}
	c.Env, c.Dir, c.Stdout, c.Stderr = host.BridgeEnv(roomForAll), host.Root, &c.Out, &c.Err
	supervisorOf(c.Env, args).EndWith(t)
	return c
}

// With adds variables.
func (c *Command) With(variables ...string) *Command {
	c.Env = append(c.Env, variables...)
	supervisorOf(c.Env, c.Args).EndWith(c.t)
	return c
}

// Reading gives the command its standard input.
func (c *Command) Reading(input string) *Command {
	requirePlayable(c.t, input)
	c.Stdin = strings.NewReader(input)
	return c
}

// Exits starts the command if need be, waits for its end and requires a status.
func (c *Command) Exits(status int) *Command {
	c.t.Helper()
	if c.Process == nil {
		Must(c.t, c.Start())
	}
	if err := c.Wait(); c.ProcessState.ExitCode() != status {
		c.t.Fatalf("want exit status %d, got %v\nstdout: %.2000s\nstderr: %.2000s", status, err, &c.Out, &c.Err)
	}
	return c
}

// Result reads standard output as a tool's result.
func (c *Command) Result() Result {
	c.t.Helper()
	return ParseResult(c.t, c.Out.String())
}
