package tools

import (
	"context"

	"dshbridge/dsh/companion"
	"dshbridge/mcp"
	"dshbridge/tools/internal/clip"
)

func (b *bridge) addStatusTools() {
	add(b, mcp.Tool{
		Name: "dsh_status", Title: "DSH status", ReadOnly: true, Idempotent: true,
		Description: "Check the link to DeepSeek Harness (DSH), and see its live sessions.",
	}, b.status)
	add(b, mcp.Tool{
		Name: "dsh_sessions", Title: "List sessions", ReadOnly: true, Idempotent: true,
		Description: "List DSH's live sessions, newest first, with what each is doing.",
	}, b.listSessions)
}

type statusArgs struct {
	SessionID string `json:"sessionId,omitempty" help:"Whose plugins to count"`
}

func (a *statusArgs) taskIDs() []*string { return []*string{&a.SessionID} }

type statusResult struct {
	success
	Server struct {
		Name    string `json:"name"`
		Version string `json:"version"`
	} `json:"server"`
	ProtocolPath           *string  `json:"protocolPath"`
	DefaultSessionID       *string  `json:"defaultSessionId"`
	LiveSessions           []string `json:"liveSessions"`
	OmittedLiveSessions    int      `json:"omittedLiveSessions,omitempty"`
	Session                *string  `json:"session"`
	SessionResolutionError *string  `json:"sessionResolutionError"`
	PluginCount            int      `json:"pluginCount"`
	DSH                    struct {
		URL            string          `json:"url"`
		Wire           string          `json:"wire"`
		Companion      bool            `json:"companion"`
		CompanionState companion.State `json:"companionState"`
	} `json:"dsh"`
}

func (b *bridge) status(ctx context.Context, args statusArgs) (r statusResult, err error) {
	if r.DSH.Wire, err = b.DSH.Reach(ctx); err != nil {
		return r, err
	}
	sessions, err := b.DSH.Sessions(ctx)
	if err != nil {
		return r, err
	}
	r.success, r.DSH.URL = ok, b.DSH.URL()
	r.Server.Name, r.Server.Version = serverName, b.Version
	r.ProtocolPath, r.DefaultSessionID = orNull(b.HTTPPath), orNull(b.DefaultSession)
	session, err := b.chooseSession(ctx, args.SessionID, sessions)
	if err != nil {
		r.SessionResolutionError = new(err.Error())
	}
	r.Session = orNull(session)
	r.DSH.CompanionState, r.PluginCount = b.pluginStatus(ctx, session)
	r.DSH.Companion = r.DSH.CompanionState.Usable()
	live := liveIDs(sessions)
	r.LiveSessions = clip.List(live, b.MaxResult-clip.Size(r)-forOmitted)
	r.OmittedLiveSessions = len(live) - len(r.LiveSessions)
	return r, nil
}
