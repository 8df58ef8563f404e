package chaos

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"dshbridge/conformance/internal/rig"
)

// makeCheckout makes the folder of all the tasks, and reports whether there is a git for their copies.
func (r *run) makeCheckout() bool {
	return exec.Command("git", "init", "-q", "--template=", r.checkout).Run() == nil
}

func (r *run) writeAsUser(name string) {
	if err := os.WriteFile(filepath.Join(r.checkout, name), nil, 0o600); err != nil {
		r.t.Error(err)
	}
}

// land asks for the work of a task that has ended, good or not, and holds the outcome against the checkout.
func (c *caller) land() {
	r := c.run
	p := c.prompt
	i := slices.IndexFunc(p.ends, func(end result) bool { return end.OK || end.Status == "check-failed" })
	if p.task == nil || i < 0 || !r.hasCopies {
		return
	}
	end := p.ends[i]
	c.session = end.SessionID
	// Either file keeps the landing from resting on the copy's pass.
	if p.task.vetoed {
		r.writeAsUser(p.veto())
	} else {
		r.writeAsUser("notes-" + p.name)
	}

	landed := c.askToLand()
	passes := !p.task.checked || rig.Exists(r.checkout, p.mark()) && !p.task.vetoed
	switch {
	case r.stuck.Load():
	case landed != rig.Exists(r.checkout, p.work()):
		r.complain("the checkout does not hold what a landing said", p)
	case landed && !passes:
		r.complain("work landed that fails its check in the checkout", p)
	case landed:
		r.count(workLanded)
		// A second apply would bring the file back.
		if err := os.Remove(filepath.Join(r.checkout, p.work())); err != nil {
			r.t.Error(err)
		}
		if !c.askToLand() && !r.stuck.Load() {
			r.complain("a repeat did not find the first landing", p)
		}
	case end.OK && !p.task.vetoed:
		r.complain("good work was refused", p)
	default:
		r.count(landingRefused)
	}
}

// askToLand asks in both ways, until the work has landed or its check has refused it.
func (c *caller) askToLand() (landed bool) {
	var retry backoff
	for range c.run.attempts(func() any { return c.prompt }) {
		tool := "dsh_land"
		args := arguments{SessionIDs: []string{c.session}}
		if c.random.IntN(2) == 0 {
			tool = "dsh_close_session"
			args = arguments{SessionID: c.session, Changes: "apply"}
		}
		args.TimeoutS = c.waitArguments().TimeoutS
		reply, _ := c.call(tool, args)
		if reply.OK || reply.Code == "check-not-passed" {
			return reply.OK
		}
		retry.pause()
	}
	return false
}

// judgeCheckout finds none of the tasks' work, since the user has removed all that landed.
func (r *run) judgeCheckout() {
	for _, p := range r.prompts {
		if p.task != nil && r.hasCopies && !r.stuck.Load() && rig.Exists(r.checkout, p.work()) {
			r.complain("work was applied twice, or unasked", p)
		}
	}
}
