package dsh

import (
	"context"
	"errors"
	"regexp"
	"slices"
)

// jobs lists the session's background jobs. From 0.2 DSH runs every command as a job, so the log
// must tell which of them a call still waits for.
func (w *watch) jobs(ctx context.Context) (work []Work, err error) {
	jobs, err := w.conn.Jobs(ctx, w.session)
	if len(jobs) == 0 || err != nil {
		return nil, err
	}
	err = w.readFresh(ctx, func(t *tail) bool {
		work = nil
		for _, job := range jobs {
			if t.inBackground(job.ID) {
				work = append(work, job.work())
			}
		}
		return t.openTurnKnown()
	})
	return work, err
}

func (j Job) work() Work {
	work := Work{Kind: WorkJob, ID: j.ID, Label: j.Label, isJob: true}
	if j.Kind == "subagent" || j.Kind == "workflow" {
		work.Kind = WorkSubagent
	}
	return work
}

// inBackground is false for a job that has ended, or whose call has yet to return.
func (t *tail) inBackground(job string) bool {
	var answered []string
	turnOver := false
	for _, e := range slices.Backward(t.entries) {
		switch f := e.fact.(type) {
		case returned:
			answered = append(answered, f.callID)
		case turnEnded:
			turnOver = true
		case jobEnded:
			if f.JobID == job {
				return false
			}
		case jobStarted:
			if f.JobID == job {
				call := f.ToolCall
				return turnOver || call.CallID == "" || slices.Contains(answered, call.CallID) || slices.Contains(answered, call.RootCallID)
			}
		}
	}
	return true
}

// StopJobs kills the commands that the agent left running, and returns those that go on. If their
// end wakes the agent, it cancels that turn, which a Timeline shows as ByJob. It touches no other turn.
func (c *Client) StopJobs(ctx context.Context, session string) ([]Work, error) {
	conn, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	s := newBackgroundStop(conn, session)
	defer s.release()
	return s.untilQuiet(ctx, s.jobsRound)
}

// jobsRound is busy if a job or the turn that it woke was still to stop.
func (s *backgroundStop) jobsRound(ctx context.Context) (left []Work, busy bool, err error) {
	jobs, err := s.jobs(ctx)
	if err != nil {
		return nil, false, err
	}
	left = slices.DeleteFunc(jobs, Work.Continues)
	if busy, err = s.stopEach(ctx, left, nil); err != nil || len(s.refusals) == 0 {
		return left, busy, err
	}
	var woken bool
	if err := s.readFresh(ctx, func(t *tail) bool {
		woken = t.open() != nil && t.open().ByJob && t.open().opener == nil
		return t.openTurnKnown()
	}); err != nil || !woken {
		return left, busy, err
	}
	return left, true, s.cancelTurn(ctx)
}

// killJob reports whether DSH will tell the agent, as it does unless the companion kills the job.
func (w *watch) killJob(ctx context.Context, job string) (noticed bool, err error) {
	companion := w.conn.client.options.Companion
	if companion.KillJob(ctx, w.session, job) == nil {
		return false, nil
	}
	if err := w.conn.KillJob(ctx, w.session, job); !IsUnsupported(err) {
		return true, err
	}
	if err := companion.Ensure(ctx); err != nil {
		return false, err
	}
	return false, companion.KillJob(ctx, w.session, job)
}

// detaches finds a command that may outlive its call: an & that is no part of && or of a redirection.
var detaches = regexp.MustCompile(`(?i)(^|[^&<>|])&($|[^&>])|\b(nohup|setsid|coproc|Start-Job|Start-Process)\b`)

// MinimalPreset has one persistent shell, in place of a new one for each command.
const MinimalPreset = "minimal"

func (c *connection) notePreset(session, preset string) {
	if preset == MinimalPreset {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.minimal[session] = true
	}
}

// detachedCommand is the last such command of a persistent shell. In a preset of the user's own, that
// shell shows by its calls: it has the usual one's name, and asks for no description.
func (t *tail) detachedCommand(persistent bool) (command string, known bool) {
	for _, e := range slices.Backward(t.entries) {
		switch f := e.fact.(type) {
		case seeded:
			return "", true // no shell outlives DSH
		case ToolCall:
			if f.Name != "bash" && f.Name != "pwsh" {
				continue
			}
			args, _ := decode[struct{ Command, Description string }](f.Arguments)
			if args.Description != "" && !persistent {
				return "", true
			}
			if detaches.MatchString(args.Command) {
				return args.Command, true
			}
		}
	}
	return "", false
}

// shells lists a persistent shell that may have left something running.
func (w *watch) shells(ctx context.Context) ([]Work, error) {
	if err := w.learnSessions(ctx); err != nil {
		return nil, err
	}
	var command string
	if err := w.read(ctx, func(t *tail) (known bool) {
		command, known = t.detachedCommand(w.conn.minimal[w.session])
		return known
	}); err != nil || command == "" {
		return nil, err
	}
	return []Work{{Kind: WorkShell, ID: "shell", Label: command}}, nil
}

// closeShell ends such a shell, or else returns it.
func (w *watch) closeShell(ctx context.Context) ([]Work, error) {
	shells, err := w.shells(ctx)
	if len(shells) == 0 {
		return nil, err
	}
	companion := w.conn.client.options.Companion
	err = companion.Ensure(ctx)
	if err == nil {
		err = companion.CloseShells(ctx, w.session)
	}
	if err == nil || errors.Is(ctx.Err(), context.Canceled) {
		return nil, err
	}
	shells[0].Error = err.Error()
	return shells, nil
}
