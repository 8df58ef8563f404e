package link

import (
	"encoding/json"
	"strings"

	"dshbridge/dsh"
)

// Row is a session in DSH's list, and in its notice of a new one.
type Row struct {
	SessionID       string
	Cwd             string
	AgentPreset     string
	ParentSessionID string
	Origin          string
	UpdatedAt       int64
	Running         bool
	Projections     struct{ Values dsh.Projections }
}

// Session is the row as the bridge models it.
func (r Row) Session(live bool) dsh.Session {
	session := dsh.Session{
		ID: r.SessionID, Cwd: r.Cwd, Preset: r.AgentPreset, UpdatedAt: r.UpdatedAt,
		Live: live || r.Running, Running: r.Running, Side: r.Origin == "side", Projections: r.Projections.Values,
	}
	if r.Origin == "subagent" {
		session.Parent = r.ParentSessionID
	}
	return session
}

// WorkspaceID is the request that names a workspace.
type WorkspaceID struct {
	ID string `json:"workspaceId"`
}

// NewSession is the request that creates a session. DSH takes a workspace or a folder, not both.
type NewSession struct {
	SessionID   string `json:"sessionId,omitempty"`
	WorkspaceID string `json:"workspaceId,omitempty"`
	Cwd         string `json:"cwd,omitempty"`
	Preset      string `json:"agentPreset,omitempty"`
}

// Creation makes a NewSession.
func Creation(wanted dsh.NewSession) NewSession {
	request := NewSession{SessionID: wanted.ID, WorkspaceID: wanted.In.ID, Preset: wanted.Preset}
	if wanted.In.ID == "" {
		request.Cwd = wanted.In.Path
	}
	return request
}

// Record wraps an event in a page of history. The remote wire has other types than "event".
type Record struct {
	Type  string
	Event dsh.Event
}

// Page unwraps records.
func Page(records []Record, more bool) dsh.Page {
	events := make([]dsh.Event, len(records))
	for i, record := range records {
		events[i] = record.Event
	}
	return dsh.Page{Events: events, More: more}
}

// ModelGroups is DSH's catalog, a group for each provider.
type ModelGroups []struct {
	ID     string
	Models []struct {
		ID, Name  string
		Reasoning struct{ Efforts []struct{ ID string } }
	}
}

// Models flattens the groups.
func (groups ModelGroups) Models() []dsh.Model {
	models := []dsh.Model{}
	for _, group := range groups {
		for _, model := range group.Models {
			efforts := []string{}
			for _, effort := range model.Reasoning.Efforts {
				efforts = append(efforts, effort.ID)
			}
			models = append(models, dsh.Model{Provider: group.ID, ID: model.ID, Name: model.Name, Efforts: efforts})
		}
	}
	return models
}

// CommandReply is the value of commands/execute. An unknown command has none.
type CommandReply struct {
	Result *struct{ Kind, Text string }
}

// Text is what the command said, or why it did not run.
func (r CommandReply) Text(line string) (string, error) {
	name, _, _ := strings.Cut(line, " ")
	switch {
	case r.Result == nil:
		return "", dsh.Errorf("unknown-command", "this session's preset has no %s command.", name).
			WithRemedy("Use a session of the standard preset.")
	case r.Result.Kind != "success":
		return "", Fault{Code: "command-refused", Message: name + ": " + r.Result.Text}.Err()
	}
	return r.Result.Text, nil
}

// Text is a text part of a prompt.
type Text struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// Prompt is the part of a prompt request that both wires have.
type Prompt struct {
	SessionID string `json:"sessionId"`
	Mode      string `json:"mode"`
	Content   []Text `json:"content"`
}

// NewPrompt makes a prompt of one text.
func NewPrompt(session, text string, steer bool) Prompt {
	prompt := Prompt{SessionID: session, Mode: "queue", Content: []Text{{"text", text}}}
	if steer {
		prompt.Mode = "steer"
	}
	return prompt
}

// Replacement is the request that writes a setting.
type Replacement struct {
	Namespace string          `json:"ns"`
	Section   json.RawMessage `json:"section"`
	Revision  int             `json:"expectedRevision"`
}

// NewReplacement writes back a setting's user section; having none is written as an empty one.
func NewReplacement(setting dsh.Setting) Replacement {
	section := setting.User
	if len(section) == 0 || string(section) == "null" {
		section = json.RawMessage("{}")
	}
	return Replacement{setting.Namespace, section, setting.Revision}
}

// KeyNames is the request that asks which credentials are set.
type KeyNames struct {
	Refs []string `json:"refs"`
}

// Keys is the reply to KeyNames.
type Keys map[string]struct{ Configured bool }

// Removal is the request that takes a message out of a queue.
type Removal struct {
	SessionID string `json:"sessionId"`
	ItemID    string `json:"itemId"`
	Action    struct {
		Kind string `json:"kind"`
	} `json:"action"`
}

// NewRemoval makes a Removal.
func NewRemoval(session, messageID string) Removal {
	removal := Removal{SessionID: session, ItemID: messageID}
	removal.Action.Kind = "remove"
	return removal
}

// Interruption is the request that ends a subagent's turn.
type Interruption struct {
	Parent string `json:"parentSessionId"`
	Child  string `json:"childSessionId"`
	Mode   string `json:"mode"`
}

// NewInterruption makes an Interruption, in the one mode that DSH takes.
func NewInterruption(parent, subagent string) Interruption {
	return Interruption{parent, subagent, "continuable"}
}

// Answers is the reply to a set of questions.
type Answers struct {
	Answers []dsh.Answer `json:"answers"`
}

// NotPending is the failure of a reply that came too late.
func NotPending() error {
	return Fault{Code: dsh.CodeNotPending, Message: "it is no longer pending: it was answered elsewhere or withdrawn."}.Err()
}
