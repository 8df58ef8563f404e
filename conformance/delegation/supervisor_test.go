package delegation

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "dshbridge/conformance/internal/rig"
	. "dshbridge/dsh/dshtest"
	"dshbridge/dsh/dshtest/need"
)

// plainFolder needs no git, so that its tests also run under Wine.
func plainFolder(t *testing.T) project {
	host := Shared(t)
	return project{Connect(t, "--state-dir", host.Folder()), host.Folder()}
}

func (p project) killSupervisor() {
	p.T.Helper()
	Until(p.T, "a supervisor to kill", p.Supervisor.Kill)
}

func TestTheSupervisorKeepsALimitWithoutItsBridgeAndThenLeaves(t *testing.T) {
	t.Parallel()
	p := plainFolder(t)
	p.Call("dsh_tasks").Succeeds()
	Same(t, "the supervisor after a list", p.Supervisor.Pid(), 0)
	s := p.start(Args{"max_steps": 2}, Prompt(Gate(), fix, never))
	s.AwaitGate()
	pid := p.Supervisor.Pid()
	p.Kill()
	Same(t, "the supervisor without its bridge", []any{p.Supervisor.Pid(), pid != 0}, []any{pid, true})

	s.OpenGate()
	Until(t, "the supervisor leaves", func() bool { return p.Supervisor.Pid() == 0 })
	s = s.Via(p.connectAgain())
	s.Wait(NoWait).Is("over-limit")
	s.Call("dsh_cancel_turn").Has("wasRunning", false)
}

func TestThereIsNeverASecondSupervisor(t *testing.T) {
	t.Parallel()
	p := plainFolder(t)
	var calls []func() Result
	for _, c := range []Client{p.Client, p.connectAgain(), p.connectAgain(), p.connectAgain()} {
		calls = append(calls, c.Go("dsh_delegate", NoWait, Args{"workspace_path": p.Host.Folder()}, Prompt(Gate(), claim)))
	}
	var tasks []Session
	for _, result := range calls {
		tasks = append(tasks, p.SessionOf(result().Is("running")))
	}
	pid := p.Supervisor.Pid()
	Shell(t, "supervise", "--state-dir", p.Supervisor.StateDir).Exits(0)
	Same(t, "the supervisor", p.Supervisor.Pid(), pid)
	for _, s := range tasks {
		s.OpenGate()
		s.Wait().Succeeds().Has("turn", 1)
	}
}

func TestTheSupervisorGivesWayOnlyToANewerBinary(t *testing.T) {
	t.Parallel()
	p := plainFolder(t)
	s := p.start(Prompt(Gate(), claim))
	s.AwaitGate()
	delegateBy := func(age time.Duration) {
		binary, err := Binary(t.Context())
		Must(t, err)
		content, err := os.ReadFile(binary)
		Must(t, err)
		other := filepath.Join(p.Host.Folder(), filepath.Base(binary))
		WriteProgram(t, other, content)
		Must(t, os.Chtimes(other, time.Time{}, time.Now().Add(-age)))
		c := ConnectTo(t, p.Host, BridgeOptions{Command: []string{other, "stdio"}, Args: []string{"--state-dir", p.Supervisor.StateDir}})
		project{c, p.Host.Folder()}.delegate(Prompt(claim)).Succeeds()
	}
	first := p.Supervisor.Pid()
	delegateBy(10_000 * time.Hour)
	Same(t, "the supervisor beside an older binary", p.Supervisor.Pid(), first)
	delegateBy(-time.Hour)
	if now := p.Supervisor.Pid(); now == first || now == 0 {
		t.Errorf("the supervisor was %d, and is %d beside a newer binary", first, now)
	}
	s.OpenGate()
	s.Wait().Succeeds().Has("turn", 1)
}

func TestTheSupervisorLeavesWithItsStateFolder(t *testing.T) {
	need.Unix(t, "the removal of open files")
	t.Parallel()
	p := plainFolder(t)
	s := p.start(Prompt(Gate(), claim))
	s.AwaitGate()
	p.Close()
	// Its lock moves along, and still tells whether it runs.
	moved := Supervisor{StateDir: filepath.Join(p.Host.Folder(), "moved")}
	moved.EndWith(t)
	Must(t, os.Rename(p.Supervisor.StateDir, moved.StateDir))
	Until(t, "the supervisor leaves", func() bool { return moved.Pid() == 0 })
	Same(t, "another in its place", p.Supervisor.Pid(), 0)
	s.OpenGate()
}

func TestWithoutASupervisorATaskIsRefusedBeforeAnyCost(t *testing.T) {
	t.Parallel()
	p := plainFolder(t)
	project{p.Client, p.Supervisor.StateDir}.write("supervisor", "a file in its folder's place\n")
	p.delegate(Prompt(fix)).Fails("supervisor", "doctor").Has("code", "no-supervisor")
	p.Call("dsh_tasks", Args{"all": true}).Has("tasks.#", 0)
	p.Call("dsh_sessions", Args{"all": true, "workspace_path": p.dir}).Has("sessions.#", 0)

	s := p.Create()
	s.Send(Prompt(fix), Args{"max_steps": 5}).Has("code", "no-supervisor")
	s.Play(claim).Succeeds().Has("turn", 1)
}

// Each phase stands at a latch of its own until the supervisor has been killed in it.
func TestAKillInEachPhaseRepeatsNothing(t *testing.T) {
	t.Parallel()
	p := newProjectApart(t, "--jobs", "1")
	setup, turn, check, followUp := p.newLatch(), p.newLatch(), p.newLatch(), p.newLatch()
	phases := []latch{setup, turn, check, followUp}
	for _, phase := range phases {
		phase.shut()
	}
	s := p.start(check.check(), Args{"setup": "mkdir -p out; echo run >> out/setups; " + setup.command()},
		Prompt(Bash("echo 10 >> poem.txt; "+turn.command()), claim, Bash("touch fixed; "+followUp.command()), Say("mended")))
	queued := p.start(Prompt(Bash("echo queued >> old.txt"), claim))
	for _, phase := range phases {
		phase.awaitIn(s.Dir)
		p.killSupervisor()
		phase.open()
	}
	s.Wait().Succeeds().Has("check.status", "passed").Has("check.rounds", 1).Has("changes.files.#", 2)
	queued.Wait().Succeeds()
	project{p.Client, s.Dir}.holds(map[string]string{"out/setups": "run\n"})

	p.write("later.txt", "the user's\n")
	check.shut()
	p.Call("dsh_land", NoWait, Args{"session_ids": []string{s.ID, queued.ID}}).Is("running")
	p.awaitLandingGate()
	p.killSupervisor()
	check.open()
	p.land(s, queued).Succeeds().Has("tasks.0.check", "passed")
	p.holds(map[string]string{"poem.txt": poem + "10\n", "old.txt": "old\nqueued\n"})
	Same(t, "turns", []int{len(s.Events("turn/start")), len(queued.Events("turn/start"))}, []int{2, 1})
	Same(t, "landing copies", strings.Join(p.landingFiles("poem.txt"), " "), "")
}

func TestANewBridgeReplacesAKilledSupervisorUnasked(t *testing.T) {
	t.Parallel()
	p := plainFolder(t)
	s := p.start(Args{"max_steps": 2}, Prompt(Gate(), fix, never))
	p.Kill()
	p.killSupervisor()
	later := p.connectAgain()
	Until(t, "another supervisor", func() bool { return p.Supervisor.Pid() != 0 })
	s.OpenGate()
	s.Via(later).Wait().Is("over-limit")
}
