package remote_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"dshbridge/dsh"
	"dshbridge/dsh/dshtest"
	"dshbridge/dsh/dshtest/remotehost"
)

func asking(args string) dshtest.Step {
	return dshtest.Step{Tool: "ask_user_question", Args: json.RawMessage(args)}
}

const (
	colour     = `{"id":"c","question":"Which colour?","options":[{"label":"red"}]}`
	permission = `{"id":"p","question":"Let it use Mail?","detail":"It can read every message.",
		"options":[{"label":"Always"},{"label":"No"},{"label":"Once"}],
		"intent":{"kind":"approval","approve":"Once","reject":"No","always":"Always"}}`
	unlabelled = `{"id":"p","question":"Let it?","options":[{"label":"Yes"}],"intent":{"kind":"approval","approve":7}}`
	dismissal  = `{"error":{"code":"ASK_CANCELLED","message":"the user dismissed the question","name":"UserQuestionError"},"kind":"rejected"}`
)

func (r *rig) wantReplies(want ...string) {
	r.Helper()
	if got := r.host.Observed().Replies; !slices.Equal(got, want) {
		r.Fatalf("DSH got %s, want %s", got, want)
	}
}

// congested is a host whose pongs pass its frames.
var congested = remotehost.Options{Backlog: 50 * time.Millisecond}

func TestDialReturnsAfterTheReplay(t *testing.T) {
	r := newRig(t, congested)
	const sessions = 40
	for range sessions {
		session, _, err := r.wire.Create(t.Context(), dsh.NewSession{})
		r.check(err)
		r.check(r.wire.Prompt(t.Context(), session, "asking", dshtest.Script(dshtest.Ask(strings.Repeat("long ", 4_000))), false))
	}
	r.until("all have asked", func() bool { return r.host.Observed().Pending == sessions })
	r.dial()
	if asks := r.recorder.now().asks; len(asks) != sessions {
		t.Fatalf("heard of %d asks", len(asks))
	}
	r.wire.Close()
	r.wantReplies()
}

func TestTheFirstDecisionCountsAndSettlesTheAsk(t *testing.T) {
	r := newRig(t, remotehost.Options{})
	ask := r.raise(dshtest.Risky("true"))
	r.wantCode(r.wire.Answer(t.Context(), ask, []dsh.Answer{}), dsh.CodeInvalid)
	r.check(r.wire.Decide(t.Context(), ask, dsh.Rejected))
	r.wantCode(r.wire.Decide(t.Context(), ask, dsh.Allowed), dsh.CodeNotPending)
	r.wantReplies(`{"kind":"result","value":"rejected"}`)
	if settled := r.recorder.now().settled; !slices.Equal(settled, []string{ask.ID}) {
		t.Fatalf("settled: %v", settled)
	}
}

func TestAReplyThatLosesTheRaceIsNotPending(t *testing.T) {
	r := newRig(t, congested)
	ask := r.raise(dshtest.Ask("Which?", "a", "b"))
	r.host.Before("$events/result", func() *remotehost.Fault {
		r.host.AnswerInPage("the page's")
		return nil
	})
	r.wantCode(r.wire.Answer(t.Context(), ask, []dsh.Answer{{ID: dshtest.QuestionID, Selected: []string{"a"}}}), dsh.CodeNotPending)
}

func TestASecondReplyOnOneWireIsNotToldThatItWon(t *testing.T) {
	r := newRig(t, remotehost.Options{})
	ask := r.raise(dshtest.Risky("true"))
	second := make(chan error, 1)
	r.host.Before("$events/result", func() *remotehost.Fault {
		second <- r.wire.Decide(t.Context(), ask, dsh.Allowed)
		return nil
	})
	r.check(r.wire.Decide(t.Context(), ask, dsh.Rejected))
	r.wantCode(<-second, dsh.CodeNotPending)
	r.wantReplies(`{"kind":"result","value":"rejected"}`)
}

func TestAReplyThatDSHRefusedCanBeSentAgain(t *testing.T) {
	r := newRig(t, remotehost.Options{})
	ask := r.raise(dshtest.Ask("Which?"))
	r.host.Before("$events/result", func() *remotehost.Fault { return &remotehost.Fault{Code: "gateway/internal"} })
	r.wantCode(r.wire.Answer(t.Context(), ask, nil), "gateway/internal")
	r.wantCode(r.wire.Decide(t.Context(), ask, dsh.Allowed), dsh.CodeInvalid)
	r.check(r.wire.Answer(t.Context(), ask, nil))
	r.wantReplies(dismissal)
}

func TestATimedQuestionIsWithdrawn(t *testing.T) {
	r := newRig(t, remotehost.Options{})
	ask := r.raise(asking(`{"timeoutMs":1,"questions":[` + colour + `]}`))
	r.until("it is settled", func() bool { return slices.Contains(r.recorder.now().settled, ask.ID) })
	r.wantCode(r.wire.Answer(t.Context(), ask, nil), dsh.CodeNotPending)
}

func TestAQuestionThatGrantsAPermissionIsAnApproval(t *testing.T) {
	answers := func(list string) string { return `{"kind":"result","value":{"answers":[` + list + `]}}` }
	for name, c := range map[string]struct {
		questions string
		decision  dsh.Outcome
		reply     string // empty if the decision must be refused
	}{
		"allowed":             {permission, dsh.Allowed, answers(`{"id":"p","selected":["Once"]}`)},
		"rejected":            {permission, dsh.Rejected, answers(`{"id":"p","selected":["No"]}`)},
		"among others":        {colour + "," + permission, dsh.Allowed, answers(`{"id":"c","selected":[]},{"id":"p","selected":["Once"]}`)},
		"no labels, allowed":  {unlabelled, dsh.Allowed, ""},
		"no labels, rejected": {unlabelled, dsh.Rejected, dismissal},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, remotehost.Options{})
			ask := r.raise(asking(`{"questions":[` + c.questions + `]}`))
			if ask.Questions != nil || !ask.Unlogged || ask.ApprovalID == "" || !strings.Contains(ask.Reason, "Let it") ||
				c.questions != unlabelled && !strings.Contains(ask.Reason, "every message") {
				t.Fatalf("heard as %+v", ask)
			}
			disguised := ask
			disguised.Questions = []dsh.Question{{ID: "p"}}
			r.wantCode(r.wire.Answer(t.Context(), disguised, []dsh.Answer{{ID: "p", Selected: []string{"Once"}}}), dsh.CodeInvalid)

			if err := r.wire.Decide(t.Context(), ask, c.decision); c.reply == "" {
				r.wantCode(err, dsh.CodeProtocol)
				r.wantReplies()
			} else {
				r.check(err)
				r.wantReplies(c.reply)
			}
		})
	}
}
