package task

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"dshbridge/dsh"
	"dshbridge/tools/internal/clip"
	"dshbridge/tools/internal/folder"
	"dshbridge/tools/remedy"
	"dshbridge/tools/session"
	"dshbridge/tools/store"
	"dshbridge/tools/toolchain"
	"dshbridge/tools/worktree"
)

// A Request says what a new task is to do, where, and on what settings.
type Request struct {
	Prompt string
	// PromptID names the prompt. A repeat in the same folder, or from the same parent, finds the same task.
	PromptID string

	Folder   string   // absolute, or empty for a fork
	ForkFrom string   // a session
	Isolate  *bool    // nil for the default
	Base     string   // a branch or commit to copy
	After    []string // the sessions of the tasks that this one builds on

	Session         session.Settings
	Preset          string
	CheckPermission string
	// Given beats the project's defaults, or a parent's settings.
	Given toolchain.Settings
}

// Delegate begins a task, and returns once its prompt is with DSH or has to wait for something.
// A task that cannot start is removed again.
func (m *Manager) Delegate(ctx context.Context, request Request) (*Waiter, error) {
	defer m.expireSoon()
	prompt := Prompt{Text: request.Prompt, ID: request.PromptID}
	if err := errors.Join(prompt.validate(), request.validate()); err != nil {
		return nil, err
	}
	name, err := m.nameOf(request)
	if err != nil {
		return nil, err
	}
	id, isNew, err := m.beginOnce(ctx, name, request)
	if err != nil {
		return nil, err
	}
	prompt.Session = id
	waiter, err := m.Send(ctx, prompt)
	if err != nil && isNew {
		m.abandon(ctx, id, name)
	}
	return waiter, err
}

func (r Request) validate() error {
	isIsolated := r.Isolate != nil && *r.Isolate
	isInPlace := r.ForkFrom != "" || r.Isolate != nil && !*r.Isolate
	switch {
	case r.ForkFrom == "" && r.Folder == "":
		return remedy.Invalid("{workspace_path} is missing. Give the folder to work in, or {fork_from}.")
	case r.ForkFrom != "" && isIsolated:
		return remedy.Invalid("{fork_from} cannot be combined with {isolate}: DSH keeps a fork in its parent's folder. " +
			"Leave out {isolate} to reuse the cache, or give {workspace_path} instead of {fork_from} for a private copy.")
	case isInPlace && r.needsCopy():
		return remedy.Invalid("{include}, {setup}, {base} and {after} are for a private copy. Leave them out, or let the task {isolate}.")
	case r.Base != "" && len(r.After) > 0:
		return remedy.Invalid("{base} and {after} both say where the task starts. Give one of them.")
	}
	return nil
}

func (r Request) needsCopy() bool {
	return r.Base != "" || len(r.After) > 0 || strings.TrimSpace(r.Given.Setup+strings.Join(r.Given.Include, "")) != ""
}

// nameOf is empty for a request that no repeat could find.
func (m *Manager) nameOf(request Request) (store.Name, error) {
	switch {
	case request.PromptID == "":
		return "", nil
	case request.ForkFrom != "":
		return m.Store.PromptName(request.ForkFrom, request.PromptID), nil
	}
	scope, err := filepath.EvalSymlinks(request.Folder)
	return m.Store.PromptName(scope, request.PromptID), err
}

// beginOnce begins one task for each name, whichever bridge is asked.
func (m *Manager) beginOnce(ctx context.Context, name store.Name, request Request) (id string, isNew bool, err error) {
	if name == "" {
		id, err = m.begin(ctx, request)
		return id, true, err
	}
	lock, err := m.DSH.Lock(ctx, filepath.Base(string(name)))
	if err != nil {
		return "", false, err
	}
	defer lock.Release()
	if id, err = m.named(ctx, name); err != nil || id != "" {
		return id, false, err
	}
	if id, err = m.begin(ctx, request); err != nil {
		return "", false, err
	}
	if err := name.Give(id); err != nil {
		m.abandon(ctx, id, "")
		return "", false, err
	}
	lock.Retire()
	return id, true, nil
}

