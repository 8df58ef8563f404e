package chain

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"dshbridge/dsh"
	"dshbridge/dsh/connect"
	"dshbridge/dsh/dshtest"
	"dshbridge/dsh/dshtest/need"
	"dshbridge/dsh/dshtest/remotehost"
	"dshbridge/tools/internal/note"
	"dshbridge/tools/limit"
	"dshbridge/tools/oldstore"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	patience  = time.Minute
	clockTick = 30 * time.Millisecond // longer than that of the file system's clock
)

var (
	fix     = dshtest.Bash("touch fixed")
	runIt   = dshtest.Obey("check")
	done    = dshtest.Say("done")
	claim   = dshtest.Say("All tests pass.")
	gate    = dshtest.Bash("while [ -e gate ]; do sleep 1; done")
	checked = Settings{Check: "test -e fixed", Command: "test -e fixed", Rounds: 3, Note: note.Block("check", "test -e fixed")}
)

// A rig is one task on an imitated DSH, and a bridge. Its folder has the file gate, which git ignores.
type rig struct {
	*testing.T
	*Manager
	host     *remotehost.Host
	stateDir string
	task     *oldstore.Task
	session  string
}

func newRig(t *testing.T, settings Settings) *rig {
	need.Programs(t, "git")
	t.Parallel()
	r := &rig{T: t, host: remotehost.New(t, remotehost.Options{Files: true}), stateDir: t.TempDir()}
	r.Manager = r.newBridge()
	folder := t.TempDir()
	r.must(exec.Command("git", "init", "-q", folder).Run())
	r.must(os.WriteFile(filepath.Join(folder, ".gitignore"), []byte("gate\n"), 0o600))
	r.must(os.WriteFile(filepath.Join(folder, "gate"), nil, 0o600))
	var err error
	r.task, err = r.Store.Begin(t.Context(), folder, false)
	r.must(err)
	created, err := r.DSH.Create(t.Context(), folder, "")
	r.must(err)
	r.session = created.ID
	r.must(r.Begin(t.Context(), r.task, r.session, settings))
	r.must(r.task.Bind(r.session))
	return r
}

// newBridge shares nothing with the others but the state folder.
func (r *rig) newBridge() *Manager {
	connector, err := connect.New(connect.Options{BaseURL: r.host.LaunchURL(), StateDir: r.stateDir, Timeout: patience})
	r.must(err)
	client := dsh.NewClient(dsh.Options{Dial: connector.Dial, URL: connector.URL, Timeout: patience, LockDir: filepath.Join(r.stateDir, "locks")})
	r.Cleanup(client.Close)
	return &Manager{
		DSH: client, Store: oldstore.NewStore(filepath.Join(r.stateDir, "work")), Log: zerolog.Nop(),
		Dir: filepath.Join(r.stateDir, "names"), PricesPath: filepath.Join(r.stateDir, "prices.json"),
	}
}

// replaceBridge ends the bridge, and starts one that has not been asked about anything.
func (r *rig) replaceBridge() {
	r.DSH.Close()
	r.Manager = r.newBridge()
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// start sends a prompt, and leaves it to the watcher.
func (r *rig) start(id string, limits limit.Limits, steps ...dshtest.Step) {
	r.Helper()
	w, err := r.Send(r.Context(), dsh.Prompt{Session: r.session, ID: id, Text: dshtest.Script(steps...)}, limits)
	r.must(err)
	w.Close()
}

func (r *rig) play(id string, steps ...dshtest.Step) result {
	r.Helper()
	r.start(id, limit.Limits{}, steps...)
	return r.wait(id)
}

type result struct {
	dsh.Turn
	Outcome
	t *testing.T
}

func (r *rig) wait(id string) result { return r.waitBy(r.Manager, id) }

func (r *rig) waitBy(m *Manager, id string) result {
	r.Helper()
	w, err := m.Await(r.Context(), r.session, id)
	r.must(err)
	defer w.Close()
	turn, err := w.Wait(r.Context(), r.Context(), func(dsh.Turn) bool { return false })
	r.must(err)
	return result{turn, w.Outcome(), r.T}
}

// is takes the chain's status, then any check's status and rounds.
func (r result) is(want string) result {
	r.t.Helper()
	got := string(r.Status)
	if r.Check != nil {
		got += fmt.Sprint(" ", r.Check.Status, " ", r.Check.Rounds)
	}
	if got != want {
		r.t.Fatalf("got %s (%s), want %s", got, r.Reason, want)
	}
	return r
}

func (r *rig) followUps() (n int) {
	for text, runs := range r.host.Observed().Runs {
		if strings.HasPrefix(text, "The task's check has not passed") {
			n += runs
		}
	}
	return n
}

func (r *rig) summary() Summary {
	r.Helper()
	summary, err := SummaryOf(r.task)
	r.must(err)
	return summary
}

func (r *rig) until(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatal("timed out waiting until", what)
		}
	}
}

func (r *rig) awaitGate() {
	r.Helper()
	r.until("the agent is at the gate", func() bool {
		return slices.ContainsFunc(r.host.Observed().Tools, func(run remotehost.ToolRun) bool { return strings.Contains(run.Arguments, "gate") })
	})
}

func (r *rig) openGate() { r.must(os.Remove(filepath.Join(r.task.Workdir, "gate"))) }

// awaitIdle asks DSH alone, so that it sets no watcher going.
func (r *rig) awaitIdle() {
	r.Helper()
	r.until("the session is idle", func() bool {
		activity, err := r.DSH.Activity(r.Context(), r.session)
		return err == nil && !activity.Running && activity.Queued == 0
	})
}

// edit is the user's, and comes well after all that DSH has logged.
func (r *rig) edit(name string) {
	time.Sleep(clockTick)
	r.must(os.WriteFile(filepath.Join(r.task.Workdir, name), []byte("mine\n"), 0o600))
}

func inBackground(step dshtest.Step) dshtest.Step {
	args := map[string]any{"run_in_background": true}
	for key, value := range step.Args.(map[string]string) {
		args[key] = value
	}
	step.Args = args
	return step
}

func subagent(steps ...dshtest.Step) dshtest.Step {
	return dshtest.Step{Tool: "subagent", Args: map[string]string{"description": "help", "prompt": dshtest.Script(steps...)}}
}
