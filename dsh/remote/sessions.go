package remote

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"dshbridge/dsh"
	"dshbridge/dsh/internal/link"
)

func (w *wire) Workspaces(ctx context.Context) (dsh.Workspaces, error) {
	var baseline struct{ Value dsh.Workspaces }
	err := w.peek(ctx, "workspace/follow", nothing, &baseline)
	return baseline.Value, err
}

func (w *wire) AddWorkspace(ctx context.Context, path string) (dsh.Workspace, error) {
	var value struct{ Workspace dsh.Workspace }
	err := w.read(ctx, "workspace/create", request{struct {
		Path string `json:"path"`
	}{path}}, &value)
	return value.Workspace, err
}

func (w *wire) RemoveWorkspace(ctx context.Context, id string) error {
	return w.write(ctx, "workspace/delete", request{link.WorkspaceID{ID: id}}, nil)
}

type row struct {
	link.Row
	AgentAvailable *bool // from 0.1.7
}

func (w *wire) eachRow(ctx context.Context, visit func(row)) error {
	args := struct {
		Request struct{} `json:"_request"`
	}{}
	return w.route("session/list", func(path string) error {
		return link.EachItem(ctx, w.Link, link.Request{Method: path, Payload: payload{args}, Repeatable: true}, visit)
	})
}

func (w *wire) EachSession(ctx context.Context, visit func(dsh.Session)) error {
	var loaded *control
	var controlErr error
	err := w.eachRow(ctx, func(r row) {
		if r.AgentAvailable == nil {
			if loaded == nil {
				loaded = new(control)
				*loaded, controlErr = w.control(ctx)
			}
			_, live := loaded.Projections[r.SessionID]
			r.AgentAvailable = &live
		}
		session := r.Session(*r.AgentAvailable)
		session.Preset = cmp.Or(r.Projections.Values.Preset(), r.AgentPreset)
		visit(session)
	})
	return cmp.Or(err, controlErr)
}

const presetNotFound = "agent-preset/not-found"

func (w *wire) Create(ctx context.Context, wanted dsh.NewSession) (session, usedPreset string, err error) {
	var value struct{ SessionID, AgentPreset string }
	create := func() error {
		return w.write(ctx, "session/create", request{link.Creation(wanted)}, &value)
	}
	err = create()
	wanted.Preset = otherName(wanted.Preset)
	if wanted.Preset != "" && dsh.CodeOf(err) == presetNotFound {
		err = create()
	}
	if session = unattachedSession(err); session != "" {
		values, err := w.Projections(ctx, session)
		return session, values.Preset(), err
	}
	return value.SessionID, value.AgentPreset, namingPresets(err)
}

// namingPresets puts the presets that DSH has into its refusal of one, which gives them as details alone.
func namingPresets(err error) error {
	if e, ok := errors.AsType[*dsh.Error](err); ok && e.Code == presetNotFound {
		if available := parse[struct{ Available []string }](e.Details).Available; len(available) > 0 {
			e.Message += "."
			e.Remedy = "Use one of: " + strings.Join(available, ", ") + "."
		}
	}
	return err
}

// otherName knows the one preset that DSH has renamed.
func otherName(preset string) string {
	return map[string]string{"code": "ptc", "ptc": "code"}[preset]
}

// unattachedSession names a session that DSH made but failed to list under its workspace. It works all the same.
func unattachedSession(err error) string {
	if e, ok := errors.AsType[*dsh.Error](err); ok && e.Code == "session/workspace-attach-failed" {
		return parse[inSession](e.Details).SessionID
	}
	return ""
}

func (w *wire) Fork(ctx context.Context, session string) (string, error) {
	var value inSession
	err := w.write(ctx, "session/fork", request{inSession{session}}, &value)
	fork := cmp.Or(value.SessionID, unattachedSession(err))
	if fork == "" {
		return "", err
	}
	if err := w.dropInherited(ctx, fork); err != nil {
		return "", err
	}
	return fork, nil
}

type toAgent struct {
	AgentID string `json:"agentId"`
}

// Load lists the session's commands: there is no call of its own, and following stopped loading in 0.2.2.
func (w *wire) Load(ctx context.Context, session string) error {
	return w.read(ctx, "commands/list", toAgent{session}, nil)
}

func (w *wire) Rename(ctx context.Context, session, title string) error {
	return w.write(ctx, "session/rename", request{struct {
		inSession
		Title string `json:"title"`
	}{inSession{session}, title}}, nil)
}

func (w *wire) Command(ctx context.Context, session, line string) (string, error) {
	args := struct {
		toAgent
		Line        string     `json:"line"`
		Attachments []struct{} `json:"submittedAttachments,omitzero"`
		Images      []struct{} `json:"images,omitzero"`
	}{toAgent: toAgent{session}, Line: line, Attachments: []struct{}{}}
	var reply link.CommandReply
	err := w.write(ctx, "commands/execute", args, &reply)
	// The key had another name at first, and a call with wrong keys fails before anything runs.
	if dsh.CodeOf(err) == "gateway/arguments-invalid" {
		args.Attachments, args.Images = nil, []struct{}{}
		err = w.write(ctx, "commands/execute", args, &reply)
	}
	if err != nil {
		return "", err
	}
	return reply.Text(line)
}
