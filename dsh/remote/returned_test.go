package remote_test

import (
	"context"
	"strings"
	"testing"

	"dshbridge/dsh"
	"dshbridge/dsh/dshtest"
	"dshbridge/dsh/dshtest/remotehost"
)

// From 0.2.3, a prompt whose turn ends before its step starts goes back to the queue.

const unwanted = "unwanted"

// holdBeforeStep stops the next step before it starts. It returns what waits for that, and what
// lets the step fail.
func (r *rig) holdBeforeStep() (reached, fail func()) {
	arrived, failed := make(chan struct{}), make(chan struct{})
	r.host.BeforeStep(func(ctx context.Context) bool {
		close(arrived)
		select {
		case <-ctx.Done():
		case <-failed:
		}
		return false
	})
	return func() { <-arrived }, func() { close(failed) }
}

// sendAndHold leaves a prompt, whose id and text are unwanted, taken by a turn and not yet used.
func (r *rig) sendAndHold(client *dsh.Client) (waiter *dsh.Waiter, fail func()) {
	r.Helper()
	r.run("earlier", dshtest.Say("earlier"))
	reached, fail := r.holdBeforeStep()
	waiter = must(client.Send(r.Context(), dsh.Prompt{Session: r.session, ID: unwanted, Text: unwanted}))(r.T)
	r.Cleanup(waiter.Close)
	reached()
	return waiter, fail
}

func (r *rig) awaitAnew(promptID string) *dsh.Waiter {
	r.Helper()
	waiter := must(r.client().Await(r.Context(), r.session, promptID))(r.T)
	r.Cleanup(waiter.Close)
	return waiter
}

// wakeFromPage runs all that is queued, as a person's next prompt would.
func (r *rig) wakeFromPage() {
	r.Helper()
	r.dial()
	r.check(r.wire.Prompt(r.Context(), r.session, "page", "from the page", false))
	r.until("the page's prompt runs", func() bool { return r.host.Observed().Runs["from the page"] > 0 })
}

func (r *rig) wantRuns(want int) {
	r.Helper()
	if got := r.host.Observed().Runs[unwanted]; got != want {
		r.Fatalf("the prompt ran %d times, want %d", got, want)
	}
}

func TestAPromptThatEndedBeforeItsStepNeverRuns(t *testing.T) {
	endings := map[dsh.Status]func(r *rig, fail func()){
		dsh.Cancelled:   func(r *rig, _ func()) { r.check(r.wire.Cancel(r.Context(), r.session)) },
		dsh.Failed:      func(_ *rig, fail func()) { fail() },
		dsh.Interrupted: func(r *rig, _ func()) { r.restart() },
	}
	// Each is the first to deal with the session after the turn has ended.
	callers := map[string]func(r *rig, first *dsh.Waiter, status dsh.Status){
		"its waiter":      func(r *rig, first *dsh.Waiter, status dsh.Status) { r.await(first, status) },
		"a wait by id":    func(r *rig, _ *dsh.Waiter, status dsh.Status) { r.await(r.awaitAnew(unwanted), status) },
		"an unnamed wait": func(r *rig, _ *dsh.Waiter, status dsh.Status) { r.await(r.awaitAnew(""), status) },
		"a repeat": func(r *rig, _ *dsh.Waiter, status dsh.Status) {
			again := must(r.client().Send(r.Context(), dsh.Prompt{Session: r.session, ID: unwanted, Text: unwanted}))(r.T)
			defer again.Close()
			r.await(again, status)
		},
		"the next prompt": func(r *rig, _ *dsh.Waiter, _ dsh.Status) {
			r.await(r.send(r.client(), dshtest.Say("next")), dsh.Completed)
		},
		"a cancel": func(r *rig, _ *dsh.Waiter, _ dsh.Status) { must(r.client().Cancel(r.Context(), r.session, ""))(r.T) },
		"a cancel by id": func(r *rig, _ *dsh.Waiter, _ dsh.Status) {
			must(r.client().Cancel(r.Context(), r.session, unwanted))(r.T)
		},
	}
	for _, release := range []remotehost.Release{remotehost.V017, remotehost.Newest} {
		for status, end := range endings {
			for name, call := range callers {
				t.Run(strings.Join([]string{release.String(), string(status), name}, "/"), func(t *testing.T) {
					t.Parallel()
					r := newRig(t, remotehost.Options{Release: release})
					first, fail := r.sendAndHold(r.client())
					end(r, fail)
					r.until("the turn ends", func() bool { return !r.sessions()[0].Running })
					call(r, first, status)
					r.wakeFromPage()
					r.wantRuns(0)
					if turn := r.await(r.awaitAnew(unwanted), status); turn.Number != 2 {
						t.Errorf("it is said to have ended in turn %d", turn.Number)
					}
				})
			}
		}
	}
}

