package dsh

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"
)

// Listed is a session, and the status of its turn if one is pending.
type Listed struct {
	Session
	Status Status
}

// Sessions lists the sessions that take prompts, which subagents do not, newest first.
// A side chat or a hidden session is listed only while it runs, since it can then change files or wait for a decision.
func (c *Client) Sessions(ctx context.Context) ([]Listed, error) {
	return repeatable(ctx, c, func(conn *connection) ([]Listed, error) { return conn.listed(ctx) })
}

func (c *connection) listed(ctx context.Context) ([]Listed, error) {
	var listed []Listed
	if err := c.eachSession(ctx, func(s Session) {
		hidden := s.Side || IsHidden(s.ID)
		if s.Parent == "" && (!hidden || s.Running) {
			listed = append(listed, Listed{Session: s})
		}
	}); err != nil {
		return nil, err
	}
	for i, s := range listed { // now that all subagents are known, whose asks count as their parent's
		listed[i].Status = c.statusOf(s.Session)
	}
	slices.SortStableFunc(listed, func(a, b Listed) int { return cmp.Compare(b.UpdatedAt, a.UpdatedAt) })
	return listed, nil
}

func (c *connection) statusOf(s Session) Status {
	if !s.Running {
		return ""
	}
	status := Running
	for _, ask := range c.asksOf(s.ID) {
		if len(ask.Questions) == 0 {
			return AwaitingApproval
		}
		status = AwaitingAnswer
	}
	return status
}

// Created is a new session.
type Created struct {
	ID        string
	Preset    string
	Workspace Workspace
}

// Create starts a session in an existing folder, which it registers as a workspace if DSH has those.
func (c *Client) Create(ctx context.Context, path, preset string) (Created, error) {
	return c.create(ctx, path, preset, "")
}

// Recreate makes a session again under its id. DSH stores none before its first prompt, so a restart loses those.
func (c *Client) Recreate(ctx context.Context, id, path, preset string) error {
	created, err := c.create(ctx, path, preset, id)
	if err == nil && created.ID != id {
		return Errorf(CodeProtocol, "DSH has lost session %s, and would not make it again under that id.", id)
	}
	return err
}

func (c *Client) create(ctx context.Context, path, preset, id string) (created Created, err error) {
	conn, err := c.connect(ctx)
	if err != nil {
		return created, err
	}
	for _, reuse := range []bool{true, false} {
		created.Workspace, err = conn.workspace(ctx, path, reuse)
		if IsMismatch(err) {
			created.Workspace = Workspace{Path: path}
		} else if err != nil {
			return created, err
		}
		created.ID, created.Preset, err = conn.Create(ctx, NewSession{ID: id, In: created.Workspace, Preset: preset})
		// The user may have removed a remembered workspace since.
		if code := CodeOf(err); !strings.HasPrefix(code, "workspace") || !strings.HasSuffix(code, "not-found") {
			break
		}
	}
	if err == nil {
		conn.markCreated(created.ID)
		conn.notePreset(created.ID, created.Preset)
	}
	return created, err
}

// hiddenPrefix starts the ids of CreateHidden. A title would not do: DSH lists none for a stored session without a turn.
const hiddenPrefix = "session-dshbridge-"

// IsHidden reports whether a session is one of CreateHidden.
func IsHidden(session string) bool { return strings.HasPrefix(session, hiddenPrefix) }

// CreateHidden starts a session in an existing folder, for the companion to run commands in. It must
// never be prompted: DSH's page leaves out a session that has had no turn, and so does Sessions with
// this one. It belongs to no workspace, so the page does not reuse it as a new session.
func (c *Client) CreateHidden(ctx context.Context, path string) (string, error) {
	conn, err := c.connect(ctx)
	if err != nil {
		return "", err
	}
	session, _, err := conn.Create(ctx, NewSession{ID: hiddenPrefix + strings.ToLower(rand.Text()), In: Workspace{Path: path}})
	if err != nil {
		return "", err
	}
	conn.markCreated(session)
	return session, nil
}

// Fork starts a session with a copy of another's finished turns, in the same folder.
func (c *Client) Fork(ctx context.Context, parent string) (string, error) {
	conn, err := c.connect(ctx)
	if err != nil {
		return "", err
	}
	session, err := conn.Fork(ctx, parent)
	if err == nil {
		conn.markCreated(session)
	}
	return session, err
}

func (c *connection) markCreated(session string) {
	w := c.watch(session)
	defer w.release()
	c.mu.Lock()
	defer c.mu.Unlock()
	w.createdHere = true
}

// Projections reads a live session's, and follows its log for the calls that are likely to come.
func (c *Client) Projections(ctx context.Context, session string) (Projections, error) {
	return repeatable(ctx, c, func(conn *connection) (Projections, error) {
		w := conn.watch(session)
		defer w.release()
		if err := w.catchUp(ctx); err != nil {
			return nil, err
		}
		return conn.Projections(ctx, session)
	})
}

// Load makes a stored session live.
func (c *Client) Load(ctx context.Context, session string) error {
	return c.do(ctx, func(wire Wire) error { return wire.Load(ctx, session) })
}

// Rename sets a session's title.
func (c *Client) Rename(ctx context.Context, session, title string) error {
	return c.do(ctx, func(wire Wire) error { return wire.Rename(ctx, session, title) })
}

// Archive files a session away. On a DSH without an archive it stays where it is.
func (c *Client) Archive(ctx context.Context, session string) error {
	return unlessMismatch(c.do(ctx, func(wire Wire) error { return wire.Archive(ctx, session) }))
}

// CheckArchive fails with CodeArchived if a session takes no prompts because it is archived.
func (c *Client) CheckArchive(ctx context.Context, session string) error {
	return c.do(ctx, func(wire Wire) error { return wire.CheckArchive(ctx, session) })
}

// Unarchive lets an archived session take prompts again. Before DSH 0.1.7 it does anyway, and stays archived.
func (c *Client) Unarchive(ctx context.Context, session string) error {
	return c.do(ctx, func(wire Wire) error { return wire.Unarchive(ctx, session) })
}

// Command runs a slash command in a session, and returns what it said.
func (c *Client) Command(ctx context.Context, session, line string) (string, error) {
	conn, err := c.connect(ctx)
	if err != nil {
		return "", err
	}
	return conn.Command(ctx, session, line)
}

func (c *Client) do(ctx context.Context, request func(Wire) error) error {
	conn, err := c.connect(ctx)
	if err != nil {
		return err
	}
	return request(conn.Wire)
}
