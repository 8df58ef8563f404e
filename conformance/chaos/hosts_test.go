package chaos

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"dshbridge/dsh/dshtest"
	"dshbridge/dsh/dshtest/remotehost"
)

// commandLog is the file in DSH's HOME to which each command adds its prompt's name.
const commandLog = "commands.log"

// A host is a DSH, and records of what ran in it that do not come from the bridge.
type host struct {
	launchURL  string
	home       string
	runsChecks bool                  // the imitation has no companion
	crash      func() error          // and start again
	runs       func() map[string]int // by a prompt's text
	unscripted func() map[string]int // the same, for prompts without a script
	commands   func() []string       // that ran
}

func startRealHost(t *testing.T, release dshtest.Release) host {
	h := release.New(t)
	return host{
		launchURL:  h.LaunchURL,
		home:       h.Home,
		runsChecks: true,
		crash:      func() error { h.Kill(); return h.Restart(t.Context()) },
		runs:       h.Model.Runs,
		unscripted: h.Model.Unscripted,
		commands: func() []string {
			log, err := os.ReadFile(filepath.Join(h.Root, commandLog))
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				t.Error(err)
			}
			return strings.Fields(string(log))
		},
	}
}

func startImitatedHost(t *testing.T) host {
	h := remotehost.New(t, remotehost.Options{Files: true})
	runs := func() map[string]int { return h.Observed().Runs }
	return host{
		launchURL:  h.LaunchURL(),
		home:       t.TempDir(),
		crash:      func() error { h.Crash(); time.Sleep(moment); return h.Restart() },
		runs:       runs,
		unscripted: runs,
		commands: func() (commands []string) {
			for _, tool := range h.Observed().Tools {
				commands = append(commands, tool.Arguments)
			}
			return commands
		},
	}
}
