package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"dshbridge/dsh"
	"dshbridge/tools/remedy"
	"dshbridge/tools/store"
	"dshbridge/tools/supervise"
)

func closingLine(r followed, took time.Duration) string {
	usage := r.Turn.Usage
	line := fmt.Sprintf("%s in %s · %d tokens in, %d out · %.0f%% cached", r.Turn.Status, took.Round(100*time.Millisecond),
		usage.Input+usage.CacheRead+usage.CacheWrite, usage.Output, 100*usage.CacheHitRate())
	if r.CostUSD != nil {
		line += " · " + dollars(*r.CostUSD)
	}
	if r.Check != nil {
		line += " · check " + string(r.Check.Status)
	}
	switch {
	case r.Changes == nil:
	case r.ChangesErr == nil:
		line += " · " + count(len(r.Changes.Files), "file") + " changed"
	case isUntracked(r.ChangesErr):
		line += " · changes not tracked"
	default:
		line += " · changes unknown"
	}
	return line + " · " + r.Turn.Session
}

func isUntracked(err error) bool { return remedy.From(err).Code == remedy.CodeNotTracked }

// findings say why a prompt has not completed, and what else its reader must know.
func findings(r followed) (lines []string) {
	reason, output, _ := strings.Cut(r.Turn.Reason, "\n")
	if reason != "" && r.Turn.Status != dsh.Completed {
		lines = append(lines, oneLine(reason))
		lines = append(lines, quoted(output)...)
	}
	if r.Turn.Status == dsh.Running && r.WaitingFor.For != "" {
		lines = append(lines, "It waits for "+r.WaitingFor.String()+".")
	}
	if r.Check != nil {
		lines = append(lines, failingOutput(&r.Check.Verdict)...)
		if r.Check.Denied {
			lines = append(lines, grantCheckAdvice)
		}
	}
	hasFailedToRun := r.Turn.Status == supervise.SetupFailed || r.Turn.Status == supervise.CheckFailed
	if hasFailedToRun && r.Task != nil && len(r.Task.Tree.NotCopied) > 0 {
		lines = append(lines, "The copy lacks "+someOf(r.Task.Tree.NotCopied)+". --include brings ignored files.")
	}
	if r.Changes != nil && len(r.Changes.LeftOut) > 0 {
		lines = append(lines, "Left out of its changes: "+someOf(r.Changes.LeftOut))
	}
	if r.ChangesErr != nil && !isUntracked(r.ChangesErr) {
		lines = append(lines, "Its changes are unknown: "+oneLine(remedy.From(r.ChangesErr).Text(flagFor)))
	}
	for _, warning := range r.Warnings {
		lines = append(lines, "Warning: "+oneLine(warning))
	}
	return append(lines, stillRunning(r.Session.Background)...)
}

func failingOutput(verdict *store.Verdict) []string {
	if verdict == nil || strings.TrimSpace(verdict.Output) == "" {
		return nil
	}
	return append([]string{"The output ended:"}, quoted(verdict.Output)...)
}

// quoted marks each row of a command's output, so that none can pass for ours.
func quoted(output string) []string {
	if strings.TrimSpace(output) == "" {
		return nil
	}
	columns, _ := screenSize()
	return wrapRows("| "+strings.ReplaceAll(strings.TrimSpace(output), "\n", "\n| "), columns)
}

func stillRunning(background []dsh.Work) (lines []string) {
	for _, work := range background {
		lines = append(lines, "Still running in DSH: "+fitLine(work.Kind+" "+work.ID+" "+work.Label, 200))
	}
	return lines
}

// someOf lists the first of some names in one line.
func someOf(names []string) string {
	const most = 20
	if len(names) > most {
		names = append(slices.Clone(names[:most]), fmt.Sprintf("and %d more", len(names)-most))
	}
	return oneLine(strings.Join(names, ", "))
}

// decisions gives the calls that decide what a turn waits for.
func decisions(turn dsh.Turn, formShown bool) (lines []string) {
	call := func(tool, more string) string {
		return fmt.Sprintf(`call %s '{"session_id":%q,%s}'`, tool, turn.Session, more)
	}
	for i, approval := range turn.Pending.Approvals {
		where := "Read it with: dshbridge call dsh_list_pending_approvals."
		if formShown && i == 0 && turn.Status == dsh.AwaitingApproval && turn.Number > 0 { // a form shows the turn's first alone
			where = "It is shown above."
		}
		lines = append(lines, commands(fmt.Sprintf(`Approval pending for %s. %s To allow it (or with "rejected"):`, oneLine(approval.ToolName), where),
			call("dsh_respond_approval", fmt.Sprintf(`"approval_id":%q,"outcome":"allowed-once"`, approval.ID))))
	}
	for _, asked := range turn.Pending.Questions {
		for _, q := range asked.Questions {
			lines = append(lines, fmt.Sprintf("Question %q pending: %s %q", q.ID, oneLine(q.Question), q.Labels()))
		}
		lines = append(lines, commands("To answer:", call("dsh_answer_question", fmt.Sprintf(`"question_id":%q,"answers":[{"id":"…","selected":["…"]}]`, asked.ID))))
	}
	return lines
}

// nextStep says what is left to do, as commands that can be pasted.
func nextStep(r followed) string {
	id := r.id()
	status := r.Turn.Status
	switch {
	case status == supervise.Blocked && len(r.WaitingFor.Tasks) > 0:
		return commands("It starts once that has ended well. To correct that one, or to drop this one:", correction(shortID(r.WaitingFor.Tasks[0])), "discard "+id)
	case !status.Ended():
		return commands("For the result:", "wait "+id)
	case r.Task != nil && r.Task.IsClosed():
		return ""
	case status == supervise.SetupFailed:
		return commands("No token was spent. Mend setup, drop this task, and run it again:", "discard "+id)
	case r.Task == nil || !r.Task.Tree.Isolated:
		return nextStepInPlace(r)
	case !r.Task.Started:
		return commands("Nothing ran. To drop the task:", "discard "+id)
	}
	inCopy := "The work is in a private copy, " + r.Task.Tree.Workdir
	switch {
	case status != dsh.Completed, r.Check != nil && r.Check.Status != store.Passed:
		return commands(inCopy+". To review it, then say how to go on (or discard it, or apply it with --force):", "diff "+id, correction(id))
	case r.ChangesErr == nil && r.Changes != nil && len(r.Changes.Files) == 0:
		return commands("To go on in its private copy, or to drop that:", correction(id), "discard "+id)
	}
	return commands(inCopy+". To review it, then apply it (or discard it):", "diff "+id, "apply "+id)
}

func nextStepInPlace(r followed) string {
	switch {
	case r.Turn.Status != dsh.Completed:
		return commands("To read what it did, and to go on:", "log "+r.id(), correction(r.id()))
	case r.Changes != nil && len(r.Changes.Files) > 0:
		return commands("The changes are in "+r.Task.Tree.Workdir+". To review them, or to take them out:", "diff "+r.id(), "undo "+r.id())
	}
	return ""
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// dollars keeps the digits of an amount that is less than a cent.
func dollars(amount float64) string {
	if amount < 1 {
		return fmt.Sprintf("$%.4f", amount)
	}
	return fmt.Sprintf("$%.2f", amount)
}
