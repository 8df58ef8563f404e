package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"dshbridge/dsh"
	"dshbridge/internal/pause"
	"dshbridge/tools/remedy"
	"dshbridge/tools/store"
	"dshbridge/tools/supervise"
	"dshbridge/tools/task"
)

// decisionShowsWithin gives the supervisor time to see that a task's decision has been made.
const decisionShowsWithin = 100 * time.Millisecond

type landCmd struct {
	IDs []string `arg:"" optional:"" name:"id" sep:"none" help:"The tasks' ids, or any unique start of each. By default this checkout's open tasks with a copy, oldest first."`
	waitFlags
}

func (c landCmd) Run(a *app) (err error) {
	ids := c.IDs
	if len(ids) == 0 {
		if ids, err = nameOpenTasks(a); len(ids) == 0 {
			return err
		}
	}
	f := followFlags{waitFlags: c.waitFlags}.newFollower(a)
	all, undecided, err := f.land(ids)
	f.screen.clear()
	if all == nil || err != nil && a.ctx.Err() == nil {
		return explain(err, "")
	}
	for _, landed := range all {
		fmt.Fprintln(stdout, landedLines(landed))
		warn(landed.Warnings...)
	}
	for _, line := range decisions(undecided, f.screen.unanswered.Load()) {
		fmt.Fprintln(stderr, line)
	}
	fmt.Fprintln(stdout, landingSummary(all))
	if slices.ContainsFunc(all, func(l task.Landed) bool { return !hasLanded(l) }) {
		return errReported
	}
	return nil
}

// nameOpenTasks prints and returns the tasks that land takes by default.
// One that was undone or kept is not open, and one of a checkout within this one is not this one's.
func nameOpenTasks(a *app) (ids []string, err error) {
	top := checkoutTop()
	if top == "" {
		return nil, errors.New("this is no git checkout. Run land in the project's folder, or give the tasks' ids")
	}
	tasks, err := a.tasks.Records(task.Query{Folder: top})
	warnOfUnread(err)
	var labels []string
	for _, r := range tasks {
		if r.Tree.Isolated && r.Closing.State == store.Open && isSameFolder(r.Tree.Root, top) {
			ids = append(ids, r.Session)
			labels = append(labels, label(r))
		}
	}
	if len(ids) == 0 {
		fmt.Fprintln(stdout, "No open task with a copy here, so nothing to land.")
	} else {
		fmt.Fprintf(stderr, "Landing %s:\n  %s\n", count(len(ids), "task"), strings.Join(labels, "\n  "))
	}
	return ids, nil
}

