package remote_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"dshbridge/dsh"
	"dshbridge/dsh/dshtest"
	"dshbridge/dsh/dshtest/remotehost"
)

func (r *rig) send(client *dsh.Client, steps ...dshtest.Step) *dsh.Waiter {
	r.Helper()
	waiter := must(client.Send(r.Context(), dsh.Prompt{Session: r.session, Text: dshtest.Script(steps...)}))(r.T)
	r.Cleanup(waiter.Close)
	return waiter
}

// await waits until the turn has a status, or has ended.
func (r *rig) await(waiter *dsh.Waiter, status dsh.Status) dsh.Turn {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.Context(), timeout)
	defer cancel()
	turn := must(waiter.Wait(r.Context(), ctx, func(turn dsh.Turn) bool { return turn.Status == status }))(r.T)
	if turn.Status != status {
		r.Fatalf("the turn is %s (%s), want %s", turn.Status, turn.Reason, status)
	}
	return turn
}

func TestATurnWithAnApprovalAndAQuestion(t *testing.T) {
	eachRelease(t, func(r *rig, _ remotehost.Release) {
		client := r.client()
		waiter := r.send(client, dshtest.Risky("make"), dshtest.Ask("Which?", "a", "b"), dshtest.Say("done"))
		approval := r.await(waiter, dsh.AwaitingApproval).Pending.Approvals[0]
		if !strings.Contains(string(approval.Arguments), "make") {
			r.Fatalf("the command is not shown: %+v", approval)
		}
		r.check(client.Decide(r.Context(), r.session, approval.ID, dsh.Allowed))
		question := r.await(waiter, dsh.AwaitingAnswer).Pending.Questions[0]
		r.check(client.Answer(r.Context(), r.session, question.ID, []dsh.Answer{{ID: dshtest.QuestionID, Selected: []string{"b"}}}))
		if turn := r.await(waiter, dsh.Completed); turn.Text() != "done" || turn.Usage.CacheRead == 0 || len(r.host.Observed().Tools) != 1 {
			r.Fatalf("the turn: %+v", turn)
		}
		if transcript := must(client.Transcript(r.Context(), r.session, 1, true))(r.T); !strings.Contains(transcript, `"selected":["b"]`) {
			r.Fatalf("the tool's result is not in the transcript:\n%s", transcript)
		}
		r.await(r.send(client, dshtest.Step{Status: 500}), dsh.Failed)
	})
}

func TestAPermissionPutAsAQuestionAwaitsApproval(t *testing.T) {
	r := newRig(t, remotehost.Options{})
	client := r.client()
	waiter := r.send(client, asking(`{"questions":[`+permission+`]}`))
	id := r.await(waiter, dsh.AwaitingApproval).Pending.Approvals[0].ID
	r.wantCode(client.Answer(t.Context(), r.session, id, []dsh.Answer{{ID: "p", Selected: []string{"Once"}}}), dsh.CodeNotPending)
	r.check(client.Decide(t.Context(), r.session, id, dsh.Rejected))
	r.await(waiter, dsh.Completed)
}

func TestADecisionThatLosesToThePageIsNotAccepted(t *testing.T) {
	r := newRig(t, remotehost.Options{})
	client := r.client()
	waiter := r.send(client, dshtest.Risky("make"))
	id := r.await(waiter, dsh.AwaitingApproval).Pending.Approvals[0].ID
	r.host.Before("$events/result", func() *remotehost.Fault {
		r.host.AnswerInPage("rejected")
		return nil
	})
	r.wantCode(client.Decide(t.Context(), r.session, id, dsh.Allowed), dsh.CodeNotPending)
	if r.await(waiter, dsh.Completed); len(r.host.Observed().Tools) > 0 {
		t.Fatal("the tool ran")
	}
}

func TestTheDefaultModelSurvivesItsLateSave(t *testing.T) {
	r := newRig(t, remotehost.Options{Release: remotehost.V016, SaveDelay: 200 * time.Millisecond})
	large := dsh.Selection{Provider: remotehost.Provider, Model: remotehost.LargeModel}
	must(r.client().SelectModel(t.Context(), r.session, large))(t)
	model := must(r.wire.Model(t.Context(), r.session))(t)
	r.host.Close() // which waits for a save that is still to come
	if now := r.host.Observed().DefaultModel; model != large || now != remotehost.SmallModel {
		t.Fatalf("the session has %v, and the default is %s", model, now)
	}
}

func TestACrashInterruptsTheTurnAndTheLoginOutlastsIt(t *testing.T) {
	eachRelease(t, func(r *rig, _ remotehost.Release) {
		client := r.client()
		waiter := r.send(client, dshtest.Risky("make"))
		r.await(waiter, dsh.AwaitingApproval)
		parked := r.send(client, dshtest.Say("never"))
		r.check(r.host.Restart())
		r.await(waiter, dsh.Interrupted)
		if turn := must(parked.Wait(r.Context(), r.Context(), func(dsh.Turn) bool { return false }))(r.T); turn.Status == dsh.Completed {
			r.Fatal("the parked prompt ran")
		}
		r.await(r.send(client, dshtest.Say("again")), dsh.Completed)
		if seen := r.host.Observed(); len(seen.Runs) != 2 || len(seen.Tools) > 0 {
			r.Fatalf("ran %v and %v", seen.Runs, seen.Tools)
		}
	})
}