// named is empty if the name is free, or names a session of another DSH or one that a crash lost.
func (m *Manager) named(ctx context.Context, name store.Name) (string, error) {
	id, err := name.Session()
	if err != nil {
		return "", remedy.New(remedy.CodeFailed, "", "cannot tell whether this {prompt_id} was used: %v. Nothing was sent; give another.", err)
	}
	if id == "" {
		return "", nil
	}
	if r, _ := m.Store.FindTask(id); r != nil && r.OpenPrompt() != nil { // DSH may have lost a session that is still queued
		return id, nil
	}
	_, err = m.DSH.Projections(ctx, id)
	if dsh.IsUnknownSession(err) {
		return "", nil
	}
	return id, err
}

// begin makes a task's session and its record. It has no prompt yet, and no copy.
func (m *Manager) begin(ctx context.Context, request Request) (string, error) {
	if _, err := m.DSH.Reach(ctx); err != nil {
		return "", err
	}
	r := &store.Record{Created: time.Now(), Bridge: m.Bridge, Closing: store.Closing{State: store.Open}}
	r.Title = cmp.Or(request.Session.Title, clip.OneLine(request.Prompt))
	if err := m.plan(ctx, request, r); err != nil {
		return "", err
	}
	dir, err := m.Store.NewDir()
	if err != nil {
		return "", err
	}
	r.Tree.Dir = dir
	if err := m.create(ctx, request, r); err != nil {
		m.remove(ctx, r)
		return "", err
	}
	return r.Session, nil
}

// plan gives a record its source and its settings, and makes nothing.
func (m *Manager) plan(ctx context.Context, request Request, r *store.Record) error {
	plan := m.planInFolder
	if request.ForkFrom != "" {
		plan = m.planFork
	}
	if err := plan(ctx, request, r); err != nil {
		return err
	}
	return m.allowCheckPermission(request, r)
}

func (m *Manager) planInFolder(ctx context.Context, request Request, r *store.Record) error {
	wanted, err := m.Sessions.CheckNew(ctx, request.Session, request.Preset)
	if err != nil {
		return err
	}
	isReadOnly := wanted.Permission == session.ReadOnly || m.Sessions.MaxPermission == session.ReadOnly
	switch {
	case request.Isolate != nil:
		r.Tree.Isolated = *request.Isolate
	case request.needsCopy():
		r.Tree.Isolated = true
	default:
		r.Tree.Isolated = !isReadOnly && worktree.CanCopy(ctx, request.Folder)
	}
	r.Tree.Source = request.Folder

	settings, err := projectSettings(request.Folder)
	if err != nil {
		return err
	}
	if isReadOnly || !r.Tree.Isolated {
		settings.Setup = ""
	}
	if !r.Tree.Isolated {
		settings.Copy.Include = nil
	}
	if isReadOnly { // the project's check is for a task that changes files
		settings.Check = ""
	}
	r.Settings, err = overlay(settings, request.Given, request.Folder)
	r.Settings.Copy.Base = request.Base
	r.Settings.Session = wanted
	r.Settings.Preset = request.Preset
	return err
}

func (m *Manager) planFork(ctx context.Context, request Request, r *store.Record) error {
	parent, err := m.Sessions.Find(ctx, request.ForkFrom)
	switch {
	case err != nil:
		return err
	case request.Folder != "" && !folder.Same(request.Folder, parent.Cwd):
		return remedy.Invalid("a fork works in its parent's folder, %s. Give {fork_from} or {workspace_path}, not both.", parent.Cwd)
	case request.Preset != "" && request.Preset != parent.Preset:
		return remedy.Invalid("a fork keeps its parent's preset, %s. Leave {preset} out.", parent.Preset)
	case !folder.Exists(parent.Cwd):
		return remedy.Invalid("the folder of session %s, %s, is gone, and a fork would work there. Give {workspace_path} instead.", parent.ID, parent.Cwd)
	}
	wanted, err := m.Sessions.Check(ctx, request.Session, parent)
	if err != nil {
		return err
	}
	r.Tree.Source = parent.Cwd

	parentTask, err := m.Store.FindTask(parent.ID)
	if err != nil {
		return err
	}
	var settings store.Settings
	if parentTask != nil {
		settings = parentTask.Settings
	} else if settings, err = projectSettings(parent.Cwd); err != nil {
		return err
	}
	settings.Setup = ""
	settings.Copy = worktree.CopyOptions{}
	r.Settings, err = overlay(settings, request.Given, parent.Cwd)
	r.Settings.Session = wanted
	r.Settings.Preset = parent.Preset
	return err
}

