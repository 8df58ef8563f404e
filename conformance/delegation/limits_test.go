package delegation

import (
	"testing"
	"time"

	. "dshbridge/conformance/internal/rig"
	. "dshbridge/dsh/dshtest"
)

// never is a reply that does not come.
var never = Step{DelayMs: 3_600_000}

func TestAFlagIsTheDefaultAndTheCeiling(t *testing.T) {
	t.Parallel()
	p := newProject(t, "--max-steps", "2")
	p.write(".dshbridge.yaml", "max_steps: 50\n")
	endless := Prompt(fix, fix, Gate())
	r := p.delegate(isolated, endless).Is("over-limit").Has("changes.files.0.path", "fixed")
	Mentions(t, r.Error, "max_steps is 2")
	s := p.SessionOf(r)
	Mentions(t, s.Send(endless, Args{"max_steps": 50}).Is("over-limit").Error, "max_steps is 2")
	Mentions(t, s.Send(endless, Args{"max_steps": 1}).Is("over-limit").Error, "max_steps is 1")
	s.Play(fix, claim).Succeeds()
	p.Create().Send(endless).Is("over-limit")
}

func TestSubagentsCountAndAreStopped(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	subagent := func(background bool, steps ...Step) Step {
		return Step{Tool: "subagent", Args: Args{"description": "A side task", "prompt": Script(steps...), "run_in_background": background}}
	}
	for _, steps := range [][]Step{{subagent(false, fix, fix, fix, Gate())}, {subagent(true, fix, fix, Gate()), Gate()}} {
		r := p.delegate(isolated, Args{"max_steps": 4}, Prompt(steps...)).Is("over-limit")
		Until(t, "a result that a busy DSH had the time to fill", func() bool {
			r = p.SessionOf(r).Wait()
			return r.At("background") != nil
		})
		r.Is("over-limit").Has("background.#", 0)
		own, more := r.Usage, r.SubagentUsage
		listed := 0.006*float64(own.CacheReadTokens+more.CacheReadTokens) + 0.3*float64(own.InputTokens+more.InputTokens) + 1.2*float64(own.OutputTokens+more.OutputTokens)
		if cost, _ := r.At("costUsd").(float64); !Imitated() && (more.OutputTokens == 0 || cost*1e6 < listed-0.01) {
			t.Errorf("costUsd is %v, though %+v and %+v were used", cost, own, more)
		}
	}
}

func TestAGoalIsKeptWithinItsPromptsLimit(t *testing.T) {
	t.Parallel()
	RealOnly(t, "a goal's rounds")
	p := newProject(t)
	goal := Step{Tool: "create_goal", Args: Args{"objective": "Never finish"}}
	p.delegate(Args{"max_steps": 4}, Prompt(goal, claim, claim, claim, never)).Is("over-limit").Has("background.#", 0)
}

func TestWaitingForADecisionTakesNoTime(t *testing.T) {
	t.Parallel()
	s := Connect(t).Create()
	s.Play(claim)
	const limit = 5 * time.Second
	asked := s.Send(Prompt(Risky("true"), claim), Args{"max_minutes": limit.Minutes()}).Is("awaiting-approval")
	time.Sleep(limit)
	s.Wait().Is("awaiting-approval")
	s.Decide(asked, "rejected")
	s.Wait().Succeeds()
}

func TestACancelStopsTheSubagentThatATaskWaitsFor(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	silent := Step{Tool: "subagent", Args: Args{"description": "A side task", "prompt": Script(never), "run_in_background": true}}
	s := p.SessionOf(p.delegate(NoWait, Prompt(silent, claim)))
	Until(t, "the task waits for its subagent", func() bool { return s.Wait(NoWait).Is("running").At("waitingFor") == "subagents" })
	s.Call("dsh_cancel_turn", Args{"background": true}).Succeeds().Has("background.#", 0)
	s.Wait().Is("cancelled").Has("background.#", 0)
	closeWith(s, "").Succeeds()
}
