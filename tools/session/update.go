package session

import (
	"context"

	"dshbridge/dsh"
)

// An Update is what to change in a session.
type Update struct {
	Settings
	PlanMode *bool
	Compact  bool
}

// Updated is what is in force after an Update.
type Updated struct {
	Settings
	PlanMode   bool
	Compaction string // what DSH said of it
}

// Update changes a session.
func (m *Manager) Update(ctx context.Context, id string, update Update) (now Updated, err error) {
	session := dsh.Session{ID: id}
	if update.Permission != "" {
		if session, err = m.Find(ctx, id); err != nil {
			return now, err
		}
	}
	wanted, err := m.Check(ctx, update.Settings, session)
	if err != nil {
		return now, err
	}
	// What DSH may refuse comes first, the likeliest before all, so that a refusal changes nothing.
	if update.Compact {
		if now.Compaction, err = m.DSH.Command(ctx, id, "/compact"); err != nil {
			return now, err
		}
	}
	if update.PlanMode != nil {
		line := "/plan off"
		if *update.PlanMode {
			line = "/plan"
		}
		if _, err := m.DSH.Command(ctx, id, line); err != nil {
			return now, err
		}
	}
	if wanted.Permission != "" {
		if _, err := m.confine(ctx, id, wanted.Permission); err != nil {
			return now, err
		}
	}
	if now.Model, err = m.setModel(ctx, id, wanted.Model); err != nil {
		return now, err
	}
	if err := m.setTitle(ctx, id, wanted.Title); err != nil {
		return now, err
	}
	projections, err := m.DSH.Projections(ctx, id)
	now.Permission, now.Title, now.PlanMode = projections.Permission(), projections.Title(), projections.Planning()
	return now, err
}
