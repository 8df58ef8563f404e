package main

import (
	"errors"
	"fmt"
	"slices"

	"dshbridge/dsh"
	"dshbridge/tools/task"
)

type waitCmd struct {
	IDs      []string `arg:"" optional:"" name:"id" sep:"none" help:"The tasks' ids, or any unique start of each. By default this checkout's unfinished tasks, or outside one all."`
	PromptID string   `name:"prompt-id" placeholder:"NAME" help:"This prompt, rather than the running or the last one."`
	followFlags
}

func (c waitCmd) Validate() error {
	if c.PromptID != "" && len(c.IDs) != 1 {
		return errors.New("--prompt-id needs the id of one task")
	}
	return nil
}

func (c waitCmd) Run(a *app) error {
	f := c.newFollower(a)
	sessions, err := c.sessions(a)
	switch {
	case err != nil:
		return f.fail(err, "")
	case len(c.IDs) == 1:
		return f.waitForOne(sessions[0], c.PromptID)
	case len(sessions) == 0:
		fmt.Fprintln(stderr, commands("No task is unfinished here. To list them:", "tasks"))
		return nil
	}
	return f.waitForAll(sessions)
}

func (c waitCmd) sessions(a *app) (sessions []string, err error) {
	for _, id := range c.IDs {
		session, err := a.sessionID(id)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(sessions, session) {
			sessions = append(sessions, session)
		}
	}
	if len(c.IDs) > 0 {
		return sessions, nil
	}
	tasks, err := a.tasks.Records(task.Query{Folder: checkoutTop()})
	warnOfUnread(err)
	for _, r := range tasks {
		if r.OpenPrompt() != nil {
			sessions = append(sessions, r.Session)
		}
	}
	return sessions, nil
}

func (f *follower) waitForOne(session, promptID string) error {
	waiter, err := f.tasks.Await(f.ctx, session, promptID)
	if err != nil {
		return f.fail(err, session)
	}
	result, err := f.follow(f.ctx, waiter)
	if err != nil && f.ctx.Err() != nil {
		result, err = f.look(session, waiter.PromptID())
	}
	if err != nil {
		return f.fail(err, session)
	}
	return f.report(result, true)
}

// waitForAll reports each task as it ends. A decision that nobody here can make ends the wait, since the others may wait for it too.
func (f *follower) waitForAll(sessions []string) error {
	f.options.Many = true
	total := len(sessions)
	completed := 0
	for goesOn := true; goesOn && len(sessions) > 0; {
		stopped, err := f.nextToStop(sessions)
		if err != nil && f.ctx.Err() == nil {
			return f.fail(err, "")
		}
		goesOn = len(stopped) > 0
		for _, result := range stopped {
			sessions = slices.DeleteFunc(sessions, func(session string) bool { return session == result.Turn.Session })
			goesOn = goesOn && !result.Turn.Status.NeedsDecision()
			if f.reportAmongOthers(result) == nil {
				completed++
			}
		}
	}
	summary := fmt.Sprintf("%d of %s completed.", completed, count(total, "task"))
	if len(sessions) > 0 {
		summary += commands(fmt.Sprintf(" %d still going on. To list them:", len(sessions)), "tasks")
	} else if completed > 0 {
		summary += commands(" To review those with a copy, and to apply each that passes:", "diff ID", "land")
	}
	f.screen.say(summary)
	if completed < total {
		return errReported
	}
	return nil
}

// nextToStop returns the prompts that are no longer running, as soon as there is one or the time is up.
func (f *follower) nextToStop(sessions []string) (stopped []followed, err error) {
	waiters, err := f.tasks.AwaitAll(f.ctx, sessions, "")
	if err != nil {
		return nil, err
	}
	first, err := f.follow(f.ctx, waiters...)
	if err != nil || first.Turn.Status == dsh.Running {
		return nil, err
	}
	others := first.Others
	first.Others = nil
	stopped = append(stopped, first)
	for _, other := range others {
		if !other.Status.Ended() {
			continue
		}
		result, err := f.look(other.Session, other.PromptID)
		if err != nil {
			return nil, err
		}
		stopped = append(stopped, result)
	}
	return stopped, nil
}

func (f *follower) reportAmongOthers(result followed) error {
	f.screen.clear()
	if !f.json {
		heading := result.id()
		if result.Task != nil {
			heading = label(result.Task)
		}
		fmt.Fprintln(stdout, "==>", heading)
	}
	return f.report(result, false)
}
