package board

import (
	"context"
	"net/http"
	"time"

	"dshbridge/dsh"
	"dshbridge/mcp"
	"dshbridge/tools/store"
	"dshbridge/tools/supervise"
	"dshbridge/tools/task"
	"dshbridge/tools/turn"
	"dshbridge/tools/worktree"
)

const (
	// askWithin bounds a question to DSH that the rest of a reply can do without.
	askWithin = 5 * time.Second
	// largestPatch is the most bytes of one file's diff that a page is sent.
	largestPatch = 8 << 20
)

// about begins every request about one task.
type about struct {
	ID string `json:"id"`
}

type turnRequest struct {
	about
	Corrections []string `json:"corrections"` // the prompt ids of those that the agent may not have read yet
}

// turnReply is how a task's latest prompt stands.
type turnReply struct {
	Status     dsh.Status `json:"status"`
	Reason     string     `json:"reason,omitempty"`
	Step       int        `json:"step"`
	Activity   string     `json:"activity,omitempty"` // its latest tool call
	FinalText  string     `json:"finalText,omitempty"`
	Warnings   []string   `json:"warnings,omitempty"`
	Background []dsh.Work `json:"background,omitempty"`

	CheckCommand string         `json:"checkCommand,omitempty"`
	Verdict      *store.Verdict `json:"verdict,omitempty"`
	Rounds       int            `json:"rounds,omitempty"`

	Approvals    []dsh.Approval      `json:"approvals,omitempty"`
	Questions    []dsh.Questionnaire `json:"questions,omitempty"`
	PendingError string              `json:"pendingError,omitempty"` // why those two are unknown

	// These two part the request's corrections whose fate is known.
	Read    []string `json:"read,omitempty"`
	Dropped []string `json:"dropped,omitempty"`
}

func (p *Page) turn(r *http.Request, request turnRequest) (reply turnReply, err error) {
	ctx := r.Context()
	record, err := p.tasks.Find(request.ID)
	if err != nil {
		return reply, err
	}
	wait := turn.NewWait(turn.Options{DSH: p.tasks.DSH, Caller: mcp.NoCaller{}, Log: p.tasks.Log, Start: time.Now(), Approvals: turn.ByCaller})
	asking, cancel := wait.RequestContext(ctx)
	defer cancel()
	waiter, err := p.tasks.Await(asking, record.Session, "")
	if err != nil {
		return reply, err
	}
	report, outcome, err := task.WaitFor(ctx, wait, false, waiter)
	if err != nil {
		return reply, err
	}
	now := report.Turn
	reply = turnReply{
		Status: now.Status, Reason: now.Reason, Step: now.Step,
		Warnings: outcome.Warnings, Background: report.Session.Background, CheckCommand: record.Settings.Check,
	}
	if now.Status.Ended() {
		reply.FinalText = now.FinalText
	} else if len(now.Calls) > 0 {
		reply.Activity = turn.CallLine(now.Calls[len(now.Calls)-1])
	}
	if outcome.Check != nil {
		reply.Verdict = &outcome.Check.Verdict
		reply.Rounds = outcome.Check.Rounds
	}
	if !record.IsClosed() {
		p.addPending(ctx, &reply, record.Session)
	}
	p.addFates(ctx, &reply, record, request.Corrections)
	return reply, nil
}

// addPending also finds what a subagent asks after the turn has ended.
func (p *Page) addPending(ctx context.Context, reply *turnReply, session string) {
	ctx, cancel := context.WithTimeout(ctx, askWithin)
	defer cancel()
	pending, err := p.tasks.DSH.Pending(ctx, session)
	if err != nil && !dsh.IsUnknownSession(err) { // DSH may have lost the blank session of a queued task
		reply.PendingError = err.Error()
	}
	reply.Approvals = pending.Approvals
	reply.Questions = pending.Questions
}

// addFates says which corrections the agent has had, and which it never will, whoever stopped it.
func (p *Page) addFates(ctx context.Context, reply *turnReply, r *store.Record, corrections []string) {
	ctx, cancel := context.WithTimeout(ctx, askWithin)
	defer cancel()
	for _, id := range corrections {
		prompt := r.Prompt(id)
		if prompt != nil && prompt.ID() == id && !prompt.WasSent() {
			if prompt.Ending != nil {
				reply.Dropped = append(reply.Dropped, id)
			}
			continue
		}
		logged, err := p.turnOf(ctx, r.Session, id)
		switch {
		case err != nil, !logged.Status.Ended(): // the page asks again
		case logged.Number == 0 || logged.Step == 0:
			reply.Dropped = append(reply.Dropped, id)
		default:
			reply.Read = append(reply.Read, id)
		}
	}
}

func (p *Page) turnOf(ctx context.Context, session, promptID string) (dsh.Turn, error) {
	waiter, err := p.tasks.DSH.Await(ctx, session, promptID)
	if err != nil {
		return dsh.Turn{}, err
	}
	defer waiter.Close()
	return supervise.Look(ctx, waiter)
}

func (p *Page) transcript(r *http.Request, request about) (string, error) {
	record, err := p.tasks.Find(request.ID)
	if err != nil {
		return "", err
	}
	return p.tasks.DSH.Transcript(r.Context(), record.Session, 0, true)
}

type changesRequest struct {
	about
	Known string `json:"known"` // the id of the changes that the page has
}

type changesReply struct {
	ID      string              `json:"id"`
	Files   []worktree.FileDiff `json:"files"` // null if the page has them
	LeftOut []string            `json:"leftOut,omitempty"`
}

func (p *Page) changes(r *http.Request, request changesRequest) (reply changesReply, err error) {
	changes, err := p.tasks.Changes(r.Context(), request.ID, "")
	if err != nil {
		return reply, err
	}
	p.looks.forgetUnless(request.ID, changes.ID)
	reply = changesReply{ID: changes.ID, LeftOut: changes.LeftOut}
	if request.Known != "" && request.Known == changes.ID {
		return reply, nil
	}
	var files []worktree.FileDiff
	if len(changes.Files) > 0 {
		reply.ID, files, err = p.tasks.DiffByFile(r.Context(), request.ID)
	}
	reply.Files = append([]worktree.FileDiff{}, files...)
	for i, file := range reply.Files {
		if len(file.Patch) > largestPatch {
			reply.Files[i].Patch = ""
		}
	}
	return reply, err
}

func (p *Page) planUndo(r *http.Request, request about) (worktree.UndoPlan, error) {
	return p.tasks.PlanUndo(r.Context(), request.ID)
}
