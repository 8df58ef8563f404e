package tools

import (
	"strings"

	"dshbridge/dsh"
	"dshbridge/tools/session"
)

// settingArgs are what can be set on a session, new or old.
type settingArgs struct {
	Model           string `json:"model,omitempty" help:"See dsh_list_models"`
	Provider        string `json:"provider,omitempty" help:"If several have the model"`
	ReasoningEffort string `json:"reasoning_effort,omitempty" help:"One that the model offers"`
	Permission      string `json:"permission,omitempty" enum:"read-only,workspace-write,danger-full-access"`
	Title           string `json:"title,omitempty"`
}

func (a settingArgs) settings() session.Settings {
	return session.Settings{
		Model:      dsh.Selection{Provider: strings.TrimSpace(a.Provider), Model: strings.TrimSpace(a.Model), Effort: strings.TrimSpace(a.ReasoningEffort)},
		Permission: a.Permission, Title: strings.TrimSpace(a.Title),
	}
}

// inForce is a session's settings as a result tells them.
type inForce struct {
	SessionID       string  `json:"sessionId"`
	Model           string  `json:"model"`
	Provider        string  `json:"provider"`
	ReasoningEffort *string `json:"reasoningEffort"`
	Permission      string  `json:"permission"`
}

func inForceOf(id string, s session.Settings) inForce {
	return inForce{id, s.Model.Model, s.Model.Provider, orNull(s.Model.Effort), s.Permission}
}
