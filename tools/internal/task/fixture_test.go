package task

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"dshbridge/dsh"
	"dshbridge/dsh/connect"
	"dshbridge/dsh/dshtest"
	"dshbridge/dsh/dshtest/need"
	"dshbridge/dsh/dshtest/remotehost"
	"dshbridge/tools/internal/chain"
	"dshbridge/tools/limit"
	"dshbridge/tools/oldstore"
	"dshbridge/tools/session"
)

// A fixture is a Manager on the imitation of DSH, which runs no command: a test writes the agent's files itself.
type fixture struct {
	*Manager
	t      *testing.T
	host   *remotehost.Host
	client *dsh.Client
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	const timeout = 30 * time.Second
	f, state := &fixture{t: t, host: remotehost.New(t, remotehost.Options{})}, t.TempDir()
	connector, err := connect.New(connect.Options{BaseURL: f.host.LaunchURL(), StateDir: state, Timeout: timeout})
	f.must(err)
	f.client = dsh.NewClient(dsh.Options{Dial: connector.Dial, URL: connector.URL, Timeout: timeout, LockDir: filepath.Join(state, "locks")})
	t.Cleanup(f.client.Close)
	f.Manager = &Manager{
		DSH: f.client, Sessions: &session.Manager{DSH: f.client, MaxPermission: "workspace-write"},
		Store: oldstore.NewStore(filepath.Join(state, "work")), NameDir: filepath.Join(state, "names"), KeepDays: oldstore.DefaultKeepDays,
	}
	f.Chains = &chain.Manager{DSH: f.client, Store: f.Store, Dir: f.NameDir}
	return f
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// checkout makes a git checkout whose one commit has a.txt.
func (f *fixture) checkout() string {
	f.t.Helper()
	need.Programs(f.t, "git")
	dir := f.t.TempDir()
	f.must(os.WriteFile(filepath.Join(dir, "a.txt"), []byte("one\n"), 0o644))
	for _, args := range [][]string{{"init"}, {"add", "."}, {"-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-m", "start"}} {
		if out, err := exec.Command("git", append([]string{"-C", dir}, args...)...).CombinedOutput(); err != nil {
			f.t.Fatalf("git %s: %v: %s", args, err, out)
		}
	}
	return dir
}

func (f *fixture) begin(request Request) string {
	f.t.Helper()
	id, err := f.Begin(f.t.Context(), request)
	f.must(err)
	return id
}

// run sends a prompt, and waits until its turn has ended or needs somebody.
func (f *fixture) run(id string, steps ...dshtest.Step) dsh.Turn {
	f.t.Helper()
	ctx := f.t.Context()
	waiter, err := f.Send(ctx, dsh.Prompt{Session: id, Text: dshtest.Script(steps...)}, limit.Limits{})
	f.must(err)
	defer waiter.Close()
	turn, err := waiter.Wait(ctx, ctx, func(turn dsh.Turn) bool { return turn.Status != dsh.Running })
	f.must(err)
	return turn
}

func (f *fixture) workdir(id string) string {
	f.t.Helper()
	t, err := f.Store.Find(id)
	f.must(err)
	return t.Workdir
}

func (f *fixture) write(id, name, text string) {
	f.t.Helper()
	f.must(os.WriteFile(filepath.Join(f.workdir(id), name), []byte(text), 0o644))
}
