package tools

import (
	"context"

	"dshbridge/dsh"
)

type newSessionArgs struct {
	settingArgs
	Preset string `json:"preset,omitempty" help:"A set of tools"`
}

type createArgs struct {
	WorkspacePath string `json:"workspace_path" help:"An existing folder"`
	newSessionArgs
}

type createResult struct {
	success
	inForce
	WorkspaceID   string        `json:"workspaceId"`
	WorkspacePath string        `json:"workspacePath"`
	Selected      dsh.Selection `json:"selected"`
	Preset        string        `json:"preset"`
	Note          string        `json:"note,omitempty"`
}

func (b *bridge) createSession(ctx context.Context, args createArgs) (createResult, error) {
	folder, err := b.folder(args.WorkspacePath)
	if err != nil {
		return createResult{}, err
	}
	settings, err := b.sessions.CheckBlank(ctx, args.settings(), args.Preset)
	if err != nil {
		return createResult{}, err
	}
	created, err := b.sessions.Create(ctx, folder, args.Preset, settings)
	r := createResult{
		success: ok, inForce: inForceOf(created.ID, created.Settings), Selected: created.Settings.Model, Preset: created.Preset,
		WorkspaceID: created.Workspace.ID, WorkspacePath: created.Workspace.Path,
	}
	if confined, err := b.sessions.Confines(ctx, created.Preset); !confined && err == nil {
		r.Note = "This preset's editor ignores the permission level."
	}
	return r, err
}
