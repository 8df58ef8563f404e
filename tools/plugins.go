package tools

import (
	"cmp"
	"context"
	"slices"

	"dshbridge/dsh"
	"dshbridge/dsh/companion"
	"dshbridge/mcp"
	"dshbridge/tools/internal/plugin"
	"dshbridge/tools/session"
)

func (b *bridge) addPluginTools() {
	b.addPluginInspectTools()
	b.addPluginChangeTools()
	b.addSavedPluginTools()
	b.addPluginCallTool()
}

type ownerArgs struct {
	SessionID string `json:"sessionId,omitempty" help:"The owner, if several are live"`
}

func (a ownerArgs) namedSession() string { return a.SessionID }

func (a *ownerArgs) taskIDs() []*string { return []*string{&a.SessionID} }

type pluginArgs struct {
	PluginID string `json:"pluginId"`
	ownerArgs
}

// An owner is the live session whose plugins a call is about, and the way to them.
type owner struct {
	*companion.Conn
	session string
	saved   plugin.Manager
}

// addOwned adds a tool whose handler needs an owner.
func addOwned[A interface{ namedSession() string }, R any](b *bridge, tool mcp.Tool, run func(owner, context.Context, A) (R, error)) {
	add(b, tool, func(ctx context.Context, args A) (r R, err error) {
		o, err := b.connectCompanion(ctx)
		if err == nil {
			o.session, err = b.liveOwner(ctx, o.Conn, args.namedSession())
		}
		if err != nil {
			return r, err
		}
		return run(o, ctx, args)
	})
}

// connectCompanion gives an owner whose session is yet to be chosen.
func (b *bridge) connectCompanion(ctx context.Context) (o owner, err error) {
	// This settles DSH's address, and starts DSH if the bridge is to.
	if _, err = b.DSH.Reach(ctx); err != nil {
		return o, err
	}
	o.Conn, err = b.Companion.ConnectFull(ctx, b.DSH.URL())
	o.saved = plugin.Manager{Runner: o.Conn, Store: plugin.Store{Dir: b.PluginDir}}
	return o, err
}

// liveOwner chooses the owner's session, and makes it live if it is a stored one.
func (b *bridge) liveOwner(ctx context.Context, conn *companion.Conn, named string) (string, error) {
	live, err := conn.Sessions(ctx)
	if err != nil {
		return "", err
	}
	if named = cmp.Or(named, b.DefaultSession); named == "" {
		return b.onlyOpenSession(ctx, live)
	}
	if !slices.Contains(live, named) {
		err = b.DSH.Load(ctx, named)
	}
	return named, err
}

const (
	codeNoSession    = "no-session"
	codeManySessions = "many-sessions"
)

// ownerUnclear reports whether err says that no session is open, or several.
func ownerUnclear(err error) bool {
	return dsh.CodeOf(err) == codeNoSession || dsh.CodeOf(err) == codeManySessions
}

// onlyOpenSession finds, among live sessions, the one that is not closed. DSH keeps an archived session live.
func (b *bridge) onlyOpenSession(ctx context.Context, live []string) (string, error) {
	if len(live) > 0 {
		archived, err := b.DSH.Archived(ctx)
		if err != nil {
			return "", err
		}
		live = slices.DeleteFunc(slices.Clone(live), func(id string) bool {
			r, _ := b.Store.FindTask(id) // a DSH without an archive cannot tell that it is closed
			return slices.Contains(archived, id) || dsh.IsHidden(id) || r != nil && r.IsClosed()
		})
	}
	switch len(live) {
	case 0:
		return "", dsh.Errorf(codeNoSession, "no live DSH session. Open one in DSH's page, or pass a stored one as sessionId.")
	case 1:
		return live[0], nil
	}
	return "", dsh.Errorf(codeManySessions, "multiple live DSH sessions: %s. Pass one as sessionId, or set DSH_MCP_DEFAULT_SESSION.", namesOfSome(live))
}

// chooseSession is the owner that dsh_status reports. One that is named may be a stored one, and is not made live.
func (b *bridge) chooseSession(ctx context.Context, named string, sessions []dsh.Listed) (string, error) {
	if named = cmp.Or(named, b.DefaultSession); named != "" {
		found, err := session.Among(sessions, named)
		return found.ID, err
	}
	return b.onlyOpenSession(ctx, liveIDs(sessions))
}

func liveIDs(sessions []dsh.Listed) []string {
	ids := []string{}
	for _, s := range sessions {
		if s.Live {
			ids = append(ids, s.ID)
		}
	}
	return ids
}

// pluginStatus is the companion's share of dsh_status. The session is empty if none could be chosen.
func (b *bridge) pluginStatus(ctx context.Context, session string) (state companion.State, plugins int) {
	state = b.Companion.State(ctx, b.DSH.URL())
	if session == "" || !state.Usable() {
		return state, 0
	}
	conn, err := b.Companion.Connect(ctx, b.DSH.URL())
	var owned []companion.Plugin
	if err == nil {
		owned, err = conn.Plugins(ctx, session)
	}
	if err != nil && !companion.HasCode(err, companion.CodeNotLive) { // A stored session has none, and is not made live.
		state.Detail += ", but the plugins could not be counted: " + err.Error()
	}
	return state, len(owned)
}

// advise adds to a companion's error what to do next.
func advise(err error, advice string) error {
	f := failureOf(err)
	f.Message += ". " + advice
	return f
}
