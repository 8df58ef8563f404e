package session

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"dshbridge/dsh"
)

// abandonWithin bounds the clean-up after a call that has failed or was cancelled.
const abandonWithin = 5 * time.Second

// Created is a new session, and the settings in force.
type Created struct {
	dsh.Created
	Settings Settings
}

// Create starts a session in a folder, with settings from CheckNew or CheckBlank.
func (m *Manager) Create(ctx context.Context, folder, preset string, checked Settings) (Created, error) {
	created, err := m.DSH.Create(ctx, folder, preset)
	if err != nil {
		return Created{}, err
	}
	created.Workspace.Path = cmp.Or(created.Workspace.Path, folder)
	if err := m.checkPermission(ctx, checked.Permission, created.Preset); err != nil {
		m.Abandon(ctx, created.ID)
		return Created{}, err
	}
	now, err := m.setUp(ctx, created.ID, checked)
	return Created{created, now}, err
}

// Recreate makes a session again that DSH lost before its first prompt.
func (m *Manager) Recreate(ctx context.Context, id, folder, preset string, checked Settings) error {
	if err := m.DSH.Recreate(ctx, id, folder, preset); err != nil {
		return err
	}
	_, err := m.setUp(ctx, id, checked)
	return err
}

// CreateHidden starts a session that no list shows, for the companion to run commands in. An empty
// permission is DSH's default, within the ceiling.
func (m *Manager) CreateHidden(ctx context.Context, folder, permission string) (string, error) {
	if err := m.checkPermission(ctx, permission, ""); err != nil {
		return "", err
	}
	session, err := m.DSH.CreateHidden(ctx, folder)
	if err != nil {
		return "", err
	}
	return session, m.Permit(ctx, session, permission)
}

// Permit makes a session live, and gives it a permission as CreateHidden does.
func (m *Manager) Permit(ctx context.Context, session, permission string) error {
	if err := m.checkPermission(ctx, permission, ""); err != nil {
		return err
	}
	if err := m.DSH.Load(ctx, session); err != nil {
		return err
	}
	_, err := m.confine(ctx, session, permission)
	return err
}

// Fork starts a session with its parent's history, and settings from Check.
func (m *Manager) Fork(ctx context.Context, parent string, checked Settings) (string, error) {
	session, err := m.DSH.Fork(ctx, parent)
	if err == nil {
		_, err = m.setUp(ctx, session, checked)
	}
	return session, err
}

// setUp gives a new session its settings. One that cannot have them is archived, since it may be
// above the ceiling.
func (m *Manager) setUp(ctx context.Context, session string, wanted Settings) (Settings, error) {
	now := wanted
	var steps errgroup.Group
	steps.Go(func() (err error) {
		now.Permission, err = m.confine(ctx, session, wanted.Permission)
		return err
	})
	steps.Go(func() (err error) {
		// A new session can do without its title.
		if err := m.setTitle(ctx, session, wanted.Title); err != nil && !dsh.IsMismatch(err) {
			return err
		}
		now.Model, err = m.setModel(ctx, session, wanted.Model)
		return err
	})
	err := steps.Wait()
	if err != nil {
		m.Abandon(ctx, session)
	}
	return now, err
}

// Abandon archives a session that nobody was told of. DSH cannot delete one.
func (m *Manager) Abandon(ctx context.Context, session string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abandonWithin)
	defer cancel()
	if err := m.DSH.Archive(ctx, session); err != nil {
		m.Log.Warn().Err(err).Str("session", session).Msg("an unused session is left in DSH")
	}
}
