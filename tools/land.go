package tools

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"dshbridge/dsh"
	"dshbridge/mcp"
	"dshbridge/tools/internal/clip"
	"dshbridge/tools/store"
	"dshbridge/tools/supervise"
	"dshbridge/tools/task"
)

type landArgs struct {
	SessionIDs []string `json:"session_ids" help:"In this order"`
	landingWaitArgs
}

func (a *landArgs) taskIDs() []*string { return each(a.SessionIDs) }

type landResult struct {
	OK      bool       `json:"ok"`
	Status  dsh.Status `json:"status,omitempty"` // while some have neither landed nor failed
	Error   string     `json:"error,omitempty"`
	Code    string     `json:"code,omitempty"`
	Next    string     `json:"next,omitempty"`
	Warning string     `json:"warning,omitempty"`
	Omitted int        `json:"omitted,omitempty"` // of those that landed unchanged, then of the last
	Tasks   []landRow  `json:"tasks"`
}

type landRow struct {
	SessionID string      `json:"sessionId"`
	State     store.State `json:"state"`
	Status    dsh.Status  `json:"status,omitempty"`
	Check     string      `json:"check,omitempty"`
	Mended    bool        `json:"mended,omitempty"`
	LeftOut   []string    `json:"leftOut,omitempty"`
	Error     string      `json:"error,omitempty"`
}

// noCheck marks work that landed untested.
const noCheck = "none"

func (b *bridge) land(ctx context.Context, caller mcp.Caller, args landArgs) (mcp.Result, error) {
	if n := len(args.SessionIDs); n == 0 || n > mostSessionIDs {
		return mcp.Result{}, invalid("session_ids has %d ids. Give 1 to %d, from dsh_delegate or dsh_tasks.", n, mostSessionIDs)
	}
	waiting, cancel := b.landingWait(ctx, caller, args.landingWaitArgs)
	defer cancel()
	all, err := b.Tasks.Land(ctx, waiting, args.SessionIDs, func(all []task.Landed) {
		caller.Progress(fmt.Sprintf("%d of %d tasks to go", count(all, isPending), len(all)))
	})
	if err != nil {
		return mcp.Result{}, err
	}
	return mcp.Object(landResultOf(all, b.MaxResult), false), nil
}

func isPending(l task.Landed) bool { return l.Pending }
func hasFailed(l task.Landed) bool { return l.Failure != nil }

func count(all []task.Landed, condition func(task.Landed) bool) (n int) {
	for _, landed := range all {
		if condition(landed) {
			n++
		}
	}
	return n
}

func landResultOf(all []task.Landed, limit int) landResult {
	var r landResult
	var next, warnings []string
	for _, landed := range all {
		r.Tasks = append(r.Tasks, landRowOf(landed))
		warnings = append(warnings, landed.Warnings...)
	}
	asking := slices.IndexFunc(all, task.Landed.NeedsDecision)
	pending := count(all, isPending)
	failed := count(all, hasFailed)
	switch {
	case asking >= 0:
		r.Status = all[asking].Status
		r.Error = "a task waits for a decision"
		next = append(next, "Call dsh_wait_turn with session_id "+supervise.ShortID(all[asking].Task.Session)+" and decide. Then repeat this call.")
	case pending > 0:
		r.Status = dsh.Running
		r.Error = fmt.Sprintf("%d of %d tasks have yet to land", pending, len(all))
		next = append(next, "Repeat this call. The landings go on meanwhile.")
	case failed > 0:
		r.Error = fmt.Sprintf("%d of %d tasks did not land", failed, len(all))
		r.Code = "not-landed"
		next = append(next, "An open task can be sent a correction with dsh_send_message and landed again, or discarded.")
	default:
		r.OK = true
	}
	if r.Status != "" {
		r.Code = string(r.Status)
	}
	if pending == 0 && failed < len(all) {
		next = append(next, "dsh_get_changes shows what a task applied, and dsh_undo_task takes it back.")
	}
	if pending == 0 && slices.ContainsFunc(all, func(l task.Landed) bool { return l.RunSetup }) {
		next = append(next, runSetupAdvice)
	}
	r.Next = strings.Join(next, " ")
	r.Warning = clip.Shorten(strings.Join(slices.Compact(warnings), " "), 400)
	r.keepWithin(limit)
	return r
}

func landRowOf(landed task.Landed) landRow {
	row := landRow{
		SessionID: landed.Task.Session, State: landed.Task.Closing.State, Status: landed.Status,
		Mended: landed.Mended, LeftOut: clip.List(landed.LeftOut, 200),
	}
	switch {
	case landed.Pending:
	case landed.Verdict != nil && landed.Task.Settings.Check != "":
		row.Check = string(landed.Verdict.Status)
	case landed.Task.Settings.Check == "" || landed.Failure == nil:
		row.Check = noCheck
	default:
		row.Check = string(store.NotRun)
	}
	if landed.Failure != nil {
		row.Error = clip.Shorten(landed.Failure.Message, 400)
	}
	if landed.Failure != nil && landed.Verdict != nil && landed.Verdict.Output != "" {
		row.Error += "\n" + clip.Tail(landed.Verdict.Output, 300)
	}
	return row
}

// keepWithin leaves out first the rows that need nobody.
func (r *landResult) keepWithin(limit int) {
	all := len(r.Tasks)
	if clip.Size(r) > limit {
		r.Tasks = slices.DeleteFunc(r.Tasks, func(row landRow) bool {
			return row.State == store.Applied && !row.Mended && row.Check == string(store.Passed)
		})
	}
	rows := r.Tasks
	r.Tasks = nil
	r.Tasks = orEmpty(clip.List(rows, limit-clip.Size(r)-forOmitted))
	r.Omitted = all - len(r.Tasks)
}
