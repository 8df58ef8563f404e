package board

import (
	"cmp"
	"context"
	"net/http"
	"sync"

	"dshbridge/dsh"
	"dshbridge/tools/store"
	"dshbridge/tools/supervise"
	"dshbridge/tools/task"
)

type taskList struct {
	Tasks   []row  `json:"tasks"`
	Warning string `json:"warning,omitempty"`
}

// A row is all that the page shows of a task without asking DSH, so it outlasts a reload.
type row struct {
	ID       string `json:"id"`
	ShortID  string `json:"shortId"`
	Title    string `json:"title"`
	Project  string `json:"project"` // the top of its checkout
	Folder   string `json:"folder"`
	Isolated bool   `json:"isolated"`

	State     store.State       `json:"state"`
	Status    dsh.Status        `json:"status"`
	NeedsYou  bool              `json:"needsYou"`
	WaitsFor  *waiting          `json:"waitsFor,omitempty"`
	Check     store.CheckStatus `json:"check,omitempty"`
	Files     int               `json:"files"`
	CostUSD   *float64          `json:"costUsd,omitempty"`
	UpdatedAt int64             `json:"updatedAt"`
	Prompts   int               `json:"prompts"`
	Warning   string            `json:"warning,omitempty"`

	Undone  bool     `json:"undone,omitempty"` // it has no copy, and an undo has taken its changes out
	Landing *landing `json:"landing,omitempty"`
	Taken   *taken   `json:"taken,omitempty"`
}

type waiting struct {
	What    supervise.Obstacle `json:"what"` // in words
	Tasks   []string           `json:"tasks,omitempty"`
	IsCheck bool               `json:"isCheck,omitempty"`
}

// A landing is under way, or has failed.
type landing struct {
	At      int64        `json:"at"`
	Action  store.Action `json:"action"`
	Mended  bool         `json:"mended,omitempty"` // the work has gone back to its agent
	Failure *failure     `json:"failure,omitempty"`
}

// taken is what a close did with a task's work.
type taken struct {
	Branch   string   `json:"branch,omitempty"`
	Paths    []string `json:"paths,omitempty"`
	LeftOut  []string `json:"leftOut,omitempty"`
	Mended   bool     `json:"mended,omitempty"`
	RunSetup bool     `json:"runSetup,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

func (p *Page) list(r *http.Request) (any, error) {
	list := p.tasks.List(r.Context(), task.Query{Closed: true, Inspect: p.looks.inspect})
	p.looks.keepOnly(list.Rows)
	p.lastSeen.fillIn(list)
	reply := taskList{Tasks: make([]row, len(list.Rows))}
	for i, listed := range list.Rows {
		reply.Tasks[i] = p.rowOf(listed)
	}
	if list.RecordErr != nil {
		reply.Warning = "Some tasks are left out: " + list.RecordErr.Error()
	}
	return reply, r.Context().Err()
}

// countNeeded is all that a hidden tab asks for, and looks at no file.
func (p *Page) countNeeded(r *http.Request) (any, error) {
	noLook := func(context.Context, *store.Record) *supervise.Files { return nil }
	var count int
	for _, listed := range p.tasks.List(r.Context(), task.Query{Inspect: noLook}).Rows {
		if needsSomebody(listed) {
			count++
		}
	}
	return count, nil
}

func needsSomebody(listed supervise.Row) bool {
	return !listed.State.IsClosed() && (listed.Urgency() > 0 || hasFailedToLand(listed.Record))
}

func hasFailedToLand(r *store.Record) bool {
	return r.Landing != nil && r.Landing.Failure != nil && !r.Landing.Cancelled && !r.IsClosed()
}

func (p *Page) rowOf(listed supervise.Row) row {
	r := listed.Record
	shown := row{
		ID: listed.Session, ShortID: supervise.ShortID(listed.Session), Title: listed.Title,
		Project: cmp.Or(p.tasks.Host(r).Tree.Root, listed.Source), Folder: listed.Source, Isolated: listed.Isolated,
		State: listed.State, Status: listed.Status, NeedsYou: needsSomebody(listed), Check: listed.Check,
		Files: listed.Files, CostUSD: listed.CostUSD, UpdatedAt: listed.UpdatedAt, Prompts: len(r.Prompts), Warning: listed.Warning,
		Undone:  r.Started && !r.Tree.Isolated && !r.Tree.IsInCheckout(),
		Landing: landingOf(r), Taken: takenOf(r),
	}
	if listed.WaitingFor.For != "" {
		shown.WaitsFor = &waiting{listed.WaitingFor.For, listed.WaitingFor.Tasks, listed.WaitingFor.For == supervise.ForCheck}
	}
	return shown
}

func landingOf(r *store.Record) *landing {
	if !r.IsLanding() && !hasFailedToLand(r) {
		return nil
	}
	shown := &landing{At: r.Landing.At.UnixMilli(), Action: r.Landing.Request.Action, Mended: r.Landing.Mended}
	if r.Landing.Failure != nil {
		shown.Failure = failureOf(r.Landing.Failure)
		if r.Landing.Closed.Verdict != nil {
			shown.Failure.Output = r.Landing.Closed.Verdict.Output
		}
	}
	return shown
}

func takenOf(r *store.Record) *taken {
	if r.Closing.State != store.Applied && r.Closing.State != store.Branched {
		return nil
	}
	shown := &taken{Branch: r.Closing.Branch, Paths: r.Closing.Paths, LeftOut: r.Closing.LeftOut}
	if r.Landing != nil {
		shown.Mended = r.Landing.Mended
		shown.RunSetup = r.Landing.Closed.RunSetup
		shown.Warnings = r.Landing.Closed.Warnings
	}
	return shown
}

// lastSeen has the rows from when DSH last answered. No record knows of a turn that began in DSH's own page.
type lastSeen struct {
	mu   sync.Mutex
	rows map[string]supervise.Row
}

// fillIn notes a list that DSH helped with. In any other, a task that has not moved on gets its last status and cost.
func (s *lastSeen) fillIn(list task.List) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if list.DSHErr == nil {
		s.rows = map[string]supervise.Row{}
		for _, listed := range list.Rows {
			s.rows[listed.Session] = listed
		}
		return
	}
	for i := range list.Rows {
		now := &list.Rows[i]
		last, known := s.rows[now.Session]
		if known && last.Record.UpdatedAt().Equal(now.Record.UpdatedAt()) && last.Record.IsLanding() == now.Record.IsLanding() {
			now.Status = last.Status
			now.WaitingFor = last.WaitingFor
			now.CostUSD = last.CostUSD
			now.UpdatedAt = last.UpdatedAt
		}
	}
}
