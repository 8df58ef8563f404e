package check

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"dshbridge/dsh"
	"dshbridge/dsh/companion"
	"dshbridge/dsh/connect"
	"dshbridge/dsh/dshtest"
)

// newRunner stands for a process of its own.
func newRunner(t *testing.T, host *dshtest.Host) Runner {
	state := filepath.Join(host.Root, "state")
	connector, err := connect.New(connect.Options{BaseURL: host.LaunchURL, StateDir: state, DSHHome: host.Home, Timeout: time.Minute, Log: zerolog.Nop()})
	must(t, err)
	client := dsh.NewClient(dsh.Options{Dial: connector.Dial, URL: connector.URL, Timeout: time.Minute, LockDir: filepath.Join(state, "locks")})
	t.Cleanup(client.Close)
	return Runner{DSH: client, Companion: companion.New(host.Home, time.Minute)}
}

// A place is a new session in a new folder.
type place struct {
	Runner
	t       *testing.T
	session string
	folder  string
}

func newPlace(t *testing.T, host *dshtest.Host, preset string) place {
	p := place{Runner: newRunner(t, host), t: t, folder: host.Folder()}
	created, err := p.DSH.Create(t.Context(), p.folder, preset)
	must(t, err)
	p.session = created.ID
	return p
}

func (p place) run(command Command) Result {
	p.t.Helper()
	command.Session = p.session
	result, err := p.Run(p.t.Context(), command)
	must(p.t, err)
	return result
}

func (p place) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(p.folder, name))
	return string(data)
}

// abandon starts a command, and stops waiting for it once it has written the file `begun`.
func (p place) abandon(command Command) {
	ctx, cancel := context.WithCancel(p.t.Context())
	command.Session = p.session
	var waiting sync.WaitGroup
	waiting.Go(func() { _, _ = p.Run(ctx, command) })
	eventually(p.t, "the command begins", func() bool { return p.read("begun") != "" })
	cancel()
	waiting.Wait()
}

// agentRuns has the agent run a command in its own shell.
func (p place) agentRuns(steps ...dshtest.Step) {
	p.t.Helper()
	waiter, err := p.DSH.Send(p.t.Context(), dsh.Prompt{Session: p.session, Text: dshtest.Script(append(steps, dshtest.Say("done"))...)})
	must(p.t, err)
	defer waiter.Close()
	_, err = waiter.Wait(p.t.Context(), p.t.Context(), func(dsh.Turn) bool { return false })
	must(p.t, err)
}

func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for end := time.Now().Add(30 * time.Second); !happened(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

// processesIn counts the processes that work in a folder.
func processesIn(folder string) (count int) {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		if target, _ := os.Readlink(link); target == folder {
			count++
		}
	}
	return count
}

const stubborn = `trap 'exit 0' TERM; (trap '' TERM; sleep 600) & setsid sleep 600 & echo early; echo >begun; wait`

func TestCommandsOnARealDSH(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("looks for processes in /proc")
	}
	dshtest.EachHost(t, func(t *testing.T, host *dshtest.Host) {
		var installs atomic.Int32
		var prepared sync.WaitGroup
		for range 3 {
			runner := newRunner(t, host)
			prepared.Go(func() {
				installed, err := runner.Prepare(t.Context())
				if err != nil {
					t.Error(err)
				} else if installed {
					installs.Add(1)
				}
			})
		}
		prepared.Wait()
		if installs.Load() != 1 {
			t.Fatalf("%d installs\n%s", installs.Load(), host.Output())
		}
		for _, test := range []struct {
			name string
			run  func(*testing.T, *dshtest.Host)
		}{
			{"unasked, it has no plugin calls and no login", testCommandsOnly},
			{"confinement", testConfinement},
			{"output", testOutput},
			{"children", testChildren},
			{"variables", testVariables},
			{"one run for a key, through an upgrade", testOneRun},
			{"DSH is killed", testKill},
		} {
			t.Run(test.name, func(t *testing.T) { test.run(t, host) })
		}
	})
}

func testCommandsOnly(t *testing.T, host *dshtest.Host) {
	p := newPlace(t, host, "")
	if _, err := p.Companion.ConnectFull(t.Context(), host.URL); err == nil || !strings.Contains(err.Error(), "dshbridge install") {
		t.Errorf("got %v", err)
	}
	conn, err := p.Companion.Connect(t.Context(), host.URL)
	must(t, err)
	if _, err := conn.Plugins(t.Context(), p.session); !companion.HasCode(err, companion.CodeUnsupported) {
		t.Errorf("got %v", err)
	}
	if hosts := companion.Discover(t.Context(), host.Home); len(hosts) != 1 || hosts[0].LaunchURL != "" {
		t.Errorf("found %v", hosts)
	}
}

