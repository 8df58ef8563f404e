package dsh

import (
	"context"
	"slices"
)

// goals lists the session's goal if DSH will go on with it. A goal keeps the phase "active" when
// DSH disarms it, after a failure, a cancel or a restart.
func (w *watch) goals(ctx context.Context, projections Projections) ([]Work, error) {
	goal := project[struct {
		Goal struct{ ID, Objective, Phase string }
	}](projections, "goal").Goal
	if goal.Phase != "active" {
		return nil, nil
	}
	armed, err := w.conn.GoalArmed(ctx, w.session)
	if IsMismatch(err) {
		err = w.readFresh(ctx, func(t *tail) (known bool) {
			armed, known = t.goalArmed()
			return known
		})
	}
	if !armed || err != nil {
		return nil, err
	}
	return []Work{{Kind: WorkGoal, ID: goal.ID, Label: goal.Objective}}, nil
}

// goalArmed follows DSH's own rule, for a release that cannot be asked.
func (t *tail) goalArmed() (armed, known bool) {
	if t.openTurnKnown() && t.open() == nil && !t.recent() {
		return false, true // its next round would have begun by now
	}
	for _, e := range slices.Backward(t.entries) {
		switch f := e.fact.(type) {
		case goalChanged:
			if f.Operation == "create" || f.Operation == "resume" {
				return true, true
			}
		case turnEnded:
			if status, _ := f.ending(); status != Completed {
				return false, true
			}
		case seeded:
			return false, true
		}
	}
	return false, false
}
