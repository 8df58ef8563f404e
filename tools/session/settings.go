package session

import (
	"cmp"
	"context"
	"slices"

	"dshbridge/dsh"
)

// Settings are what can be set on a session, new or old. What is zero is left as it is.
type Settings struct {
	Model      dsh.Selection `json:"model,omitzero"`
	Permission string        `json:"permission,omitempty"`
	Title      string        `json:"title,omitempty"`
}

// CheckNew is CheckBlank for a session that is to be prompted at once, and so needs its provider's key.
func (m *Manager) CheckNew(ctx context.Context, wanted Settings, preset string) (Settings, error) {
	checked, err := m.CheckBlank(ctx, wanted, preset)
	if err != nil {
		return Settings{}, err
	}
	return checked, m.DSH.RequireKey(ctx, checked.Model.Provider)
}

// CheckBlank finds all that is wrong with a new session before there is one, and completes its model.
func (m *Manager) CheckBlank(ctx context.Context, wanted Settings, preset string) (Settings, error) {
	if err := m.checkPermission(ctx, wanted.Permission, ""); err != nil {
		return Settings{}, err
	}
	if preset == "" && m.promisesConfinement(wanted.Permission) {
		presets, err := m.DSH.Presets(ctx)
		if err != nil && !dsh.IsMismatch(err) { // else Create checks the preset that it gets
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
	model, err := m.resolve(ctx, wanted.Model, session.ID)
	wanted.Model = model
	return wanted, err
}

// resolve completes a choice from the session's model, or without a session from the default.
func (m *Manager) resolve(ctx context.Context, choice dsh.Selection, session string) (dsh.Selection, error) {
	catalog, err := m.DSH.Catalog(ctx)
	if dsh.IsMismatch(err) && choice.Provider != "" && choice.Model != "" {
		return choice, nil // DSH checks it when it is selected
	}
	base := catalog.Default
	if err == nil && session != "" {
		base, err = m.DSH.Model(ctx, session)
	}
	if err != nil {
		return dsh.Selection{}, err
	}
	model, unknown := catalog.Resolve(choice, base)
	// From 0.2, a provider without its key offers no models, so the key is the better explanation.
	provider := cmp.Or(model.Provider, choice.Provider, base.Provider)
	offered := slices.ContainsFunc(catalog.Models, func(m dsh.Model) bool { return m.Provider == provider })
	if unknown != nil && offered {
		return model, unknown
	}
	return model, cmp.Or(m.DSH.RequireKey(ctx, provider), unknown)
}

// setModel returns the model in force.
func (m *Manager) setModel(ctx context.Context, session string, wanted dsh.Selection) (dsh.Selection, error) {
	if wanted == (dsh.Selection{}) {
		return m.DSH.Model(ctx, session)
	}
	return m.DSH.SelectModel(ctx, session, wanted)
}

func (m *Manager) setTitle(ctx context.Context, session, title string) error {
	if title == "" {
		return nil
	}
	return m.DSH.Rename(ctx, session, title)
}