// allowCheckPermission gives the check a permission of its own, within the user's ceiling.
func (m *Manager) allowCheckPermission(request Request, r *store.Record) error {
	permission := cmp.Or(request.CheckPermission, r.Settings.CheckPermission)
	switch {
	case permission == "":
		return nil
	case r.Settings.Check == "":
		return remedy.Invalid("{check_permission} is for a task with a check. Give {check}, or leave it out.")
	case !m.Sessions.Allows(permission):
		return remedy.New("permission-refused", "", "{check_permission} %s is above this bridge's --max-permission, %s. Only the user can raise that.",
			permission, m.Sessions.MaxPermission)
	}
	r.Settings.CheckPermission = permission
	return nil
}

// create gives a planned task its folder and its session, and stores it.
func (m *Manager) create(ctx context.Context, request Request, r *store.Record) error {
	tree, err := worktree.Plan(ctx, r.Tree.Dir, m.Store.LocksDir(), r.Tree.Source, r.Tree.Isolated, r.Settings.Copy)
	if err != nil {
		return err
	}
	r.Tree = *tree
	parents, err := m.parentsOf(request, r)
	if err != nil {
		return err
	}
	owner := m.Store.Owner(r.Tree.Workdir)
	if owner != nil && !r.Tree.Isolated {
		r.Owner = owner.Session
	}
	if err := m.Launcher.Ensure(ctx); err != nil {
		return err
	}
	if err := m.createSession(ctx, request, r); err != nil {
		return err
	}
	if err := m.prepareCommands(ctx, r); err != nil {
		return err
	}
	if err := m.Store.Create(r); err != nil {
		return err
	}
	for _, parent := range parents {
		if _, err := m.Store.Update(ctx, parent, func(p *store.Record) { p.Children = append(p.Children, r.Session) }); err != nil {
			return err
		}
	}
	if r.Owner != "" {
		_, err = m.Store.Update(ctx, owner, func(o *store.Record) { o.Forks = append(o.Forks, r.Session) })
	}
	return err
}

func (m *Manager) createSession(ctx context.Context, request Request, r *store.Record) (err error) {
	if request.ForkFrom != "" {
		fork, err := m.Sessions.Fork(ctx, request.ForkFrom, r.Settings.Session)
		if err != nil {
			return err
		}
		r.Session = fork
		projections, err := m.DSH.Projections(ctx, fork)
		r.Settings.Session.Permission = projections.Permission()
		return err
	}
	created, err := m.Sessions.Create(ctx, r.Tree.Workdir, r.Settings.Preset, r.Settings.Session)
	if err != nil {
		return err
	}
	r.Session = created.ID
	r.Settings.Session.Permission = created.Settings.Permission
	return nil
}

// parentsOf finds the tasks that a new one builds on. They are all older, so no cycle can be made.
func (m *Manager) parentsOf(request Request, r *store.Record) (parents []*store.Record, err error) {
	for _, id := range request.After {
		parent, err := m.Find(id)
		switch {
		case err != nil:
			return nil, err
		case slices.Contains(r.After, parent.Session):
			continue
		case parent.Tree.Root != r.Tree.Root:
			return nil, remedy.Invalid("{after} names %s, a task of another checkout, %s. A task builds only on those of its own.", id, parent.Tree.Source)
		case parent.Closing.State == store.Discarded && !parent.Closing.Unchanged:
			return nil, remedy.Invalid("{after} names %s, which was discarded. Undo that, or leave it out.", id)
		}
		r.After = append(r.After, parent.Session)
		parents = append(parents, parent)
	}
	return parents, nil
}
