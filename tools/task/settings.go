package task

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"dshbridge/dsh"
	"dshbridge/tools/check"
	"dshbridge/tools/limit"
	"dshbridge/tools/remedy"
	"dshbridge/tools/session"
	"dshbridge/tools/store"
	"dshbridge/tools/toolchain"
	"dshbridge/tools/worktree"
)

const defaultRounds = 3

// projectSettings are the defaults of the project that holds a folder.
func projectSettings(folder string) (store.Settings, error) {
	top := worktree.Top(folder)
	defaults, err := toolchain.Read(top)
	if err != nil {
		return store.Settings{}, remedy.Invalid("%s.", strings.TrimSuffix(err.Error(), "."))
	}
	settings, err := overlay(store.Settings{Rounds: defaultRounds}, defaults, top)
	if err != nil {
		return settings, remedy.Invalid("%s: %v", filepath.Join(top, toolchain.SettingsFile), err)
	}
	settings.CheckOptional = settings.Check != ""
	return settings, nil
}

// overlay lays given settings over others. Their patterns are written for a folder.
func overlay(s store.Settings, given toolchain.Settings, folder string) (store.Settings, error) {
	if command := strings.TrimSpace(given.Check); command != "" {
		s.Check = command
		s.CheckOptional = false
	}
	if given.CheckRounds != nil {
		s.Rounds = *given.CheckRounds
	}
	s.Setup = cmp.Or(strings.TrimSpace(given.Setup), s.Setup)
	s.CheckMinutes = cmp.Or(given.CheckMinutes, s.CheckMinutes)
	s.Copy.Include = slices.Concat(s.Copy.Include, given.Include)
	s.Limits = limit.Limits{Steps: given.MaxSteps, Minutes: given.MaxMinutes, CostUSD: given.MaxCostUSD}.Or(s.Limits)

	protection, err := worktree.ParseProtection(folder, given.Protect)
	if err != nil {
		return s, remedy.Invalid("%s.", strings.TrimSuffix(err.Error(), "."))
	}
	if len(protection) > 0 {
		s.Protect = protection
		s.Protected = given.Protect
	}
	return s, cmp.Or(validateCommand("setup", s.Setup), validateCommand("check", s.Check))
}

func validateCommand(argument, command string) error {
	if command == "" {
		return nil
	}
	if err := check.Validate(command); err != nil {
		return remedy.Invalid("{"+argument+"} cannot be run: %s.", strings.TrimSuffix(err.Error(), "."))
	}
	return nil
}

// NoteSettings keeps a task's record in step with a change to its session. A list without DSH shows
// that title, and a session that DSH loses in the queue is made again on those settings.
func (m *Manager) NoteSettings(ctx context.Context, id string, asked, now session.Settings) {
	r, _ := m.Store.FindTask(id)
	if r == nil {
		return
	}
	_, _ = m.Store.Update(ctx, r, func(r *store.Record) { // the session has been changed all the same
		r.Title = cmp.Or(now.Title, r.Title)
		r.Settings.Session.Title = cmp.Or(asked.Title, r.Settings.Session.Title)
		r.Settings.Session.Permission = now.Permission
		if asked.Model != (dsh.Selection{}) {
			r.Settings.Session.Model = now.Model
		}
	})
}
