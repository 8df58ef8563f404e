// Package session creates DSH's sessions and sets them up: model, preset, title, and a permission
// within the user's ceiling.
package session

import (
	"context"
	"slices"

	"github.com/rs/zerolog"

	"dshbridge/dsh"
)

// DSH is what this package needs of a dsh.Client.
type DSH interface {
	Sessions(ctx context.Context) ([]dsh.Listed, error)
	Create(ctx context.Context, path, preset string) (dsh.Created, error)
	Recreate(ctx context.Context, id, path, preset string) error
	CreateHidden(ctx context.Context, path string) (string, error)
	Fork(ctx context.Context, parent string) (string, error)
	Load(ctx context.Context, session string) error
	Archive(ctx context.Context, session string) error
	Rename(ctx context.Context, session, title string) error
	Command(ctx context.Context, session, line string) (string, error)
	Projections(ctx context.Context, session string) (dsh.Projections, error)

	Presets(ctx context.Context) ([]dsh.Preset, error)
	Traits(ctx context.Context) (dsh.Traits, error)
	RequireKey(ctx context.Context, provider string) error
	Catalog(ctx context.Context) (dsh.Catalog, error)
	Model(ctx context.Context, session string) (dsh.Selection, error)
	SelectModel(ctx context.Context, session string, model dsh.Selection) (dsh.Selection, error)
}

// A Manager makes and changes sessions, and gives none a permission above MaxPermission.
type Manager struct {
	DSH           DSH
	MaxPermission string
	Log           zerolog.Logger
}

// Find returns a row of DSH's list, which alone tells the folder and the preset on every version.
func (m *Manager) Find(ctx context.Context, id string) (dsh.Session, error) {
	sessions, err := m.DSH.Sessions(ctx)
	if err != nil {
		return dsh.Session{}, err
	}
	return Among(sessions, id)
}

// Among finds a session in a list that is already at hand.
func Among(sessions []dsh.Listed, id string) (dsh.Session, error) {
	i := slices.IndexFunc(sessions, func(s dsh.Listed) bool { return s.ID == id })
	if i < 0 {
		return dsh.Session{}, dsh.Errorf("session-not-found", "dsh returned session-not-found: its list has no session %q", id)
	}
	return sessions[i].Session, nil
}