func testConfinement(t *testing.T, host *dshtest.Host) {
	for _, preset := range []string{"", "minimal"} {
		p := newPlace(t, host, preset)
		must(t, p.Probe(t.Context(), p.session))
		outside := filepath.Join(host.Folder(), "outside")
		got := p.run(Command{Text: `echo "$A" >inside; echo >"$B"`, Env: map[string]string{"A": "it's $x", "B": outside}})
		if _, err := os.Stat(outside); err == nil || got.Passed() || !got.Denied || p.read("inside") != "it's $x\n" {
			t.Errorf("preset %q: %+v, inside %q", preset, got, p.read("inside"))
		}
	}

	t.Log("the variables do not reach the sandbox's own program")
	p := newPlace(t, host, "")
	for _, name := range []string{"bwrap", "bash"} {
		must(t, os.WriteFile(filepath.Join(p.folder, name), []byte("#!/bin/sh\nexit 9\n"), 0o700))
	}
	if got := p.run(Command{Text: "echo $PATH", Env: map[string]string{"PATH": p.folder}}); got != (Result{Output: p.folder + "\n"}) {
		t.Errorf("%+v", got)
	}

	t.Log("a value can be added to the shell's own, and an empty value unsets")
	got := p.run(Command{
		Text: `echo "${PATH%%:*} $LIST $TERM ${NO_COLOR-unset}" | cat`,
		Env:  map[string]string{"before:PATH": "/first", "before:LIST": "/only", "after:TERM": "-x", "NO_COLOR": ""},
	})
	if got != (Result{Output: "/first /only dumb -x unset\n"}) {
		t.Errorf("%+v", got)
	}

	must(t, os.RemoveAll(p.folder))
	if got, err := p.Run(t.Context(), Command{Session: p.session, Text: "true"}); !companion.HasCode(err, companion.CodeNotStarted) {
		t.Errorf("without a folder: %+v, %v", got, err)
	}
}

func testOutput(t *testing.T, host *dshtest.Host) {
	p := newPlace(t, host, "")
	got := p.run(Command{Text: `echo a; printf '\033[31mb\033[0m\n' >&2; cat; echo 'bwrap: c'; (exit 3) | cat`})
	if got != (Result{ExitCode: 3, Output: "a\nb\nbwrap: c\n"}) {
		t.Errorf("%+v", got)
	}
	got = p.run(Command{Text: "yes | head -c 20000000; echo end >&2"})
	if !got.Passed() || len(got.Output) != maxOutput || !strings.HasSuffix(got.Output, "y\nend\n") {
		t.Errorf("exit code %d, %d bytes", got.ExitCode, len(got.Output))
	}
}

func testChildren(t *testing.T, host *dshtest.Host) {
	p := newPlace(t, host, "")
	wantGone := func(got, want Result) {
		t.Helper()
		if left := processesIn(p.folder); got != want || left != 0 {
			t.Errorf("got %+v, want %+v; %d processes are left", got, want, left)
		}
	}
	wantGone(p.run(Command{Text: `sleep 600 & setsid sh -c 'echo >away; sleep 600' & until [ -e away ]; do :; done`}), Result{})

	p.abandon(Command{Key: "stop", Text: stubborn})
	must(t, p.Stop(t.Context(), newPlace(t, host, "").session))
	if processesIn(p.folder) == 0 {
		t.Error("another session's Stop ended it")
	}
	must(t, p.Stop(t.Context(), p.session))
	wantGone(p.run(Command{Key: "stop", Text: stubborn}), Result{ExitCode: -1, Output: "early\n", Stopped: true})

	got := p.run(Command{Text: stubborn, Limit: 300 * time.Millisecond})
	wantGone(got, Result{ExitCode: -1, Output: got.Output, TimedOut: true})
}

func testVariables(t *testing.T, host *dshtest.Host) {
	for _, preset := range []string{"", "minimal"} {
		p := newPlace(t, host, preset)
		must(t, p.SetVariables(t.Context(), p.session, map[string]string{"A_TOKEN": "it's\n$x", "TERM": "xterm"}))
		p.wantAgentSees("it's\n$x xterm")
	}
	p := newPlace(t, host, "")
	p.wantAgentSees(" dumb")
	must(t, p.SetVariables(t.Context(), p.session, map[string]string{"A_TOKEN": "a"}))
	p.wantAgentSees("a dumb")
	fork := p
	var err error
	fork.session, err = p.DSH.Fork(t.Context(), p.session)
	must(t, err)
	fork.wantAgentSees("a dumb")
	p.agentRuns(dshtest.Step{Tool: "subagent", Args: map[string]string{
		"description": "Look", "prompt": dshtest.Script(dshtest.Bash(`echo "$A_TOKEN" >subagent`), dshtest.Say("done")),
	}})
	eventually(t, "a subagent gets the variables", func() bool { return p.read("subagent") == "a\n" })
	p = fork // whose script no report of a subagent disturbs
	must(t, p.SetVariables(t.Context(), p.session, nil))
	p.wantAgentSees(" dumb")
	if err := p.SetVariables(t.Context(), p.session, map[string]string{"a b": ""}); !companion.HasCode(err, "invalid-variable") {
		t.Errorf("a bad name gave %v", err)
	}
}