func TestCancelWithdrawsWhatItsStopPutsBack(t *testing.T) {
	for _, promptID := range []string{"", unwanted} {
		r := newRig(t, remotehost.Options{})
		client := r.client()
		waiter, _ := r.sendAndHold(client)
		if ended := must(client.Cancel(t.Context(), r.session, promptID))(t); !ended.Running || ended.Queued != 0 {
			t.Errorf("cancelled %+v", ended)
		}
		r.wakeFromPage()
		r.wantRuns(0)
		r.await(waiter, dsh.Cancelled)
	}
}

func TestCancelWithdrawsWhatAFailurePutsBackMeanwhile(t *testing.T) {
	for _, promptID := range []string{"", unwanted} {
		r := newRig(t, remotehost.Options{})
		client := r.client()
		waiter, fail := r.sendAndHold(client)
		r.host.Before("session/list", func() *remotehost.Fault {
			stops := len(r.recorder.now().stops)
			fail()
			r.until("the turn fails", func() bool { return len(r.recorder.now().stops) > stops })
			return nil
		})
		must(client.Cancel(t.Context(), r.session, promptID))(t)
		r.wakeFromPage()
		r.wantRuns(0)
		r.await(waiter, dsh.Failed)
	}
}

func TestCancelEndsTheTurnThatTakesThePromptAgain(t *testing.T) {
	r := newRig(t, remotehost.Options{})
	client := r.client()
	waiter, _ := r.sendAndHold(client)
	r.host.Before("session/updateQueue", func() *remotehost.Fault {
		reached, _ := r.holdBeforeStep()
		if err := r.wire.Prompt(t.Context(), r.session, "waking", "waking", false); err != nil {
			t.Error(err)
			return nil
		}
		reached()
		return nil
	})
	must(client.Cancel(t.Context(), r.session, ""))(t)
	r.wakeFromPage()
	r.wantRuns(0)
	r.await(waiter, dsh.Cancelled)
}

func TestAReturnedPromptThatRanIsReportedAsRun(t *testing.T) {
	r := newRig(t, remotehost.Options{})
	waiter, _ := r.sendAndHold(r.client())
	r.restart()
	r.wakeFromPage() // before any bridge has looked
	if turn := r.await(waiter, dsh.Completed); turn.Number != 3 || turn.Text() != dshtest.DefaultReply {
		t.Errorf("got %+v", turn)
	}
	r.wantRuns(1)
}

func TestAReturnedSteerNeverRuns(t *testing.T) {
	r := newRig(t, remotehost.Options{})
	client := r.client()
	first := r.send(client, dshtest.Risky("make"))
	approval := r.await(first, dsh.AwaitingApproval).Pending.Approvals[0]
	steer := must(client.Send(t.Context(), dsh.Prompt{Session: r.session, Text: unwanted, Steer: true}))(t)
	defer steer.Close()
	reached, _ := r.holdBeforeStep()
	r.check(client.Decide(t.Context(), r.session, approval.ID, dsh.Rejected))
	reached()
	r.restart()
	r.await(steer, dsh.Interrupted)
	r.wakeFromPage()
	r.wantRuns(0)
}

func TestACrashInAStepLeavesTheSessionStored(t *testing.T) {
	r := newRig(t, remotehost.Options{})
	waiter := r.send(r.client(), dshtest.Risky("make"))
	r.await(waiter, dsh.AwaitingApproval)
	r.restart()
	if r.await(waiter, dsh.Interrupted); r.isLive() {
		t.Error("the session was loaded, although nothing could return to its queue")
	}
}

func TestNoResultWhileTheQueueCannotBeTrusted(t *testing.T) {
	r := newRig(t, remotehost.Options{})
	r.sendAndHold(r.client())
	r.restart()
	r.host.Before("commands/list", func() *remotehost.Fault { return &remotehost.Fault{Code: "session/writer-held"} })
	_, err := r.client().Await(t.Context(), r.session, unwanted)
	r.wantCode(err, "session/writer-held")
}
