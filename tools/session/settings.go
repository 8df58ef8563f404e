package session

import (
	"context"
	"slices"

	"dshbridge/dsh"
)

// Settings are what can be set on a session, new or old. What is zero is left as it is.
type Settings struct {
	Model             dsh.Selection
	Permission, Title string
}

// CheckNew finds all that is wrong with a new session before there is one, and completes its model.
func (m *Manager) CheckNew(ctx context.Context, wanted Settings, preset string) (Settings, error) {
	if err := m.checkPermission(ctx, wanted.Permission, ""); err != nil {
		return Settings{}, err
	}
	if preset == "" && m.promisesConfinement(wanted.Permission) {
		presets, err := m.DSH.Presets(ctx)
		if err != nil {
			return Settings{}, err
		}
		if i := slices.IndexFunc(presets, func(p dsh.Preset) bool { return p.IsDefault }); i >= 0 {
			preset = presets[i].ID
		}
	}
	return m.Check(ctx, wanted, dsh.Session{Preset: preset})
}

// Check checks settings for a session, or for a fork of it, and completes their model.
func (m *Manager) Check(ctx context.Context, wanted Settings, session dsh.Session) (Settings, error) {
	if err := m.checkPermission(ctx, wanted.Permission, session.Preset); err != nil || wanted.Model == (dsh.Selection{}) {
		return wanted, err
	}
	catalog, err := m.DSH.Catalog(ctx)
	base := catalog.Default
	if err == nil && session.ID != "" {
		base, err = m.DSH.Model(ctx, session.ID)
	}
	if err == nil {
		wanted.Model, err = catalog.Resolve(wanted.Model, base)
	}
	return wanted, err
}

func (m *Manager) setTitleAndModel(ctx context.Context, session string, wanted Settings) (dsh.Selection, error) {
	if wanted.Title != "" {
		if err := m.DSH.Rename(ctx, session, wanted.Title); err != nil {
			return dsh.Selection{}, err
		}
	}
	if wanted.Model == (dsh.Selection{}) {
		return m.DSH.Model(ctx, session)
	}
	return m.DSH.SelectModel(ctx, session, wanted.Model)
}
