package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"

	"dshbridge/dsh"
	"dshbridge/dsh/dshtest"
	"dshbridge/tools"
	"dshbridge/tools/store"
	"dshbridge/tools/supervise"
)

func TestTaskTable(t *testing.T) {
	now := time.Now()
	tasks := []supervise.Row{
		{
			Session: "session-0b6e2c1a-5a61", Title: "修复\n\x1b[2J it", Source: "/home/me/shop", State: store.Open, Status: supervise.CheckFailed, Check: store.Failed,
			Totals: store.Totals{Files: 2, Added: 10, Removed: 3}, CostUSD: new(0.0123), UpdatedAt: now.Add(-3 * time.Hour).UnixMilli(),
		},
		{Session: "session-77aa00bb-0000", Source: "/home/me/博客", State: store.Applied, Status: dsh.Completed, UpdatedAt: now.UnixMilli()},
	}
	want := `ID        STATE    STATUS        CHECK   FILES     COST     AGE  PROJECT  TITLE
0b6e2c1a  open     check-failed  failed  2 +10 -3  $0.0123  3h   shop     修复 \u001b[2J it
77aa00bb  applied  completed     -       -         -        0m   博客
2 tasks, at most $0.0123 for the 1 whose cost is known
`
	if got := taskTable(tasks, true, 200, now); got != want {
		t.Errorf("got:\n%s", got)
	}
	want = `ID        STATE    STATUS        CHECK   FILES     COST     AGE  PROJECT
  TITLE
0b6e2c1a  open     check-failed  failed  2 +10 -3  $0.0123  3h   shop
  修复 \u001b[2J it
`
	if got := taskTable(tasks, true, 80, now); !strings.HasPrefix(got, want) {
		t.Errorf("on a narrow screen:\n%s", got)
	}
	tasks[0].Status = supervise.Blocked
	tasks[0].WaitingFor = supervise.Waiting{For: supervise.ForTasks, Tasks: []string{tasks[1].Session}}
	mentions(t, taskTable(tasks, false, 200, now), "STATUS     WAITS FOR  CHECK", "blocked    77aa00bb   failed", "completed  -          -")
}

func TestRunHasAFlagForEachArgumentOfDelegate(t *testing.T) {
	// The last two are unused, or for a client's model, which a terminal has not.
	named := map[string]string{"prompt": "", "workspace_path": "dir", "check": "check-command", "poll_interval_s": "", "approval_timeout_s": ""}
	model := newParser(new(commandLine)).Model
	flags := slices.Concat(model.Flags, model.Children[0].Flags)
	for _, tool := range tools.NewServer(tools.Options{Toolsets: allToolsets()}).Tools() {
		var schema schemaOfTool
		if err := json.Unmarshal(tool.InputSchema, &schema); err != nil || tool.Name != "dsh_delegate" {
			continue
		}
		for argument := range schema.Properties {
			name, special := named[argument]
			if !special {
				name = strings.ReplaceAll(argument, "_", "-")
			}
			if name != "" && !slices.ContainsFunc(flags, func(flag *kong.Flag) bool { return flag.Name == name }) {
				t.Errorf("%s has no flag --%s", model.Children[0].Name, name)
			}
		}
		return
	}
	t.Error("dsh_delegate is not listed")
}

func TestRunDoesNotTakeCheckForItsCheckCommand(t *testing.T) {
	if _, _, err := parse([]string{"run", "--check", "npm test", "Mend it"}); err == nil || !strings.Contains(err.Error(), "--check-command") {
		t.Errorf("error %v", err)
	}
}

func TestDoctorDoesNotRunInPlaceOfACommandOnATask(t *testing.T) {
	for line, refused := range map[string]bool{
		"apply 9c41 --check": true, "undo --check 9c41": true, "--log debug --check prune": true, "run --check": true, "plugin a.js --check": true,
		"--check": false, "--log debug --check": false, "stdio --check": false, "http --check": false,
	} {
		if _, _, err := parse(strings.Fields(line)); (err != nil) != refused || refused && !strings.Contains(err.Error(), "doctor") {
			t.Errorf("%s: error %v", line, err)
		}
	}
}

func TestACeilingInTheEnvironmentRaisesNoLimit(t *testing.T) {
	u := newUser(t)
	must(t, os.WriteFile(filepath.Join(u.dir, ".dshbridge.yaml"), []byte("max_steps: 1\n"), 0o600))
	run := func(want string, args ...string) (r printedResult) {
		t.Helper()
		cmd := u.command(u.bridge(append(args, "--json", dshtest.Script(dshtest.Bash("true"), dshtest.Say("done")))...)...)
		cmd.Env = append(cmd.Env, "DSH_MCP_MAX_STEPS=100")
		out, _ := cmd.Output() // A result that is not ok exits 1.
		if must(t, json.Unmarshal(out, &r)); r.Status != want {
			t.Errorf("%s ended %s, want %s", args, r.Status, want)
		}
		return r
	}
	task := run("over-limit", "run").SessionID
	run("over-limit", "run", "--session", task)
	run("completed", "run", "--session", task, "--max-steps", "50")
	run("completed", "--max-steps", "50", "run")
}
