package remote_test

import (
	"slices"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"dshbridge/dsh"
	"dshbridge/dsh/connect"
	"dshbridge/dsh/dshtest"
	"dshbridge/dsh/dshtest/remotehost"
)

const timeout = 30 * time.Second

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rig is a host, a wire to it, and one session.
type rig struct {
	*testing.T
	host      *remotehost.Host
	connector *connect.Connector
	wire      dsh.Wire
	recorder  *recorder
	session   string
}

func newRig(t *testing.T, options remotehost.Options) *rig {
	t.Helper()
	r := &rig{T: t, host: remotehost.New(t, options)}
	r.connector = must(connect.New(connect.Options{BaseURL: r.host.LaunchURL(), StateDir: t.TempDir(), Timeout: timeout}))(t)
	r.dial()
	var err error
	r.session, _, err = r.wire.Create(t.Context(), dsh.NewSession{})
	r.check(err)
	return r
}

// eachRelease runs a test on every release that the bridge supports.
func eachRelease(t *testing.T, test func(*rig, remotehost.Release)) {
	for release := remotehost.V013; release <= remotehost.Newest; release++ {
		t.Run(release.String(), func(t *testing.T) {
			t.Parallel()
			test(newRig(t, remotehost.Options{Release: release}), release)
		})
	}
}

// dial replaces the rig's wire with a new one, which has heard nothing.
func (r *rig) dial() {
	r.Helper()
	r.recorder = new(recorder)
	r.wire = must(r.connector.Dial(r.Context(), r.recorder))(r.T)
	r.Cleanup(r.wire.Close)
}

func (r *rig) restart() {
	r.Helper()
	r.check(r.host.Restart())
	r.dial()
}

func (r *rig) client() *dsh.Client {
	client := dsh.NewClient(dsh.Options{Dial: r.connector.Dial, URL: r.connector.URL, Timeout: timeout, LockDir: r.TempDir()})
	r.Cleanup(client.Close)
	return client
}

// run plays a turn to its end.
func (r *rig) run(key string, steps ...dshtest.Step) {
	r.Helper()
	stops := len(r.recorder.now().stops)
	r.check(r.wire.Prompt(r.Context(), r.session, key, dshtest.Script(steps...), false))
	r.until("the turn ends", func() bool { return len(r.recorder.now().stops) > stops })
}

// raise plays a step that asks something, and returns the ask.
func (r *rig) raise(step dshtest.Step) dsh.Ask {
	r.Helper()
	r.check(r.wire.Prompt(r.Context(), r.session, "asking", dshtest.Script(step), false))
	r.until("an ask is heard", func() bool { return len(r.recorder.now().asks) > 0 })
	return r.recorder.now().asks[0]
}

func (r *rig) sessions() (all []dsh.Session) {
	r.Helper()
	r.check(r.wire.EachSession(r.Context(), func(s dsh.Session) { all = append(all, s) }))
	return all
}

func (r *rig) isLive() bool { return slices.Contains(r.host.Observed().Live, r.session) }

func (r *rig) until(what string, done func() bool) {
	r.Helper()
	for deadline := time.Now().Add(timeout); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatal("never happened:", what)
		}
	}
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) wantCode(err error, code string) {
	r.Helper()
	if dsh.CodeOf(err) != code {
		r.Fatalf("got %v (%q), want code %q", err, dsh.CodeOf(err), code)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

type recorded struct {
	events                         []dsh.Event
	asks                           []dsh.Ask
	settled, stale, stops, spawned []string
}

type recorder struct {
	mu sync.Mutex
	recorded
}

func (r *recorder) now() recorded {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.recorded
}

func note[T any](r *recorder, list *[]T, item T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	*list = append(*list, item)
}

func (r *recorder) Event(_ string, event dsh.Event) { note(r, &r.events, event) }
func (r *recorder) Stale(session string)            { note(r, &r.stale, session) }
func (r *recorder) Spawned(parent, child string)    { note(r, &r.spawned, parent+">"+child) }
func (r *recorder) Asked(ask dsh.Ask)               { note(r, &r.asks, ask) }
func (r *recorder) Settled(id string)               { note(r, &r.settled, id) }
func (r *recorder) Running(session string, running bool) {
	if !running {
		note(r, &r.stops, session)
	}
}
