// Demo drives the built bridge over stdio, as an MCP client would, against a real DSH on a scripted
// model. It shows what came back, and fails on anything that it did not expect.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"time"

	"dshbridge/dsh/dshtest"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "The demo failed:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer) error {
	fmt.Fprintf(out, "Starting DSH %s in a throwaway home. The first run installs it into %s.\n", dshtest.Chosen().Version(), dshtest.CacheDir())
	fmt.Fprintln(out, "DSH, its tools and the bridge are real. The model is scripted: it needs no key, plays the replies that")
	fmt.Fprintln(out, "it is given, and counts as cached whatever a request shares with an earlier one, at 4 bytes a token.")
	host, err := dshtest.Start(ctx)
	if err != nil {
		return err
	}
	defer host.Close()
	bridge, err := dshtest.StartBridge(ctx, dshtest.BridgeOptions{Env: host.BridgeEnv(), Dir: host.Root})
	if err != nil {
		return err
	}
	defer bridge.Close()

	ctx, cancel := context.WithTimeout(ctx, 20*time.Minute)
	defer cancel()
	d := &demo{ctx: ctx, out: out, host: host, bridge: bridge}
	for i, scene := range []struct {
		title string
		play  func()
	}{
		{"A task left alone: one call, a copy that builds, a check that must pass, and an undo", d.checkedTask},
		{"Ten chores on " + publicProject + " in two commands", d.backlog},
		{"Two turns: the second finds the first in the cache", d.twoTurns},
		{"An approval: the command is seen before it runs", d.approval},
		{"A plugin: a new tool for DSH's model, with no restart", d.plugin},
	} {
		d.printf("\n%d. %s\n", i+1, scene.title)
		scene.play()
	}
	d.printf("\nAll went as expected.\n")
	return d.err
}
