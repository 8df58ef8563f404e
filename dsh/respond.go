package dsh

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// Decide answers a pending approval of a session or of one of its subagents, and returns once the
// log shows that this decision is the one that counts.
func (c *Client) Decide(ctx context.Context, session, approvalID string, outcome Outcome) error {
	pending, err := c.Pending(ctx, session)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(pending.Approvals, func(a Approval) bool { return a.ID == approvalID })
	if i < 0 {
		return notPending("approval", approvalID, session)
	}
	conn, err := c.connect(ctx)
	if err != nil {
		return err
	}
	ask := pending.Approvals[i].ask
	w := conn.watch(ask.Session)
	defer w.release()
	if err := conn.reply(ask, conn.Decide(ctx, ask, outcome)); err != nil || ask.Unlogged {
		return err
	}
	return w.confirm(ctx, approvalID, outcome)
}

// reply forgets an ask that is no longer open: DSH tells that to the other clients alone.
func (c *connection) reply(ask Ask, err error) error {
	if err == nil || CodeOf(err) == CodeNotPending {
		c.Settled(ask.ID)
	}
	return err
}

func (w *watch) confirm(ctx context.Context, approvalID string, outcome Outcome) error {
	var logged Outcome
	_, err := w.expect(ctx, w.conn.client.options.Timeout, func(t *tail) (found, enough bool) {
		for _, turn := range slices.Backward(t.turns) {
			if record := turn.approval(approvalID); record != nil {
				logged = record.outcome
				return logged != "" || turn.Status.Ended(), true
			}
		}
		return false, false
	})
	switch {
	case err != nil:
		return fmt.Errorf("%w (%w)", err, ErrUnconfirmed)
	case logged == "":
		return Errorf(CodeNotPending, "DSH did not record the decision on approval %s.", approvalID)
	case logged != outcome:
		return Errorf(CodeNotPending, "approval %s was already decided elsewhere, as %s.", approvalID, logged)
	}
	return nil
}

// Answer answers pending questions of a session or of one of its subagents. Nil dismisses them.
func (c *Client) Answer(ctx context.Context, session, questionID string, answers []Answer) error {
	pending, err := c.Pending(ctx, session)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(pending.Questions, func(q Questionnaire) bool { return q.ID == questionID })
	if i < 0 {
		return notPending("question", questionID, session)
	}
	asked := pending.Questions[i]
	if answers != nil {
		if answers, err = checkAnswers(asked.Questions, answers); err != nil {
			return err
		}
	}
	conn, err := c.connect(ctx)
	if err != nil {
		return err
	}
	ask := Ask{ID: asked.ID, Session: asked.Session, Questions: asked.Questions}
	return conn.reply(ask, conn.Answer(ctx, ask, answers))
}

func notPending(kind, id, session string) error {
	return Errorf(CodeNotPending, "%s %s is not pending in session %s: it was already answered or withdrawn, or the id is wrong.", kind, id, session)
}

// checkAnswers puts answers into the one form that DSH takes: one for each question, in order,
// with the labels as offered. A newer DSH would pass anything on to the model unchecked.
func checkAnswers(questions []Question, given []Answer) ([]Answer, error) {
	ids := make([]string, len(questions))
	for i, q := range questions {
		ids[i] = q.ID
	}
	checked := make([]Answer, len(questions))
	for _, answer := range given {
		i := slices.Index(ids, answer.ID)
		if i < 0 || checked[i].Selected != nil {
			return nil, Errorf(CodeInvalid, "answers has an unknown or repeated id %q.", answer.ID).
				WithRemedy("Give one answer for each of: %s.", strings.Join(ids, ", "))
		}
		var err error
		if checked[i], err = questions[i].check(answer); err != nil {
			return nil, err
		}
	}
	if i := slices.IndexFunc(checked, func(a Answer) bool { return a.Selected == nil }); i >= 0 {
		return nil, Errorf(CodeInvalid, "answers lacks question %q.", ids[i]).
			WithRemedy("Answer it, or skip it by giving its id alone.")
	}
	return checked, nil
}

func (q Question) check(given Answer) (Answer, error) {
	answer := Answer{ID: q.ID, Selected: []string{}}
	if strings.TrimSpace(given.Custom) != "" {
		answer.Custom = given.Custom
	}
	labels := q.Labels()
	for _, label := range given.Selected {
		i := slices.Index(labels, label)
		if i < 0 {
			i = slices.IndexFunc(labels, func(offered string) bool { return strings.EqualFold(offered, strings.TrimSpace(label)) })
		}
		if i < 0 {
			return answer, Errorf(CodeInvalid, "question %q does not offer %q.", q.ID, label).
				WithRemedy("Select from %q, or give other words as custom.", labels)
		}
		if !slices.Contains(answer.Selected, labels[i]) {
			answer.Selected = append(answer.Selected, labels[i])
		}
	}
	if !q.MultiSelect && (len(answer.Selected) > 1 || len(answer.Selected) == 1 && answer.Custom != "") {
		return answer, Errorf(CodeInvalid, "question %q takes one answer.", q.ID).
			WithRemedy("Give one label in selected, or custom, not both.")
	}
	return answer, nil
}

// Labels are the choices that the question offers.
func (q Question) Labels() []string {
	labels := make([]string, len(q.Options))
	for i, option := range q.Options {
		labels[i] = option.Label
	}
	return labels
}
