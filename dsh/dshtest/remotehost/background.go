package remotehost

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"dshbridge/dsh/dshtest"
)

// noticeDelay stands for the writing of a stopped subagent's log, which comes before its parent is told.
const noticeDelay = 20 * time.Millisecond

// notify tells a live session that something of its own has ended, which starts a turn if none runs.
func (s *session) notify(source, sender, text string) {
	target := "next-turn"
	if s.stop != nil && !s.cancelled {
		target = "next-step"
	}
	if s.host.up && s.live {
		s.deliver(target, prompt{id: rand.Text(), text: text + s.host.noticeScript, noticeOf: source, sender: sender})
	}
}

func (s *session) spawn(mode, label, prompt string) *session {
	child := s.host.newSession(s.cwd, "standard")
	child.parent, child.mode, child.label, child.permission = s.id, mode, label, s.permission
	child.load()
	child.append("subagent/descriptor", object{"mode": mode, "label": label})
	child.enqueue("next-turn", "", prompt)
	return child
}

// runSubagent waits for one in the foreground, which ends with its parent's turn. From 0.2.1 none
// runs there, and a subagent can start none.
func (s *session) runSubagent(ctx context.Context, args toolArguments) string {
	if s.mode != "" && s.host.since(V021) {
		return "a subagent cannot start another"
	}
	if args.Background || s.host.since(V021) {
		return "started " + s.spawn("continuable", args.Description, args.Prompt).id
	}
	child := s.spawn("one-shot", args.Description, args.Prompt)
	for child.stop != nil {
		s.host.sleep(noticeDelay)
		if ctx.Err() != nil {
			child.abort()
		}
	}
	child.live = false
	s.host.emit("removed", child.id)
	return "the subagent has ended"
}

func (s *session) startJob(command string) string {
	id := fmt.Sprint("bash-", len(s.jobs)+1)
	job := object{"id": id, "kind": "bash", "label": command, "status": "running"}
	ctx, stop := context.WithCancel(context.Background())
	s.jobs, s.stopJobs[id] = append(s.jobs, job), stop
	s.host.workers.Go(func() {
		defer stop()
		s.host.mu.Lock()
		defer s.host.mu.Unlock()
		if s.runCommand(ctx, command, false); ctx.Err() == nil {
			job["status"] = "completed"
			s.notify("tool-jobs", "", "The job "+id+" has ended.")
		}
	})
	return "started " + id
}

// sleep lets go of the host's lock meanwhile.
func (h *Host) sleep(d time.Duration) {
	h.mu.Unlock()
	defer h.mu.Lock()
	time.Sleep(d)
}

// unloadSubagent follows a continuable subagent's last turn. It stays while subagents of its own are live.
func (s *session) unloadSubagent() {
	h := s.host
	h.sleep(noticeDelay)
	hasChildren := slices.ContainsFunc(h.sessions, func(child *session) bool { return child.parent == s.id && child.mode != "" && child.live })
	if s.live && s.stop == nil && !hasChildren {
		s.live = false
		h.emit("removed", s.id)
		h.sleep(h.options.ReportDelay)
		h.session(s.parent).notify("subagent-settled", s.id, "The subagent "+s.id+" has ended.")
	}
}

// interrupt says yes to a subagent that is unknown, idle or one-shot, too.
func (h *Host) interrupt(args arguments) (any, *Fault) {
	switch s := h.session(args.ChildSessionID); {
	case !h.since(V022) && args.Mode != "continuable":
		return nil, fail("gateway/input-invalid", "no such mode")
	case s == nil || s.mode != "continuable":
	case !h.since(V022) && args.ParentSessionID != s.parent:
		return nil, fail("subagent/unauthorized", "another parent")
	default:
		s.abort()
	}
	return object{"accepted": true}, nil
}

func (s *session) killJob(args arguments) (any, *Fault) {
	i := slices.IndexFunc(s.jobs, func(job object) bool { return job["id"] == args.JobID })
	if i < 0 {
		return nil, fail("job/not-found", "no such job")
	}
	if s.jobs[i]["status"] != "running" {
		return object{"outcome": "already-finished"}, nil
	}
	s.jobs[i]["status"] = "killed"
	if stop := s.stopJobs[args.JobID]; stop != nil {
		stop()
	}
	s.notify("tool-jobs", "", "The job "+args.JobID+" was killed.")
	return object{"outcome": "requested"}, nil
}

func (s *session) pauseGoal() object {
	if s.goal == nil || s.goal["phase"] != "active" {
		return commandResult("error", "there is no active goal")
	}
	s.goal["phase"] = "paused"
	s.append("goal/change", object{"operation": "pause"})
	return commandResult("success", "Goal paused")
}

func (s *session) getGoal(arguments) (any, *Fault) {
	if s.goal == nil {
		return nil, nil
	}
	return s.goal, nil
}

// disarmGoal leaves the goal active, and starts no more rounds of it.
func (s *session) disarmGoal() {
	if s.goal != nil {
		s.goal["activation"] = "disarmed"
	}
}

// SetGoal gives a session an active goal, which starts no turns here.
func (h *Host) SetGoal(session, objective string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.session(session)
	s.goal = object{"id": "goal-1", "objective": objective, "phase": "active", "activation": "armed"}
	s.append("goal/change", object{"operation": "create"})
}

// ReplyToNotices has the model play these steps in each turn that a notice starts.
func (h *Host) ReplyToNotices(steps ...dshtest.Step) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.noticeScript = " " + dshtest.Script(steps...)
}
