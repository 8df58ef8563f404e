package task

import (
	"context"
	"time"

	"dshbridge/tools/store"
	"dshbridge/tools/supervise"
)

// probeEvery spares each task of a backlog its own proof of the sandbox.
const probeEvery = time.Minute

const installedWarning = "dshbridge added its companion plugin to DSH, for sandboxed checks; it has no plugin tools. `dshbridge uninstall` removes it."

// prepareCommands makes sure, before any cost, that DSH can run a task's commands in a sandbox.
// A task without any only gets its variables from the companion, and can do without them.
func (m *Manager) prepareCommands(ctx context.Context, r *store.Record) error {
	hasCommands := r.Settings.Check != "" || r.Settings.Setup != ""
	if !hasCommands && !supervise.NeedsCache(r) {
		return nil
	}
	prepare := m.Runner().PrepareOnce
	if hasCommands {
		prepare = m.Runner().Prepare
	}
	installed, err := prepare(ctx)
	if err != nil && !hasCommands && ctx.Err() == nil {
		m.Log.Debug().Err(err).Msg("the task's agent gets no variables")
		return nil
	}
	if err != nil {
		return err
	}
	if installed {
		r.Warning = installedWarning
	}
	permission := r.Settings.Session.Permission
	at, known := m.probed.Load(permission)
	if known && time.Since(at.(time.Time)) < probeEvery {
		return nil
	}
	if err := m.Runner().Probe(ctx, r.Session); err != nil {
		return err
	}
	m.probed.Store(permission, time.Now())
	return nil
}
