package main

import (
	"fmt"
	"slices"
	"time"

	"dshbridge/dsh/dshtest"
)

func checkRows() []row {
	needs := []string{"dsh_land"}
	return []row{
		{name: "a turn with a limit, ms", sizes: []size{{rounds: 15}}, needs: forTurns, measure: supervisedTurn(false)},
		{name: "a turn of a task in a copy, ms", sizes: []size{{rounds: 15}}, needs: forTurns, measure: supervisedTurn(true)},
		{name: "a checked turn, % of the unchecked + the command + 0.1 s", sizes: []size{{rounds: 7}}, needs: needs, measure: checkedTurn},
		{name: "steps begun past max_steps, most of 5 runaways", sizes: []size{{rounds: 1}}, needs: needs, measure: stepsPastLimit},
	}
}

// supervisedTurn is secondTurn with the supervisor watching, for a contestant that has one.
func supervisedTurn(isTask bool) func(*trial) error {
	return func(t *trial) error {
		if t.server == nil || !slices.Contains(t.server.offers(), "dsh_land") {
			return secondTurn(0)(t)
		}
		if !isTask {
			if err := t.restart(t.server.bench.host, "--max-steps", "100"); err != nil {
				return err
			}
			return secondTurn(0)(t)
		}
		folder, err := t.checkout("echo 1 > a")
		if err != nil {
			return err
		}
		r, err := t.delegate(folder, object{}, dshtest.Say("ok"))
		if err != nil {
			return err
		}
		t.session = r.SessionID
		return secondTurn(0)(t)
	}
}

// checkout makes a git checkout of what a script writes.
func (t *trial) checkout(script string) (folder string, err error) {
	folder = t.server.bench.host.Folder()
	return folder, shell(t.ctx, folder, script+"; "+commitAll)
}

// delegate waits for the task, which must end well.
func (t *trial) delegate(folder string, args object, steps ...dshtest.Step) (result, error) {
	args["workspace_path"] = folder
	args["prompt"] = dshtest.Script(steps...)
	args["timeout_s"] = trialLimit.Seconds()
	return t.server.call(t.ctx, "dsh_delegate", args)
}

// checkedTurn times an edit and an answer by a 100 ms model, in a copy. The turns of a checked and
// an unchecked task come in the order ABBA.
func checkedTurn(t *trial) error {
	const command = "sleep 0.2; test -e a"
	folder, err := t.checkout("echo 1 > a")
	if err != nil {
		return err
	}
	began := time.Now()
	if err := shell(t.ctx, folder, command); err != nil {
		return err
	}
	allowed := time.Since(began) + 100*time.Millisecond
	sessions := map[bool]string{}
	for checked, args := range map[bool]object{false: {}, true: {"check": command, "check_rounds": 0}} {
		r, err := t.delegate(folder, args, dshtest.Say("ok"))
		if err != nil {
			return err
		}
		sessions[checked] = r.SessionID
	}
	edit := dshtest.Bash("echo more >> a")
	edit.DelayMs = 100
	prompt := dshtest.Script(edit, dshtest.Step{Text: "ok", DelayMs: 100})
	took := map[bool]time.Duration{}
	for _, checked := range []bool{false, true, true, false} {
		began := time.Now()
		r, err := t.server.call(t.ctx, "dsh_send_message", object{"session_id": sessions[checked], "prompt": prompt})
		if err != nil || checked != (r.Check.Status == "passed") {
			return fmt.Errorf("a task's check is %q: %w", r.Check.Status, err)
		}
		took[checked] += time.Since(began) / 2
	}
	t.value = 100 * took[true].Seconds() / (took[false] + allowed).Seconds()
	return nil
}

// stepsPastLimit has a model that answers at once. The step that passes the limit counts as one.
func stepsPastLimit(t *trial) error {
	const limit = 10
	runaway := dshtest.Script(slices.Repeat([]dshtest.Step{dshtest.Bash("false")}, 150)...)
	for range 5 {
		var r result
		args := object{"workspace_path": t.server.bench.folder, "prompt": runaway, "max_steps": limit, "timeout_s": trialLimit.Seconds()}
		if err := t.server.Call(t.ctx, "dsh_delegate", args, &r); err != nil || r.Status != "over-limit" {
			return fmt.Errorf("a runaway ended as %q: %w", r.Status, err)
		}
		t.value = max(t.value, float64(r.Step-limit))
	}
	return nil
}
