package dsh

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// frameLag is how long an ask may take to follow the event that announces it, or the reverse.
const frameLag = 2 * time.Second

// Approval is a tool call that waits to be allowed.
type Approval struct {
	Session  string `json:"sessionId"`
	ID       string `json:"approvalId"`
	ToolName string `json:"toolName"`
	CallID   string `json:"callId"`
	Reason   string `json:"reason"`
	RPCID    string `json:"rpcId"`
	// Arguments are the tool call's own, so that the command is seen before it is allowed.
	Arguments json.RawMessage `json:"arguments"`

	ask Ask
}

// Questionnaire is questions that wait to be answered together.
type Questionnaire struct {
	Session   string     `json:"sessionId"`
	ID        string     `json:"questionId"`
	Questions []Question `json:"questions"`
}

// Pending is the decisions that DSH waits for, oldest first.
type Pending struct {
	Approvals []Approval
	Questions []Questionnaire
}

func (p Pending) empty() bool { return len(p.Approvals)+len(p.Questions) == 0 }

// Has reports whether an approval or a questionnaire is among them.
func (p Pending) Has(id string) bool {
	return slices.ContainsFunc(p.Approvals, func(a Approval) bool { return a.ID == id }) ||
		slices.ContainsFunc(p.Questions, func(q Questionnaire) bool { return q.ID == id })
}

// Status is that of a running turn which waits for these.
func (p Pending) Status() Status {
	switch {
	case len(p.Approvals) > 0:
		return AwaitingApproval
	case len(p.Questions) > 0:
		return AwaitingAnswer
	}
	return Running
}

// blocks reports whether one of them is the session's own, which proves that its turn is alive.
func (p Pending) blocks(session string) bool {
	return slices.ContainsFunc(p.Approvals, func(a Approval) bool { return a.Session == session }) ||
		slices.ContainsFunc(p.Questions, func(q Questionnaire) bool { return q.Session == session })
}

func (p Pending) without(session string) Pending {
	return Pending{
		slices.DeleteFunc(p.Approvals, func(a Approval) bool { return a.Session == session }),
		slices.DeleteFunc(p.Questions, func(q Questionnaire) bool { return q.Session == session }),
	}
}

// Pending lists the decisions of a session and its subagents, or of all sessions.
func (c *Client) Pending(ctx context.Context, session string) (Pending, error) {
	return repeatable(ctx, c, func(conn *connection) (Pending, error) {
		if session == "" {
			// The pong follows whatever DSH has already asked, and proves that it is there.
			if err := conn.Ping(ctx); err != nil {
				return Pending{}, err
			}
			return conn.resolve(ctx, conn.asksOf(""), true)
		}
		w := conn.watch(session)
		defer w.release()
		if err := w.catchUp(ctx); err != nil {
			return Pending{}, err
		}
		if err := w.expectAsks(ctx); err != nil {
			return Pending{}, err
		}
		return w.pending(ctx)
	})
}

// expectAsks waits a moment for the asks of approvals that the log shows as undecided.
func (w *watch) expectAsks(ctx context.Context) error {
	var missing bool
	visit := func(t *tail) (found, enough bool) {
		approvals, _ := w.conn.approvalsLocked(t)
		missing = len(approvals) < len(t.undecided())
		return !missing, t.openTurnKnown()
	}
	if _, err := w.expect(ctx, frameLag, visit); err != nil || !missing {
		return err
	}
	_, err := w.checkIdle(ctx, "", func(t *tail) bool { return t.open() != nil })
	return err
}

func (t *tail) openTurnKnown() bool {
	return t.last() != nil && (t.open() == nil || t.open().seenStart)
}

// pending is the decisions of the watched session and its subagents.
func (w *watch) pending(ctx context.Context) (Pending, error) {
	c := w.conn
	c.mu.Lock()
	otherSessions := slices.ContainsFunc(c.asks, func(ask Ask) bool { return ask.Session != w.session })
	c.mu.Unlock()
	if otherSessions {
		if err := w.learnSessions(ctx); err != nil {
			return Pending{}, err
		}
	}
	return c.resolve(ctx, c.asksOf(w.session), false)
}

func (c *connection) asksOf(ancestor string) []Ask {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.asks), func(ask Ask) bool {
		return ancestor != "" && ask.Session != ancestor && c.depthLocked(ask.Session, ancestor) == 0
	})
}

// resolve joins asks to their sessions' logs. An approval whose events have not come yet is left
// out, unless fresh has them fetched.
func (c *connection) resolve(ctx context.Context, asks []Ask, fresh bool) (p Pending, err error) {
	var sessions []string
	for _, ask := range asks {
		if len(ask.Questions) > 0 {
			p.Questions = append(p.Questions, Questionnaire{ask.Session, ask.ID, ask.Questions})
		} else if !slices.Contains(sessions, ask.Session) {
			sessions = append(sessions, ask.Session)
		}
	}
	found := make([][]Approval, len(sessions))
	var reads errgroup.Group
	reads.SetLimit(16)
	for i, session := range sessions {
		reads.Go(func() (err error) {
			found[i], err = c.approvals(ctx, session, fresh)
			return err
		})
	}
	err = reads.Wait()
	p.Approvals = slices.Concat(found...)
	return p, err
}