func isSameFolder(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// land waits for the landings, and puts their decisions to the person. It returns the turn whose decision was not made.
func (f *follower) land(ids []string) (all []task.Landed, undecided dsh.Turn, err error) {
	waiting, cancel := context.WithDeadline(f.ctx, f.options.Start.Add(f.options.Timeout))
	defer cancel()
	for {
		all, err = f.tasks.Land(f.ctx, waiting, ids, f.showLandings)
		asking := slices.IndexFunc(all, task.Landed.NeedsDecision)
		if err != nil || asking < 0 {
			return all, undecided, err
		}
		turn, err := f.decide(all[asking].Task)
		if err != nil || turn.Status.NeedsDecision() {
			return all, turn, err
		}
		if pause.For(waiting, decisionShowsWithin) != nil {
			return all, undecided, nil
		}
	}
}

// decide asks for what a task waits for, and returns as soon as the task goes on.
func (f *follower) decide(r *store.Record) (dsh.Turn, error) {
	now, err := f.look(r.Session, "")
	if err != nil || !now.Turn.Status.NeedsDecision() {
		return now.Turn, err
	}
	waiter, err := f.tasks.Await(f.ctx, r.Session, "")
	if err != nil {
		return dsh.Turn{}, err
	}
	f.screen.say("\n" + label(r))
	ctx, goesOn := context.WithCancel(f.ctx)
	defer goesOn()
	options := f.options
	options.Show = func(dsh.Turn, string) { goesOn() }
	result, err := waitFor(ctx, options, waiter)
	if ctx.Err() != nil {
		return dsh.Turn{}, f.ctx.Err()
	}
	return result.Turn, err
}

// showLandings gives a log a line for each task's new stage. A terminal has one line for all.
func (f *follower) showLandings(all []task.Landed) {
	var stages []string
	for _, landed := range all {
		line := shortID(landed.Task.Session) + ": " + stageOf(landed)
		switch {
		case !f.screen.overwrites:
			f.screen.show(landed.Task.Session, line, line)
		case landed.Status == supervise.Landing:
			stages = slices.Insert(stages, 0, line)
		case landed.Pending:
			stages = append(stages, line)
		}
	}
	if len(stages) > 0 {
		f.screen.Progress(fmt.Sprintf("%d of %d to go · %s", len(stages), len(all), strings.Join(stages, " · ")))
	}
}

func hasLanded(l task.Landed) bool { return !l.Pending && l.Failure == nil }

func stageOf(l task.Landed) string {
	switch {
	case hasLanded(l):
		return "landed"
	case !l.Pending:
		return "not landed"
	case l.Status == supervise.Landing && len(l.WaitingFor.Tasks) == 0:
		return "landing"
	case l.WaitingFor.For != "":
		return "waiting for " + l.WaitingFor.String()
	case l.Mended && l.Status == dsh.Running:
		return "back with its agent"
	}
	return string(l.Status)
}

// landedLines say what became of one task.
func landedLines(l task.Landed) string {
	facts := []string{stageOf(l)}
	if l.Applied {
		facts = append(facts, count(len(l.Files), "file"))
	}
	switch {
	case !hasLanded(l), l.Applied && len(l.Files) == 0:
	case l.Task.Settings.Check == "" || l.Verdict == nil:
		facts = append(facts, "NO CHECK")
	default:
		facts = append(facts, "check "+string(l.Verdict.Status))
	}
	if l.Mended {
		facts = append(facts, "CHANGED AGAIN by its agent")
	} else if hasLanded(l) {
		facts = append(facts, "as its agent left it")
	}
	lines := []string{strings.Join(facts, " · ")}
	if len(l.LeftOut) > 0 {
		lines = append(lines, "Left out: "+someOf(l.LeftOut))
	}
	if l.Failure != nil {
		reason, output, _ := strings.Cut(l.Failure.Text(flagFor), "\n")
		verdict := l.Verdict
		if l.Failure.Code == string(supervise.CheckFailed) { // in its own copy, so no landing was tried
			verdict = l.Task.Verdict
		}
		lines = slices.Concat(lines, []string{oneLine(reason)}, quoted(output), failingOutput(verdict))
		lines = append(lines, strings.Split(adviceAfterLanding(l), "\n")...)
	}
	return strings.TrimSpace(label(l.Task) + "\n  " + strings.Join(lines, "\n  "))
}

func adviceAfterLanding(l task.Landed) string {
	id := shortID(l.Task.Session)
	way := l.Failure.Remedy
	switch {
	case way == remedy.RefreshToMend, way == remedy.Refresh: // which the landing has tried
		return commands("Tell the agent how to fit its work to your files, then land it again:", "run --session "+id+` --refresh "…"`)
	case l.Failure.Code == string(supervise.CheckFailed):
		return commands("Tell the agent what to try next and land it again, or drop it:", correction(id), "discard "+id)
	case way == remedy.MendOrForce:
		return commands("Tell the agent what to mend, or take the work as it is:", correction(id), "apply --force "+id)
	case way != "" || !l.Task.Tree.Isolated:
		return adviceFor(l.Failure, id)
	}
	return commands("To see how it ended and how to go on, or to drop it:", "wait "+id, "discard "+id)
}

func landingSummary(all []task.Landed) string {
	var landed, undoable, pending []string
	for _, l := range all {
		id := shortID(l.Task.Session)
		switch {
		case l.Pending:
			pending = append(pending, id)
		case hasLanded(l):
			landed = append(landed, id)
			if !l.Task.IsExpired() {
				undoable = append(undoable, id)
			}
		}
	}
	lines := []string{fmt.Sprintf("%d of %s landed.", len(landed), count(len(all), "task"))}
	if len(undoable) > 0 {
		id := oneOrAny(undoable)
		lines = append(lines, commands("To see what a task applied, and to take it out again:", "diff "+id, "undo "+id))
	}
	if slices.ContainsFunc(all, func(l task.Landed) bool { return l.RunSetup }) {
		lines = append(lines, runSetupAdvice)
	}
	if len(pending) > 0 {
		lines = append(lines, commands(fmt.Sprintf("%d will still land, also without this terminal. Repeat this command to follow that. To stop one:", len(pending)), "cancel "+oneOrAny(pending)))
	}
	return strings.Join(lines, "\n")
}

func oneOrAny(ids []string) string {
	if len(ids) == 1 {
		return ids[0]
	}
	return "ID"
}
