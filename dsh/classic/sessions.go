package classic

import (
	"context"
	"strings"

	"dshbridge/dsh"
	"dshbridge/dsh/internal/link"
)

func (w *wire) Workspaces(ctx context.Context) (list dsh.Workspaces, err error) {
	err = w.read(ctx, "workspace.list", nothing, &list)
	return list, err
}

func (w *wire) AddWorkspace(ctx context.Context, path string) (dsh.Workspace, error) {
	var value struct{ Workspace dsh.Workspace }
	err := w.read(ctx, "workspace.create", struct {
		Path string `json:"path"`
	}{path}, &value)
	return value.Workspace, err
}

func (w *wire) RemoveWorkspace(ctx context.Context, id string) error {
	return w.write(ctx, "workspace.delete", link.WorkspaceID{ID: id}, nil)
}

func (w *wire) EachSession(ctx context.Context, visit func(dsh.Session)) error {
	return link.EachItem(ctx, w.Link, link.Request{Method: "session.list", Payload: nothing, Repeatable: true}, func(row link.Row) {
		w.mu.Lock()
		live := w.live[row.SessionID]
		w.mu.Unlock()
		visit(row.Session(live))
	})
}

func (w *wire) Create(ctx context.Context, wanted dsh.NewSession) (session, usedPreset string, err error) {
	var value struct{ SessionID, AgentPreset string }
	err = w.write(ctx, "session.create", link.Creation(wanted), &value)
	return value.SessionID, value.AgentPreset, w.loaded(value.SessionID, err)
}

func (w *wire) Fork(ctx context.Context, session string) (string, error) {
	var value struct{ SessionID string }
	err := w.write(ctx, "session.fork", inSession{session}, &value)
	return value.SessionID, w.loaded(value.SessionID, err)
}

// Load asks for the session's model: there is no call of its own.
func (w *wire) Load(ctx context.Context, session string) error {
	_, err := w.Model(ctx, session)
	return err
}

// loaded notes a session that a call has made live, since the reply can pass the frame that says so.
func (w *wire) loaded(session string, err error) error {
	if err == nil {
		w.setLive(session, true)
	}
	return err
}

func (w *wire) Rename(ctx context.Context, session, title string) error {
	return w.loaded(session, w.write(ctx, "session.rename", struct {
		inSession
		Title string `json:"title"`
	}{inSession{session}, title}, nil))
}

func (w *wire) Archive(ctx context.Context, session string) error {
	return w.write(ctx, "workspace.archiveSession", inSession{session}, nil)
}

// CheckArchive finds nothing, since an archived session takes prompts all the same.
func (w *wire) CheckArchive(context.Context, string) error { return nil }

func (w *wire) Unarchive(context.Context, string) error { return nil }

func (w *wire) Command(ctx context.Context, session, line string) (string, error) {
	var request struct {
		Args struct {
			AgentID string     `json:"agentId"`
			Line    string     `json:"line"`
			Images  []struct{} `json:"images,omitzero"`
		} `json:"args"`
	}
	request.Args.AgentID, request.Args.Line, request.Args.Images = session, line, []struct{}{}
	var reply link.CommandReply
	err := w.write(ctx, "commands/execute", request, &reply)
	// Before rc.8 there is no such key, and a call with wrong keys fails before anything runs.
	if dsh.CodeOf(err) == "internal" && strings.Contains(err.Error(), `"images"`) {
		request.Args.Images = nil
		err = w.write(ctx, "commands/execute", request, &reply)
	}
	if w.loaded(session, err) != nil {
		return "", err
	}
	return reply.Text(line)
}
