package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"dshbridge/dsh/dshtest"
	"dshbridge/dsh/dshtest/need"
	"dshbridge/dsh/dshtest/remotehost"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A user runs the built binary in a new checkout, against the imitation of DSH.
type user struct {
	t           *testing.T
	host        *dshtest.Host
	binary, dir string
}

func newUser(t *testing.T) user {
	need.Unix(t, "signals")
	host, err := dshtest.Attach(t.Context(), remotehost.New(t, remotehost.Options{Files: true}).LaunchURL())
	must(t, err)
	t.Cleanup(host.Close)
	binary, err := dshtest.Binary(t.Context())
	must(t, err)
	u := user{t, host, binary, host.Folder()}
	must(t, u.command("sh", "-c", "git init && git -c user.name=a -c user.email=a@example.com commit --allow-empty -m Start").Run())
	return u
}

func (u user) command(line ...string) *exec.Cmd {
	cmd := exec.CommandContext(u.t.Context(), line[0], line[1:]...)
	cmd.Dir, cmd.Env = u.dir, u.host.BridgeEnv()
	return cmd
}

func (u user) bridge(args ...string) []string {
	return slices.Concat([]string{u.binary, "--base-url", u.host.LaunchURL}, args)
}

// printedResult is some of what --json prints.
type printedResult struct {
	Status, SessionID, WorkspacePath string
	Tasks                            []printedResult
}

func (u user) result(args ...string) (r printedResult) {
	u.t.Helper()
	out, _ := u.command(u.bridge(args...)...).Output() // A result that is not ok exits 1.
	must(u.t, json.Unmarshal(out, &r))
	return r
}

// hangUp starts a command, and once it has made a file acts as a terminal that closes. The shell
// and then the kernel each send the signal.
func (u user) hangUp(cmd *exec.Cmd, file string) {
	u.t.Helper()
	u.startUntil(cmd, file)
	for range 2 {
		_ = cmd.Process.Signal(syscall.SIGHUP) // It may have ended.
		time.Sleep(2 * time.Millisecond)
	}
}

func (u user) startUntil(cmd *exec.Cmd, file string) {
	u.t.Helper()
	must(u.t, cmd.Start())
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		if _, err := os.Stat(filepath.Join(u.dir, file)); err == nil {
			break
		} else if time.Now().After(deadline) {
			u.t.Fatal(err)
		}
	}
}

func TestAKilledApplyShowsInDiffAndTasks(t *testing.T) {
	const files = 500
	u := newUser(t)
	task := u.result("run", "--json", "Hello")
	for i := range files {
		must(t, os.WriteFile(filepath.Join(task.WorkspacePath, fmt.Sprintf("%04d.txt", i)), []byte("new\n"), 0o600))
	}
	apply := u.command(u.bridge("apply", task.SessionID)...)
	u.startUntil(apply, "0000.txt")
	_ = apply.Process.Kill()
	_ = apply.Wait()
	if applied, _ := filepath.Glob(filepath.Join(u.dir, "*.txt")); len(applied) == files {
		t.Skip("the kill came too late")
	}
	for _, args := range [][]string{{"tasks"}, {"diff", task.SessionID, "0000.txt"}} {
		out, err := u.command(u.bridge(args...)...).CombinedOutput()
		must(t, err)
		mentions(t, string(out), "half written")
	}
}

func TestAClosedTerminalLetsAnApplyFinish(t *testing.T) {
	const files = 500
	u := newUser(t)
	task := u.result("run", "--isolate", "--json", "Hello")
	for i := range files {
		must(t, os.WriteFile(filepath.Join(task.WorkspacePath, fmt.Sprintf("%03d.txt", i)), []byte("new\n"), 0o600))
	}
	apply := u.command(u.bridge("apply", task.SessionID)...)
	u.hangUp(apply, "000.txt")
	err := apply.Wait()
	if applied, _ := filepath.Glob(filepath.Join(u.dir, "*.txt")); len(applied) != files {
		t.Errorf("%d of %d files were applied: %v", len(applied), files, err)
	}
}

func TestAClosedTerminalLeavesTheTurnRunning(t *testing.T) {
	gate := dshtest.Script(dshtest.Bash("touch gate; while [ -e gate ]; do sleep 0.1; done"), dshtest.Say("went on"))
	for name, wrapper := range map[string][]string{"plain": nil, "nohup": {"nohup"}} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			var out strings.Builder
			run := u.command(append(wrapper, u.bridge("run", "--in-place", gate)...)...)
			run.Stdout = &out
			u.hangUp(run, "gate")
			ignores := wrapper != nil || signal.Ignored(syscall.SIGHUP) // The tests may be under nohup themselves.
			if !ignores {
				_ = run.Wait()
			}
			must(t, os.Remove(filepath.Join(u.dir, "gate")))
			if ignores && (run.Wait() != nil || out.String() != "went on\n") {
				t.Errorf("under nohup it printed %q, and ended with %v", &out, run.ProcessState)
			}
			if r := u.result("wait", "--json", u.result("tasks", "--json").Tasks[0].SessionID); r.Status != "completed" {
				t.Errorf("the turn is %s", r.Status)
			}
		})
	}
}

func TestAClosedConsoleOfWindowsIsNoInterrupt(t *testing.T) {
	if closed, interrupts := signalsOn("windows"); closed != syscall.SIGTERM || slices.Contains(interrupts, closed) {
		t.Errorf("a close is %v, and interrupts are %v", closed, interrupts)
	}
}

// A death by SIGPIPE would cut an apply short.
func TestAClientThatHasGoneDoesNotKillTheServer(t *testing.T) {
	u := newUser(t)
	replies, out, err := os.Pipe()
	must(t, err)
	defer out.Close()
	must(t, replies.Close())
	var log strings.Builder
	server := u.command(u.bridge("stdio")...)
	server.Stdout, server.Stderr = out, &log
	requests, err := server.StdinPipe()
	must(t, err)
	must(t, server.Start())
	fmt.Fprintln(requests, `{"jsonrpc":"2.0","id":1,"method":"ping"}`)
	if err := server.Wait(); !strings.Contains(log.String(), "cannot write to the client") {
		t.Errorf("it ended with %v, and said %q", err, &log)
	}
}
