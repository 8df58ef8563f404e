package board

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"dshbridge/dsh"
	"dshbridge/tools/remedy"
	"dshbridge/tools/store"
	"dshbridge/tools/supervise"
	"dshbridge/tools/task"
	"dshbridge/tools/worktree"
)

// done is the reply of an action that has nothing to tell.
type done struct{}

type decideRequest struct {
	about
	Approval string `json:"approval"`
	Allow    bool   `json:"allow"`
}

func (p *Page) decide(r *http.Request, request decideRequest) (done, error) {
	outcome := dsh.Rejected
	if request.Allow {
		outcome = dsh.Allowed
	}
	if request.Allow && !p.mayAllow(r) {
		return done{}, remedy.Invalid("under --approvals human, a tab that came by the token can only reject.")
	}
	return done{}, p.tasks.DSH.Decide(r.Context(), request.ID, request.Approval, outcome)
}

type answerRequest struct {
	about
	Questionnaire string       `json:"questionnaire"`
	Answers       []dsh.Answer `json:"answers"` // none, to dismiss it
}

func (p *Page) answer(r *http.Request, request answerRequest) (done, error) {
	return done{}, p.tasks.DSH.Answer(r.Context(), request.ID, request.Questionnaire, request.Answers)
}

type sendRequest struct {
	about
	Text     string `json:"text"`
	PromptID string `json:"promptId"`
	Steer    bool   `json:"steer"`
	Refresh  bool   `json:"refresh"`
}

func (p *Page) send(r *http.Request, request sendRequest) (done, error) {
	prompt := task.Prompt{Session: request.ID, Text: request.Text, ID: request.PromptID, Steer: request.Steer, Refresh: request.Refresh}
	waiter, err := p.tasks.Send(r.Context(), prompt)
	if err != nil {
		return done{}, err
	}
	waiter.Close()
	return done{}, nil
}

type stopReply struct {
	Dropped    []string   `json:"dropped,omitempty"`    // the texts of prompts that had not been sent
	Background []dsh.Work `json:"background,omitempty"` // that goes on
}

func (p *Page) stop(r *http.Request, request about) (stopReply, error) {
	cancelled, err := p.tasks.Cancel(r.Context(), request.ID, "", true)
	return stopReply{cancelled.Dropped, cancelled.Background}, err
}

type closeRequest struct {
	about
	store.CloseRequest
}

type closeReply struct {
	store.Closed
	Pending bool `json:"pending,omitempty"` // the landing goes on, and the task's row tells how it ends
}

func (p *Page) closeTask(r *http.Request, request closeRequest) (closeReply, error) {
	if request.Action.Takes() && request.Expect == "" {
		return closeReply{}, remedy.Invalid("the request does not say which changes were shown. Nothing was taken.")
	}
	request.Branch = strings.TrimSpace(request.Branch)
	p.tasks.AcknowledgeLanding(r.Context(), request.ID)
	closed, err := p.tasks.Close(r.Context(), noWait(), request.ID, request.CloseRequest)
	return closeReply{closed.Closed, closed.Pending}, err
}

// noWait has ended. The page follows a landing in the list, and keeps its buttons free to stop it.
func noWait() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

type landRequest struct {
	Tasks []struct {
		about
		Expect string `json:"expect"` // the id of its changes, if the page has shown them since its last prompt
	} `json:"tasks"`
}

// land begins the landing of all the tasks, or of none if one is no longer as it was shown.
func (p *Page) land(r *http.Request, request landRequest) (done, error) {
	ctx := r.Context()
	var ids []string
	for _, ticked := range request.Tasks {
		ids = append(ids, ticked.ID)
		if ticked.Expect == "" {
			continue
		}
		changes, err := p.tasks.Changes(ctx, ticked.ID, "")
		if err != nil {
			return done{}, err
		}
		if changes.ID != ticked.Expect {
			refusal := remedy.New(remedy.CodeNotExpected, remedy.ReviewAgain, "the changes of task %s are no longer those that were shown. Nothing was landed.", supervise.ShortID(ticked.ID))
			refusal.Other = ticked.ID
			return done{}, refusal
		}
	}
	for _, id := range ids {
		p.tasks.AcknowledgeLanding(ctx, id)
	}
	_, err := p.tasks.Land(ctx, noWait(), ids, func([]task.Landed) {})
	return done{}, err
}

type undoRequest struct {
	about
	Plan worktree.UndoPlan `json:"plan"` // as it was shown
}

type undoReply struct {
	Files   int    `json:"files"`
	Earlier int    `json:"earlier,omitempty"`
	Branch  string `json:"branch,omitempty"`
	Warning string `json:"warning,omitempty"`
}

func (p *Page) undo(r *http.Request, request undoRequest) (undoReply, error) {
	plan, err := p.tasks.PlanUndo(r.Context(), request.ID)
	if err != nil {
		return undoReply{}, err
	}
	if plan.Redoes != request.Plan.Redoes || !slices.Equal(plan.Paths, request.Plan.Paths) {
		return undoReply{}, remedy.Invalid("the task has changed since those files were named. Nothing was changed.")
	}
	undone, err := p.tasks.Undo(r.Context(), request.ID)
	p.looks.forgetUnless(request.ID, "")
	return undoReply{len(undone.Files), undone.Earlier, undone.Branch, undone.Warning}, err
}
