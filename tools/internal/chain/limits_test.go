package chain

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"dshbridge/dsh"
	"dshbridge/dsh/dshtest"
	"dshbridge/tools/limit"
)

// runaway takes so many steps and then stands at the gate, so only a limit ends it.
func runaway(steps int) []dshtest.Step {
	return append(slices.Repeat([]dshtest.Step{dshtest.Bash("true")}, steps), gate)
}

func TestLimitsStopAPromptThatNobodyWaitsFor(t *testing.T) {
	for name, test := range map[string]struct {
		Settings
		given, ceiling limit.Limits
		steps          []dshtest.Step
		want           string
	}{
		"steps":          {given: limit.Limits{Steps: 3}, steps: runaway(3), want: "max_steps is 3"},
		"time":           {given: limit.Limits{Minutes: 0.002}, steps: runaway(0), want: "max_minutes"},
		"cost":           {given: limit.Limits{CostUSD: 1e-6}, steps: runaway(1), want: "max_cost_usd"},
		"the task's":     {Settings: Settings{Limits: limit.Limits{Steps: 2}}, steps: runaway(2), want: "max_steps is 2"},
		"the ceiling":    {given: limit.Limits{Steps: 99}, ceiling: limit.Limits{Steps: 2}, steps: runaway(2), want: "max_steps is 2"},
		"a subagent":     {given: limit.Limits{Steps: 3}, steps: []dshtest.Step{subagent(runaway(2)...)}, want: "max_steps is 3"},
		"its follow-ups": {Settings: checked, given: limit.Limits{Steps: 2}, steps: []dshtest.Step{claim, claim, gate}, want: "max_steps is 2"},
		"with a job":     {given: limit.Limits{Steps: 1}, steps: []dshtest.Step{inBackground(gate), gate}, want: "max_steps is 1"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, test.Settings)
			r.Ceiling = test.ceiling
			r.start("p", test.given, test.steps...)
			r.until("it is over its limit", func() bool {
				stored, _ := recordOfTask(r.task).read()
				return stored.Prompts["p"].OverLimit != ""
			})
			if activity, err := r.DSH.Activity(t.Context(), r.session); err != nil || activity.Running || len(activity.Background) > 0 {
				t.Errorf("still active: %+v, %v", activity, err)
			}
			r.replaceBridge()
			for _, id := range []string{"p", ""} {
				if got := r.wait(id); got.Status != OverLimit || !strings.Contains(got.Reason, test.want) {
					t.Errorf("a wait for %q: %s: %s", id, got.Status, got.Reason)
				}
			}
		})
	}
}

func TestLimitsHoldForASubagentThatOutlivesItsTurn(t *testing.T) {
	r := newRig(t, Settings{})
	forever := dshtest.Step{DelayMs: 3_600_000}
	r.start("p", limit.Limits{Steps: 4}, inBackground(subagent(gate, dshtest.Bash("true"), forever)), done)
	r.wait("p").is("completed")
	r.openGate()
	r.until("the subagent is stopped", func() bool {
		activity, err := r.DSH.Activity(t.Context(), r.session)
		return err == nil && len(activity.Background) == 0
	})
	r.wait("p").is("over-limit")
}

func TestLimitsHoldForASubagentThatOutlivesTheNextPrompt(t *testing.T) {
	r := newRig(t, Settings{})
	r.start("p", limit.Limits{Steps: 4}, inBackground(subagent(gate, dshtest.Bash("true"), dshtest.Step{DelayMs: 3_600_000})), done)
	r.wait("p").is("completed")
	r.edit("second-gate")
	r.start("next", limit.Limits{}, dshtest.Bash("while [ -e second-gate ]; do sleep 1; done"), done)
	r.openGate()
	r.until("the subagent is stopped", func() bool {
		activity, err := r.DSH.Activity(t.Context(), r.session)
		return err == nil && len(activity.Background) == 0
	})
	r.must(os.Remove(filepath.Join(r.task.Workdir, "second-gate")))
	r.wait("next").is("completed")
	r.wait("p").is("over-limit")
}