func TestAForkDoesNotRunWhatWasQueuedInItsParent(t *testing.T) {
	eachRelease(t, func(r *rig, _ remotehost.Release) {
		client := r.client()
		id := r.await(r.send(client, dshtest.Risky("make")), dsh.AwaitingApproval).Pending.Approvals[0].ID
		queued := r.send(client, dshtest.Say("the parent's"))
		r.check(r.wire.Prompt(r.Context(), r.session, "from the page", dshtest.Script(dshtest.Step{DelayMs: 60_000}), false))
		r.check(client.Decide(r.Context(), r.session, id, dsh.Rejected))
		r.await(queued, dsh.Completed)

		r.session = must(client.Fork(r.Context(), r.session))(r.T)
		if turn := r.await(r.send(client, dshtest.Say("the fork's")), dsh.Completed); turn.Text() != "the fork's" {
			r.Fatalf("the fork answered %q", turn.Text())
		}
		for prompt, runs := range r.host.Observed().Runs {
			if runs > 1 {
				r.Errorf("%q ran %d times", prompt, runs)
			}
		}
	})
}

func TestCancelAndSteer(t *testing.T) {
	r := newRig(t, remotehost.Options{})
	client := r.client()
	running := r.send(client, dshtest.Step{DelayMs: 60_000})
	queued := r.send(client, dshtest.Say("never"))
	must(client.Cancel(t.Context(), r.session, ""))(t)
	r.await(running, dsh.Cancelled)
	r.await(queued, dsh.Cancelled)

	first := r.send(client, dshtest.Risky("make"))
	id := r.await(first, dsh.AwaitingApproval).Pending.Approvals[0].ID
	steered := must(client.Send(t.Context(), dsh.Prompt{Session: r.session, Text: dshtest.Script(dshtest.Say("steered")), Steer: true}))(t)
	defer steered.Close()
	r.check(client.Decide(t.Context(), r.session, id, dsh.Rejected))
	if a, b := r.await(first, dsh.Completed), r.await(steered, dsh.Completed); a.Number != b.Number || b.Text() != "steered" {
		t.Fatalf("turns %+v and %+v", a, b)
	}
}

func TestNoModelIsChosenByRewritingTheUsersPatch(t *testing.T) {
	for _, options := range []remotehost.Options{
		{Release: remotehost.V017},
		{Release: remotehost.V021},
		{Lacks: []string{"userQuestions/answer", "job/kill"}},
	} {
		r := newRig(t, options)
		_, err := r.client().SelectModel(t.Context(), r.session, dsh.Selection{Provider: remotehost.Provider, Model: remotehost.LargeModel})
		r.wantCode(err, dsh.CodeNoModel)
		if calls := r.host.Observed().Calls["session/selectModel"]; calls > 0 {
			t.Errorf("%v: DSH's own call was made %d times", options.Release, calls)
		}
	}
}

func TestAMissingKeyIsNamed(t *testing.T) {
	r := newRig(t, remotehost.Options{NoKey: true})
	client := r.client()
	err := client.RequireKey(t.Context(), "")
	r.wantCode(err, dsh.CodeNoKey)
	if !strings.Contains(err.Error(), remotehost.Key) {
		t.Errorf("got %v", err)
	}
	r.check(client.RequireKey(t.Context(), "deepseek-account"))
}

func TestASessionThatResumesAfterARestartIsBusyAndRunsNothingTwice(t *testing.T) {
	r := newRig(t, remotehost.Options{})
	client := r.client()
	prompt := dsh.Prompt{Session: r.session, ID: "once", Text: dshtest.Script(dshtest.Risky("make"), endless)}
	waiter := must(client.Send(t.Context(), prompt))(t)
	defer waiter.Close()
	r.await(waiter, dsh.AwaitingApproval)
	r.check(r.host.Restart())
	r.host.Resume(r.session)
	r.await(waiter, dsh.Interrupted)
	if now := must(client.Activity(t.Context(), r.session))(t); !now.Busy() {
		t.Errorf("the resumed turn is not seen: %+v", now)
	}
	repeat := must(client.Send(t.Context(), prompt))(t)
	defer repeat.Close()
	r.await(repeat, dsh.Interrupted)
	if runs := r.host.Observed().Runs[prompt.Text]; runs != 1 {
		t.Errorf("the prompt ran %d times", runs)
	}
}

func TestAnApprovalThatExpiresIsNoLongerPending(t *testing.T) {
	r := newRig(t, remotehost.Options{AskTimeout: time.Second})
	client := r.client()
	waiter := r.send(client, dshtest.Risky("make"), dshtest.Ask("Which?", "a", "b"), dshtest.Say("went on"))
	approval := r.await(waiter, dsh.AwaitingApproval).Pending.Approvals[0]
	question := r.await(waiter, dsh.AwaitingAnswer).Pending.Questions[0]
	r.await(waiter, dsh.Completed)
	r.wantCode(client.Decide(t.Context(), r.session, approval.ID, dsh.Allowed), dsh.CodeNotPending)
	r.wantCode(client.Answer(t.Context(), r.session, question.ID, nil), dsh.CodeNotPending)
	if len(r.host.Observed().Tools) > 0 {
		t.Error("the tool ran")
	}
}
