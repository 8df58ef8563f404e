package task

import (
	"context"
	"path/filepath"
	"strings"

	"dshbridge/dsh"
	"dshbridge/tools/internal/folder"
	"dshbridge/tools/internal/project"
	"dshbridge/tools/oldstore"
	"dshbridge/tools/session"
	"dshbridge/tools/worktree"
)

// A Request says where a new task works, and on what settings.
type Request struct {
	Folder   string // absolute, or empty for a fork
	ForkFrom string // a session
	Isolate  bool
	Copy     worktree.CopyOptions // with Isolate
	// PromptID names the first prompt. A repeat in the same folder, or from the same parent, finds the same task.
	PromptID string

	Settings session.Settings
	Preset   string
	// Given beats the project's defaults, or a parent's settings.
	Given project.Settings
}

// Begin records a task's starting point, and returns its new session. SendFirst sets it to work.
func (m *Manager) Begin(ctx context.Context, r Request) (string, error) {
	defer m.expireSoon()
	switch {
	case r.ForkFrom != "" && r.Isolate:
		return "", invalid("fork_from cannot be combined with isolate: DSH keeps a fork in its parent's folder. " +
			"Leave out isolate to reuse the cache, or give workspace_path instead of fork_from for a private copy.")
	case !r.Isolate && (r.Copy.Base != "" || strings.Join(r.Copy.Include, "") != "" || r.Given.Setup != ""):
		return "", invalid("include, setup and base are for a private copy. Give workspace_path and isolate: true, or leave them out.")
	case r.ForkFrom != "":
		return m.beginOnce(ctx, r.ForkFrom, r.PromptID, func() (string, error) { return m.beginFork(ctx, r) })
	case r.Folder == "":
		return "", invalid("workspace_path is missing. Give the folder to work in, or fork_from.")
	}
	scope, err := filepath.EvalSymlinks(r.Folder)
	if err != nil {
		return "", err
	}
	return m.beginOnce(ctx, scope, r.PromptID, func() (string, error) { return m.beginInFolder(ctx, r) })
}

func (m *Manager) beginInFolder(ctx context.Context, r Request) (string, error) {
	// No copy is made for a DSH that is not there.
	if _, err := m.DSH.Reach(ctx); err != nil {
		return "", err
	}
	settings, err := m.Sessions.CheckNew(ctx, r.Settings, r.Preset)
	if err != nil {
		return "", err
	}
	plan, err := planFor(r.Folder, r.Given)
	if err != nil {
		return "", err
	}
	t, err := m.Store.BeginWith(ctx, r.Folder, r.Isolate, r.Copy)
	if err != nil {
		return "", err
	}
	created, err := m.Sessions.Create(ctx, t.Workdir, r.Preset, settings)
	if err == nil {
		err = m.storePlan(ctx, t, plan, created.ID, created.Preset)
	}
	return created.ID, m.bind(ctx, t, created.ID, err)
}

func (m *Manager) beginFork(ctx context.Context, r Request) (string, error) {
	parent, err := m.Sessions.Find(ctx, r.ForkFrom)
	if err != nil {
		return "", err
	}
	if r.Folder != "" && !folder.Same(r.Folder, parent.Cwd) {
		return "", invalid("a fork works in its parent's folder, %s. Give fork_from or workspace_path, not both.", parent.Cwd)
	}
	if r.Preset != "" && r.Preset != parent.Preset {
		return "", invalid("a fork keeps its parent's preset, %s. Leave preset out.", parent.Preset)
	}
	settings, err := m.Sessions.Check(ctx, r.Settings, parent)
	if err != nil {
		return "", err
	}
	plan, err := m.planForFork(parent.ID, parent.Cwd, r.Given)
	if err != nil {
		return "", err
	}
	t, err := m.forkStartingPoint(ctx, parent)
	if err != nil {
		return "", err
	}
	session, err := m.Sessions.Fork(ctx, parent.ID, settings)
	if err == nil {
		err = m.storePlan(ctx, t, plan, session, parent.Preset)
	}
	return session, m.bind(ctx, t, session, err)
}

func (m *Manager) forkStartingPoint(ctx context.Context, parent dsh.Session) (*oldstore.Task, error) {
	if !folder.Exists(parent.Cwd) {
		return nil, invalid("the folder of session %s, %s, is gone, and a fork would work there. Give workspace_path instead.", parent.ID, parent.Cwd)
	}
	t, err := m.Store.Find(parent.ID)
	if err != nil {
		return nil, err
	}
	if t == nil {
		return m.Store.Begin(ctx, parent.Cwd, false)
	}
	return m.Store.Fork(ctx, t)
}

// bind records a task under its session, or removes it if making the session failed.
func (m *Manager) bind(ctx context.Context, t *oldstore.Task, session string, err error) error {
	if err == nil {
		if err = t.Bind(session); err != nil {
			m.Sessions.Abandon(ctx, session)
		}
	}
	if err != nil {
		m.remove(ctx, t)
	}
	return err
}
