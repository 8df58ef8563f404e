package chaos

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"dshbridge/conformance/internal/rig"
	"dshbridge/dsh/dshtest"
)

// promptsPerSession keeps what the model is sent short, and has the bridge meet ever new sessions.
const promptsPerSession = 20

// A plan is the size of a run. Outages go by progress, not by time, so a slow machine meets no more of them.
type plan struct {
	turns, callers   int
	promptsPerOutage int
	faultyShare      float64 // of connections
}

// A run is one DSH, a relay in front of it, and two bridges behind that, which share a state folder.
type run struct {
	plan
	t                *testing.T
	seed             uint64
	host             host
	relay            *dshtest.Relay
	stateDir, folder string
	checkout         string // of all the tasks
	hasCopies        bool   // there is a git
	binary           string
	supervisor       rig.Supervisor
	own              ownSupervisors
	steady           bridge
	victim           *process
	outageDue        chan struct{}
	outages          []string        // with their times
	onTurn           func(count int) // is called under mu

	crashedAt atomic.Int64 // in Unix seconds
	stuck     atomic.Bool  // going on would only take time

	mu         sync.Mutex
	prompts    []*prompt
	sessions   []string
	seen       map[event]int
	complaints map[string]int
}

// An event is something that a run counts: an outage, what a caller met, or a turn's last status.
type event string

func newRun(t *testing.T, seed uint64, p plan, h host) *run {
	relay, err := dshtest.StartRelay(h.launchURL)
	if err != nil {
		t.Fatal(err)
	}
	r := &run{
		plan: p, t: t, seed: seed, host: h, relay: relay, stateDir: t.TempDir(), folder: t.TempDir(), checkout: t.TempDir(), binary: binaryAsOldAsTheTest(t),
		outageDue: make(chan struct{}, 1), onTurn: func(int) {}, seen: map[event]int{}, complaints: map[string]int{},
	}
	t.Cleanup(relay.Close)
	r.hasCopies = r.makeCheckout()
	r.supervisor = rig.Supervisor{StateDir: r.stateDir}
	r.supervisor.EndWith(t)
	t.Cleanup(r.own.running.Wait)
	return r
}

// play puts the bridges through the plan, and judges them.
func (r *run) play(steady bridge) {
	r.steady, r.victim = steady, startProcess(r)
	r.requireSharedState()

	faultsCtx, stopFaults := context.WithCancel(r.t.Context())
	var faults, callers sync.WaitGroup
	faults.Go(func() { r.makeFaults(faultsCtx) })
	for range r.callers / 2 {
		shared := &currentSession{} // so that prompts queue behind a stranger's
		callers.Go(func() { r.work(shared) })
		callers.Go(func() { r.work(shared) })
	}
	callers.Wait()
	stopFaults()
	faults.Wait()

	counted, underFaults := maps.Clone(r.seen), len(r.prompts)
	if !r.stuck.Load() {
		r.requireRecovery()
	}
	r.judge(counted, underFaults)
}

// requireSharedState also logs in, which must come first: a launch token dies with its DSH.
func (r *run) requireSharedState() {
	task := arguments{WorkspacePath: r.folder, Prompt: "Hello", PromptID: "hello", TimeoutS: new(60.0)}
	first, _ := r.call(r.steady, "dsh_delegate", task)
	second, _ := r.call(r.victim, "dsh_delegate", task)
	if !first.OK || second.SessionID != first.SessionID {
		r.t.Fatalf("before any fault, both bridges should find one task. Do they keep their state in the same folders?\n%v\n%v", first, second)
	}
}

func (r *run) work(d *currentSession) {
	for p := r.nextPrompt(); p != nil; p = r.nextPrompt() {
		var session string
		if !p.delegated {
			session = d.sessionFor(r)
		}
		var second sync.WaitGroup
		if p.sentTwice {
			second.Go(func() { r.newCaller(p, session, 1).sendAndWait() })
		}
		if r.newCaller(p, session, 0).sendAndWait().sessionIsLost() {
			d.forget(session)
		}
		second.Wait()
		r.newCaller(p, session, 2).land()
		if p.gotTurn() {
			r.countTurn()
		}
	}
}

// nextPrompt returns nil once the plan is fulfilled and every kind of trouble has been met.
func (r *run) nextPrompt() *prompt {
	r.mu.Lock()
	defer r.mu.Unlock()
	fulfilled := r.seen[turnTaken] >= r.turns && len(r.missingIn(r.seen)) == 0
	if fulfilled || len(r.prompts) >= 2*r.turns+500 || r.stuck.Load() {
		return nil
	}
	p := drawPrompt(len(r.prompts), r.random(len(r.prompts)), r.host.runsChecks)
	r.prompts = append(r.prompts, p)
	if len(r.prompts)%r.promptsPerOutage == 0 {
		select {
		case r.outageDue <- struct{}{}:
		default:
		}
	}
	return p
}

// random returns one of the seed's independent streams.
func (r *run) random(stream int) *rand.Rand { return rand.New(rand.NewPCG(r.seed, uint64(stream))) }

func (r *run) count(e event) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.seen[e]++
	return r.seen[e]
}

func (r *run) countTurn() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.seen[turnTaken]++
	r.onTurn(r.seen[turnTaken])
}

// promptIn finds the prompt that a text names.
func (r *run) promptIn(text string) *prompt {
	r.mu.Lock()
	defer r.mu.Unlock()
	if number, found := numberOf(text); found && number < len(r.prompts) {
		return r.prompts[number]
	}
	return nil
}

// requireRecovery has every session that DSH still knows complete a turn, now that the faults have stopped.
func (r *run) requireRecovery() {
	var callers sync.WaitGroup
	for share := range slices.Chunk(r.sessions, len(r.sessions)/r.callers+1) {
		callers.Go(func() {
			for _, session := range share {
				r.completeTurnIn(session)
			}
		})
	}
	callers.Wait()
	for _, b := range []bridge{r.steady, r.victim} {
		if reply, _ := r.call(b, "dsh_list_pending_approvals", arguments{}); !reply.OK || len(reply.Pending) > 0 {
			r.complain("at the end nothing should be pending", reply)
		}
	}
}

func (r *run) completeTurnIn(session string) {
	for !r.stuck.Load() {
		r.mu.Lock()
		p := plainPrompt(len(r.prompts))
		r.prompts = append(r.prompts, p)
		r.mu.Unlock()
		c := r.newCaller(p, session, 0)
		reply := c.sendAndWait()
		if reply.OK || reply.sessionIsLost() {
			return
		}
		// It may have had to cancel an orphaned turn, and its own prompt with that.
		if !c.cancelled {
			r.complain("after the last fault, a prompt did not complete", p)
			return
		}
	}
}

// A currentSession is the session that some callers use for now.
type currentSession struct {
	mu      sync.Mutex
	session string
	uses    int
}

func (d *currentSession) sessionFor(r *run) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.uses++; d.session == "" || d.uses > promptsPerSession {
		d.session, d.uses = r.createSession(), 1
	}
	return d.session
}

func (d *currentSession) forget(session string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.session == session {
		d.session = ""
	}
}

func (r *run) createSession() string {
	var reply result
	var retry backoff
	for range r.attempts(func() any { return reply }) {
		if reply, _ = r.call(r.steady, "dsh_create_session", arguments{WorkspacePath: r.folder}); reply.OK {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.sessions = append(r.sessions, reply.SessionID)
			break
		}
		retry.pause()
	}
	return reply.SessionID
}
