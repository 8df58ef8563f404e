package session

import (
	"context"
	"slices"

	"dshbridge/dsh"
)

// The permission levels, and the preset that may not keep to them.
const (
	ReadOnly       = "read-only"
	WorkspaceWrite = "workspace-write"
	FullAccess     = "danger-full-access"
)

// Allows reports whether a level is within the ceiling. It is false for a level that is none of DSH's three, unless there is no ceiling.
func (m *Manager) Allows(permission string) bool {
	levels := []string{ReadOnly, WorkspaceWrite, FullAccess}
	rank := slices.Index(levels, permission)
	return m.MaxPermission == FullAccess || rank >= 0 && rank <= slices.Index(levels, m.MaxPermission)
}

// checkPermission refuses a level that is above the ceiling, or that the preset would not keep to.
// The level is empty if the caller asked for none.
func (m *Manager) checkPermission(ctx context.Context, permission, preset string) error {
	if permission != "" && !m.Allows(permission) {
		return dsh.Errorf("permission-refused", "permission %s is above this bridge's --max-permission, %s.", permission, m.MaxPermission).
			WithRemedy("Ask for less; only the user can raise it, in the bridge's configuration.")
	}
	if !m.promisesConfinement(permission) {
		return nil
	}
	if confined, err := m.Confines(ctx, preset); confined || err != nil {
		return err
	}
	if permission != "" {
		return dsh.Errorf("permission-refused", "the %s preset does not enforce permission %s: its editor writes regardless.", preset, permission).
			WithRemedy("Use the standard preset.")
	}
	return dsh.Errorf("permission-refused", "the %s preset does not enforce this bridge's --max-permission, %s.", preset, ReadOnly).
		WithRemedy("Use the standard preset.")
}

// Confines reports whether a preset keeps to a session's permission level.
func (m *Manager) Confines(ctx context.Context, preset string) (bool, error) {
	if preset != dsh.MinimalPreset {
		return true, nil
	}
	traits, err := m.DSH.Traits(ctx)
	return traits.ConfinesMinimal, err
}

// promisesConfinement reports whether the caller or the user has asked that writes be restricted.
func (m *Manager) promisesConfinement(permission string) bool {
	return permission != "" && permission != FullAccess || m.MaxPermission == ReadOnly
}

// confine gives a session a level, or with none asked for lowers it to the ceiling, and returns the
// level that DSH then reports.
func (m *Manager) confine(ctx context.Context, session, wanted string) (string, error) {
	projections, err := m.DSH.Projections(ctx, session)
	if err != nil {
		return "", err
	}
	current := projections.Permission()
	if wanted == "" && !m.Allows(current) {
		wanted = m.MaxPermission
	}
	if wanted == "" || wanted == current {
		return current, nil
	}
	_, err = m.DSH.Command(ctx, session, "/permission "+wanted)
	// DSH gives this refusal no code of its own.
	if dsh.CodeOf(err) == "gateway/internal" && projections.Preset() == dsh.MinimalPreset {
		return "", dsh.Errorf("permission-refused", "DSH cannot change the permission while the shell of the %s preset is open.", dsh.MinimalPreset).
			WithRemedy("Go on in a fork with that permission, or in a new session.")
	}
	if err != nil {
		return "", err
	}
	if projections, err = m.DSH.Projections(ctx, session); err == nil && projections.Permission() != wanted {
		err = dsh.Errorf("permission-refused", "DSH left the session at permission %q instead of %s.", projections.Permission(), wanted).
			WithRemedy("Check its permission presets.")
	}
	return wanted, err
}