func TestABridgeTakesOverTheLimitsOfTheSessionsOtherPrompts(t *testing.T) {
	send := func(r *rig, prompt dsh.Prompt) {
		prompt.Session, prompt.Text = r.session, "And this."
		w, err := r.Send(r.Context(), prompt, limit.Limits{})
		r.must(err)
		w.Close()
	}
	for name, takeOver := range map[string]func(*rig){
		"by a steer":            func(r *rig) { send(r, dsh.Prompt{Steer: true}) },
		"by a prompt behind it": func(r *rig) { send(r, dsh.Prompt{}) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, Settings{})
			r.start("p", limit.Limits{Minutes: 0.03}, gate)
			r.awaitGate()
			r.replaceBridge()
			takeOver(r)
			r.awaitIdle()
			r.wait("p").is("over-limit")
		})
	}
	t.Run("by a wait for the prompt ahead of it", func(t *testing.T) {
		r := newRig(t, Settings{})
		r.start("first", limit.Limits{}, gate, done)
		r.start("p", limit.Limits{Minutes: 0.03}, dshtest.Step{DelayMs: 3_600_000})
		r.replaceBridge()
		r.openGate()
		r.wait("first").is("completed")
		r.awaitIdle()
		r.wait("p").is("over-limit")
	})
}

func TestABridgeThatLeavesASubagentSaysSo(t *testing.T) {
	r := newRig(t, Settings{})
	var log strings.Builder
	r.Log = r.Log.Output(&log).Level(2)
	r.start("p", limit.Limits{Steps: 9}, inBackground(subagent(gate)), dshtest.Step{Text: "done", DelayMs: 500})
	r.wait("p").is("completed")
	r.replaceBridge()
	if !strings.Contains(log.String(), "Nobody is watching") {
		t.Errorf("it said %q", log.String())
	}
}

func TestPromptsThatWouldSlipPastALimitAreRefused(t *testing.T) {
	r := newRig(t, Settings{})
	for _, prompt := range []dsh.Prompt{{ID: followUpID("p", 1)}, {Steer: true}} {
		prompt.Session, prompt.Text = r.session, "hello"
		if _, err := r.Send(t.Context(), prompt, limit.Limits{Steps: 1}); dsh.CodeOf(err) != dsh.CodeInvalid || len(r.host.Observed().Runs) > 0 {
			t.Errorf("%+v was sent, with %v", prompt, err)
		}
	}
}

func TestEachPromptHasItsOwnLimitsInAnySession(t *testing.T) {
	r := newRig(t, Settings{})
	created, err := r.DSH.Create(t.Context(), r.task.Workdir, "")
	r.must(err)
	r.session = created.ID
	r.start("over", limit.Limits{Steps: 1}, runaway(1)...)
	r.wait("over").is("over-limit")
	r.start("within", limit.Limits{Steps: 2}, fix, done)
	r.wait("within").is("completed")
	r.play("free", fix, fix, done).is("completed")
	r.wait("over").is("over-limit")
}

func TestWithoutPricesThereIsNoCostAndNoLimitOnIt(t *testing.T) {
	r := newRig(t, Settings{})
	r.must(os.WriteFile(r.PricesPath, []byte("{"), 0o600))
	_, err := r.Send(t.Context(), dsh.Prompt{Session: r.session, Text: "hello"}, limit.Limits{CostUSD: 1})
	if dsh.CodeOf(err) != dsh.CodeInvalid || len(r.host.Observed().Runs) > 0 {
		t.Errorf("sent, with %v", err)
	}
	if got := r.play("p", done).is("completed"); got.CostUSD != nil || !strings.Contains(got.Warning, r.PricesPath) || r.summary().CostUSD != nil {
		t.Errorf("got %+v", got.Outcome)
	}
}
