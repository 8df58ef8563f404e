package main

import (
	"fmt"
	"time"

	"dshbridge/dsh/dshtest"
)

const chores = 10

func landingRows() []row {
	once := []size{{rounds: 1}}
	needs := []string{"dsh_land"}
	return []row{
		{name: "a landing check on 20,000 files adds, % of git clone --shared", sizes: once, needs: needs, measure: landingCheck},
		{name: "apply on an unchanged checkout, % of its check of 2 s", sizes: []size{{rounds: 3}}, needs: needs, measure: landingWithoutRun},
		{name: "land ten chores, % of their ten checks of 1 s", sizes: []size{{rounds: 3}}, needs: needs, measure: landChores},
		{name: "bytes read to delegate and land ten chores, brief", sizes: once, needs: needs, measure: bytesForChores},
	}
}

func (t *trial) apply(session string, force bool) error {
	return t.timeCall("dsh_close_session", object{"session_id": session, "changes": "apply", "force": force, "timeout_s": trialLimit.Seconds()})
}

// landingCheck compares a checked apply with a forced one, in a checkout that has moved on. The
// command is `true`, and each figure is the sum of three.
func landingCheck(t *trial) error {
	const files = "for d in $(seq 200); do mkdir $d; for f in $(seq 100); do echo $d $f > $d/$f; done; done"
	folder, err := t.checkout(files)
	if err == nil {
		err = shell(t.ctx, folder, "git gc -q")
	}
	if err != nil {
		return err
	}
	r, err := t.delegate(folder, object{"check": "true"}, dshtest.Bash("echo more >> 1/1"), dshtest.Say("ok"))
	if err != nil {
		return err
	}
	if err := shell(t.ctx, folder, "echo mine >> 2/2"); err != nil {
		return err
	}
	var added, clones float64
	for range 3 {
		for force, sign := range map[bool]float64{false: 1, true: -1} {
			if err := t.apply(r.SessionID, force); err != nil {
				return err
			}
			added += sign * t.value
			if _, err := t.server.call(t.ctx, "dsh_undo_task", object{"session_id": r.SessionID}); err != nil {
				return err
			}
		}
		began := time.Now()
		if err := shell(t.ctx, folder, "git clone -q --shared . '"+t.server.bench.host.Folder()+"'"); err != nil {
			return err
		}
		clones += milliseconds(time.Since(began))
	}
	t.value = 100 * added / clones
	return nil
}

// landingWithoutRun is far below 100 only if the check is not run a second time.
func landingWithoutRun(t *trial) error {
	folder, err := t.checkout("echo 1 > a")
	if err != nil {
		return err
	}
	r, err := t.delegate(folder, object{"check": "sleep 2"}, dshtest.Bash("echo more >> a"), dshtest.Say("ok"))
	if err != nil {
		return err
	}
	err = t.apply(r.SessionID, false)
	t.value = 100 * t.value / 2000
	return err
}

func choreSteps(i int) []dshtest.Step {
	return []dshtest.Step{dshtest.Bash(fmt.Sprintf("echo done > chore%d", i)), dshtest.Say("I did the chore.")}
}

// landChores moves the checkout on first, so that all ten checks must run.
func landChores(t *trial) error {
	const command = "sleep 1"
	folder, err := t.checkout("echo 1 > a")
	if err != nil {
		return err
	}
	var sessions []string
	for i := range chores {
		r, err := t.delegate(folder, object{"check": command}, choreSteps(i)...)
		if err != nil {
			return err
		}
		sessions = append(sessions, r.SessionID)
	}
	began := time.Now()
	if err := shell(t.ctx, folder, "echo mine >> a; "+command); err != nil {
		return err
	}
	checks := chores * milliseconds(time.Since(began))
	err = t.timeCall("dsh_land", object{"session_ids": sessions, "timeout_s": trialLimit.Seconds()})
	t.value = 100 * t.value / checks
	return err
}

func bytesForChores(t *trial) error {
	folder, err := t.checkout("echo 1 > a")
	if err == nil {
		err = t.restart(t.server.bench.host, "--brief")
	}
	if err != nil {
		return err
	}
	var sessions []string
	for i := range chores {
		args := object{"workspace_path": folder, "prompt": dshtest.Script(choreSteps(i)...), "check": "sleep 1", "timeout_s": 0}
		r, err := t.read("dsh_delegate", args, "running")
		if err != nil {
			return err
		}
		sessions = append(sessions, r.SessionID)
	}
	r, err := t.read("dsh_land", object{"session_ids": sessions, "timeout_s": trialLimit.Seconds()}, "")
	if err == nil && !r.OK {
		return fmt.Errorf("the chores did not land: %s", r.Error)
	}
	return err
}
