package task

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"dshbridge/tools/internal/chain"
	"dshbridge/tools/internal/check"
	"dshbridge/tools/internal/project"
	"dshbridge/tools/limit"
	"dshbridge/tools/oldstore"
	"dshbridge/tools/session"
	"dshbridge/tools/worktree"
	"dshbridge/tools/worktree/include"
)

const defaultRounds = 3

// A plan is a new task's settings, before it has a folder to work in.
type plan struct {
	chain.Settings
	setup string
}

// planFor merges a request with the defaults of the project that holds a folder.
func planFor(folder string, given project.Settings) (plan, error) {
	top := worktree.Top(folder)
	defaults, err := project.Read(top)
	if err != nil {
		return plan{}, invalid("%v.", strings.TrimSuffix(err.Error(), "."))
	}
	base := plan{setup: defaults.Setup, Settings: chain.Settings{Rounds: defaultRounds}}
	if base, err = base.with(defaults, top); err != nil {
		return base, invalid("%s: %v", filepath.Join(top, project.SettingsFile), err)
	}
	base.Optional = base.Check != ""
	return base.with(given, folder)
}

// planForFork merges a request with the settings of the parent, if that is a task, open or closed.
func (m *Manager) planForFork(parent, folder string, given project.Settings) (plan, error) {
	t, err := m.Store.FindAny(parent)
	if err != nil {
		return plan{}, err
	}
	if t == nil {
		return planFor(folder, given)
	}
	inherited, err := chain.SettingsOf(t)
	if err != nil {
		return plan{}, err
	}
	if !inherited.IsChecked() {
		inherited.Rounds = defaultRounds
	}
	return plan{Settings: inherited}.with(given, folder)
}

// with lays settings over a plan. Their patterns are written for a folder.
func (p plan) with(s project.Settings, folder string) (plan, error) {
	if command := strings.TrimSpace(s.Check); command != "" {
		p.Check, p.Optional = command, false
	}
	if s.CheckRounds != nil {
		p.Rounds = *s.CheckRounds
	}
	p.setup = cmp.Or(s.Setup, p.setup)
	p.Limits = limit.Limits{Steps: s.MaxSteps, Minutes: s.MaxMinutes, CostUSD: s.MaxCostUSD}.Or(p.Limits)
	patterns, err := patternsIn(folder, s.Protect)
	if len(patterns) > 0 {
		p.Protect, p.Protected = patterns, s.Protect
	}
	return p, err
}

func patternsIn(folder string, written []string) (check.Patterns, error) {
	if len(written) == 0 {
		return nil, nil
	}
	resolved, _ := filepath.EvalSymlinks(folder)
	below, _ := filepath.Rel(worktree.Top(folder), resolved)
	below = filepath.ToSlash(below)
	var relative []string
	for _, pattern := range include.Split(written) {
		for _, base := range []string{folder, resolved} {
			if rel, err := filepath.Rel(base, pattern); err == nil && filepath.IsLocal(rel) && filepath.IsAbs(pattern) {
				pattern = "/" + rel
				break
			}
		}
		relative = append(relative, pattern)
		// A path from the top of the checkout, as git prints them, would protect nothing.
		if rest, fromTop := strings.CutPrefix(strings.TrimPrefix(pattern, "/"), below+"/"); fromTop {
			relative = append(relative, "/"+cmp.Or(rest, "*"))
		}
	}
	patterns, err := check.NewPatterns(below, relative)
	if err != nil {
		return nil, invalid("%v.", err)
	}
	return patterns, nil
}

// storePlan stores a plan with its task, or else abandons the task's new session.
func (m *Manager) storePlan(ctx context.Context, t *oldstore.Task, p plan, sessionID, preset string) (err error) {
	defer func() {
		if err != nil {
			m.Sessions.Abandon(ctx, sessionID)
		}
	}()
	switch {
	case p.Check != "" && preset == session.UnconfinedPreset:
		return invalid("the %s preset has a persistent shell, whose log cannot show that a check passed. Use the standard preset.", preset)
	case len(p.Protect) > 0 && !t.Tracked:
		return invalid("protect needs the task's changes, which are not tracked: %s. Leave protect out, or work in a git checkout.", t.Reason)
	}
	n, err := m.noteFor(t, p)
	if err != nil {
		return err
	}
	p.Command, p.Note = n.Shell.Wrap(n.Check), n.Text()
	p.Limits = p.Limits.Within(m.Chains.Ceiling)
	return m.Chains.Begin(ctx, t, sessionID, p.Settings)
}
