package connect

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"dshbridge/dsh"
	"dshbridge/internal/detach"
	"dshbridge/internal/pause"
)

// launch runs DSH so that it outlives the bridge, and returns what it has printed by the time it
// is ready, has ended or is given up.
func (c *Connector) launch(ctx context.Context, target address, args []string) (output string, err error) {
	program, err := exec.LookPath("dsh") // on Windows this finds dsh.cmd
	if err != nil {
		return "", dsh.Errorf(codeStartFailed, "no `dsh` command is on the bridge's PATH.").
			WithRemedy("Install it with `npm install -g @deepseek-ai/dsh`, or run `dsh web` yourself.")
	}
	home, err := filepath.Abs(c.options.DSHHome)
	if err != nil {
		return "", err
	}
	log, err := c.openLog(target)
	if err != nil {
		return "", err
	}
	defer log.Close()
	cmd, err := detach.Start(func() *exec.Cmd {
		cmd := exec.Command(program, args...)
		cmd.Dir, _ = os.UserHomeDir() // not the folder of whichever client came first
		cmd.Env = append(slices.DeleteFunc(os.Environ(), bridgeSecret), "DSH_HOME="+home)
		cmd.Stdout, cmd.Stderr = log.File, log.File
		return cmd
	})
	if err != nil {
		return "", err
	}
	c.options.Log.Info().Int("pid", cmd.Process.Pid).Str("url", target.String()).Str("log", log.Name()).Msg("starting DSH")
	err = c.awaitReady(ctx, target, cmd, log)
	return log.since(), err
}

// bridgeSecret picks the variables that DSH would hand on to every command of its agents.
func bridgeSecret(variable string) bool {
	name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
	return name == "DSH_BASE_URL" || name == "DSH_MCP_TOKEN"
}

func (c *Connector) awaitReady(ctx context.Context, target address, cmd *exec.Cmd, log *startLog) error {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }() // reaps DSH if it ends before the bridge does
	for lastFree := time.Now(); pause.For(ctx, startPoll) == nil; {
		select {
		case <-exited:
			return fmt.Errorf("`dsh web` ended (%v)", cmd.ProcessState)
		default:
		}
		_, printed := launchToken(log.since())
		if c.portFree(ctx, target) {
			lastFree = time.Now()
		} else if printed || time.Since(lastFree) > quietStart && !isStarting(c.probe(ctx, target, "")) {
			return nil
		}
	}
	killTree(cmd.Process.Pid) // or the next call would start another beside it
	return fmt.Errorf("`dsh web` was not ready in %v, and was stopped", startLimit)
}