func (p place) wantAgentSees(want string) {
	p.t.Helper()
	name := fmt.Sprint("seen", time.Now().UnixNano())
	p.agentRuns(dshtest.Bash(`echo "$A_TOKEN $TERM" >` + name))
	eventually(p.t, "the agent runs its command", func() bool { return p.read(name) != "" })
	if got := p.read(name); got != want+"\n" {
		p.t.Errorf("the agent saw %q, want %q", got, want)
	}
}

func testOneRun(t *testing.T, host *dshtest.Host) {
	p := newPlace(t, host, "")
	must(t, p.SetVariables(t.Context(), p.session, map[string]string{"A_TOKEN": "a"}))
	command := Command{Key: "once", Session: p.session, Text: "echo run >>begun; until [ -e go ]; do sleep 0.1; done; echo end"}
	want := Result{Output: "end\n"}
	p.abandon(command)
	var joined sync.WaitGroup
	other := newRunner(t, host)
	joined.Go(func() {
		if got, err := other.Run(t.Context(), command); got != want || err != nil {
			t.Errorf("joined: %+v, %v", got, err)
		}
	})
	installer := companion.Installer{Client: p.Companion, Profile: companion.WebProfile, BaseURL: host.URL, Out: t.Output()}
	must(t, installer.Install(t.Context()))
	must(t, os.WriteFile(filepath.Join(p.folder, "go"), nil, 0o600))
	joined.Wait()
	if got := p.run(command); got != want || p.read("begun") != "run\n" {
		t.Errorf("%+v, runs %q", got, p.read("begun"))
	}
	p.wantAgentSees("a dumb")
}

func testKill(t *testing.T, host *dshtest.Host) {
	p := newPlace(t, host, "")
	must(t, p.SetVariables(t.Context(), p.session, map[string]string{"A_TOKEN": "a"}))
	p.wantAgentSees("a dumb")
	var waiting sync.WaitGroup
	waiting.Go(func() {
		if got, err := p.Run(t.Context(), Command{Session: p.session, Text: stubborn}); err == nil {
			t.Errorf("a result without DSH: %+v", got)
		}
	})
	eventually(t, "the command begins", func() bool { return p.read("begun") != "" })
	host.Kill()
	waiting.Wait()
	eventually(t, "the command ends with DSH", func() bool { return processesIn(p.folder) == 0 })

	must(t, host.Restart(t.Context()))
	if got := p.run(Command{Text: "echo $PWD $A_TOKEN"}); got != (Result{Output: p.folder + "\n"}) {
		t.Errorf("in a stored session: %+v", got)
	}
	p.wantAgentSees("a dumb")
}

// restartWith starts DSH again, with this patch file and more variables.
func restartWith(t *testing.T, host *dshtest.Host, patch string, env ...string) {
	host.Stop()
	must(t, os.WriteFile(filepath.Join(host.Home, "profiles", "web", "cordis.patch.yml"), []byte(patch), 0o600))
	host.Env = append(host.Env, env...)
	must(t, host.Restart(t.Context()))
}

func TestADSHWithoutASandboxIsRefused(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("takes bubblewrap away")
	}
	host := dshtest.V02.New(t)
	broken := host.Folder()
	must(t, os.WriteFile(filepath.Join(broken, "bwrap"), []byte("#!/bin/sh\nexit 1\n"), 0o700))
	restartWith(t, host, "[]\n", "PATH="+broken+":"+os.Getenv("PATH"))
	p := newPlace(t, host, "")
	_, err := p.Prepare(t.Context())
	must(t, err)
	if err := p.Probe(t.Context(), p.session); !companion.HasCode(err, companion.CodeNoSandbox) || !strings.Contains(err.Error(), "install bubblewrap") {
		t.Errorf("got %v", err)
	}

	_, err = p.DSH.Command(t.Context(), p.session, "/permission danger-full-access")
	must(t, err)
	outside := filepath.Join(host.Folder(), "outside")
	if got := p.run(Command{Text: "setsid sleep 600 & echo >" + outside}); !got.Passed() || processesIn(p.folder) != 0 {
		t.Errorf("with full access: %+v, and %d processes are left", got, processesIn(p.folder))
	}
	if err := p.ProveConfinement(t.Context(), p.session, outside+"2"); !companion.HasCode(err, companion.CodeNoSandbox) {
		t.Errorf("a write outside gave %v", err)
	}
}
