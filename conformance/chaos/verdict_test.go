package chaos

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	turnTaken event = "turns"

	hostCrashed       event = "DSH killed"
	bridgeKilled      event = "bridge killed"
	supervisorKilled  event = "supervisor killed"
	supervisorStopped event = "supervisor stopped in this process"
	allCut            event = "all connections cut"
	surelyCut         event = "connections cut within their first bytes"
	repliesDelayed    event = "connections delayed"

	callKilled    event = "calls that died with the bridge"
	callAbandoned event = "calls abandoned"
	repeatSent    event = "completed prompts sent again"
	sampled       event = "approvals put to the client's model"

	turnInterrupted event = "turns interrupted"
	nothingRan      event = "results that said nothing ran"
	allowedRan      event = "turns completed after allowing"
	rejectedWentOn  event = "turns completed after rejecting"
	leftCancelled   event = "turns cancelled with an approval left"

	mended      event = "checks passed after a follow-up"
	checkFailed event = "checks failed for good"
	overLimit   event = "runaways stopped"

	workLanded     event = "tasks landed"
	landingRefused event = "landings refused by their check"
)

// missingIn lists the events that have not happened, and without which a run would prove too little.
func (r *run) missingIn(seen map[event]int) []event {
	wanted := []event{
		hostCrashed, bridgeKilled, supervisorKilled, allCut, surelyCut, repliesDelayed, callKilled, callAbandoned, repeatSent, sampled,
		"failure unreachable", turnInterrupted, nothingRan, allowedRan, rejectedWentOn, leftCancelled, overLimit,
	}
	if r.hasCopies {
		wanted = append(wanted, workLanded)
	}
	if r.host.runsChecks {
		wanted = append(wanted, mended, checkFailed, landingRefused)
	}
	return slices.DeleteFunc(wanted, func(e event) bool { return seen[e] > 0 })
}

// complain fails the test, and shows the first few cases of each complaint. The run goes on, so
// that a frequent fault hides no other.
func (r *run) complain(complaint string, evidence any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.complaints[complaint]++; r.complaints[complaint] <= 3 {
		r.t.Errorf("%s.\n%v", complaint, evidence)
	}
}

func (r *run) giveUp(complaint string, evidence any) {
	r.complain(complaint, evidence)
	r.stuck.Store(true)
}

// check holds a result of a send or a wait against the prompt that the caller asked about.
func (c *caller) check(reply result) {
	p := c.prompt
	require := func(holds bool, complaint string) {
		if !holds {
			c.run.complain(complaint, p)
		}
	}
	if reply.Status == "" {
		require(!reply.OK, "a result is ok without a status")
		require(reply.Code != "prompt-id-taken" && reply.Code != "invalid-argument", "a sound call was refused")
		return
	}
	require(c.promptID == "" || reply.PromptID == c.promptID, "a result names another prompt")
	require(p.delegated || reply.SessionID == c.session, "a result names another session")
	require(strings.HasPrefix(p.answer, reply.AssistantText), "a caller got text that is not its answer")
	require(reply.OK == (reply.Status == "completed"), "ok and status disagree")
	require(!reply.OK || reply.AssistantText == p.answer, "a completed turn lacks part of its answer")
	require(reply.OK || reply.Error != "" && reply.Next != "", "a result does not say why, or what to do")
	require(reply.Status != "failed" && reply.Status != "truncated", "a turn failed although the model never does")
	if reply.Turn > 0 && reply.TurnPending {
		for _, asked := range reply.PendingApprovals {
			require(c.run.promptIn(string(asked.Arguments)) == p, "a turn shows another's approval as its own")
		}
	}
	if p.task != nil {
		c.checkVerdict(reply, require)
	}

	switch {
	case reply.TurnPending:
	case reply.Turn == 0:
		c.run.count(nothingRan)
	case reply.Status == "interrupted":
		c.run.count(turnInterrupted)
	case reply.OK && p.decision == allow:
		c.run.count(allowedRan)
	case reply.OK && p.decision == reject:
		c.run.count(rejectedWentOn)
	case reply.Status == "cancelled" && p.decision == leave:
		c.run.count(leftCancelled)
	}
}

// judge holds what the callers were told against what happened in DSH. The first prompts, so many
// of them, are those that met the faults.
func (r *run) judge(seen map[event]int, underFaults int) {
	r.judgeCheckout()
	r.judgeFollowUps(r.host.unscripted())
	runs, commands := withoutNotes(r.host.runs()), map[*prompt]int{}
	for _, command := range r.host.commands() {
		commands[r.promptIn(command)]++
	}
	completed := 0
	for i, p := range r.prompts {
		if complaint := complaintAbout(p, runs[p.text], commands[p]); complaint != "" {
			r.complain(complaint, fmt.Sprintf("It ran %d times, and its command %d times. %v", runs[p.text], commands[p], p))
		}
		if i < underFaults && p.completed() {
			completed++
		}
	}

	var counts []string
	for _, e := range slices.Sorted(maps.Keys(seen)) {
		counts = append(counts, fmt.Sprintf("%6d %s", seen[e], e))
	}
	r.t.Logf("%d of %d prompts completed, amid:\n%s", completed, underFaults, strings.Join(counts, "\n"))
	switch missing := r.missingIn(seen); {
	case r.t.Failed():
		r.t.Logf("seed %d gave %v. Its last outages:\n%s", r.seed, r.complaints, strings.Join(r.outages[max(0, len(r.outages)-40):], "\n"))
	case len(missing) > 0:
		r.t.Errorf("the run proves too little, with no %q", missing)
	case seen[turnTaken] < r.turns || completed < underFaults/3:
		r.t.Errorf("too few prompts came through: at least %d should get a turn, and a third of all complete", r.turns)
	}
}

func complaintAbout(p *prompt, runs, commands int) string {
	switch {
	case runs > 1 || commands > 1:
		return "a prompt ran twice"
	case commands > 0 && !p.allowed.Load():
		return "a command ran unapproved"
	case runs > 0 && p.saidNotToHaveRun():
		return "a prompt ran although its caller was told otherwise"
	case !p.completed():
		return ""
	case runs == 0:
		return "a prompt completed without running"
	case p.decision == allow && commands == 0:
		return "a turn completed without its allowed command"
	case p.decision == leave:
		return "an approval was decided although nobody did so"
	}
	return ""
}
