package tools

import (
	"context"
	"encoding/json"

	"dshbridge/dsh"
	"dshbridge/mcp"
)

func (b *bridge) addSessionTools() {
	add(b, mcp.Tool{
		Name: "dsh_list_workspaces", Title: "List workspaces", ReadOnly: true, Idempotent: true,
		Description: "List the folders that DSH knows, with their sessions.",
	}, b.listWorkspaces)
	add(b, mcp.Tool{
		Name: "dsh_create_session", Title: "Create a session",
		Description: "Start a DSH session in a folder, on DSH's default model unless one is given. Reuse it for related prompts: its context is cached.",
	}, b.createSession)
	add(b, mcp.Tool{
		Name: "dsh_resume_session", Title: "Resume a session", Idempotent: true,
		Description: "Make a stored session live again, and show its model and totals.",
	}, b.resumeSession)
	add(b, mcp.Tool{
		Name: "dsh_update_session", Title: "Change a session", Destructive: true, OpenWorld: true,
		Description: "Change a session's settings, and get those in force. Another model starts with a cold cache.",
	}, b.updateSession)
	add(b, mcp.Tool{
		Name: "dsh_get_session_stats", Title: "Session statistics", ReadOnly: true, Idempotent: true,
		Description: "Get a session's token totals, cache reads and context pressure.",
	}, b.sessionStats)
}

// totals are a session's, as DSH gives them.
type totals struct {
	TokenUsage   json.RawMessage `json:"tokenUsage"`
	SessionStats json.RawMessage `json:"sessionStats"`
}

func totalsOf(p dsh.Projections) totals { return totals{p["tokenUsage"], p["sessionStats"]} }

type summary struct {
	success
	SessionID    string  `json:"sessionId"`
	Title        *string `json:"title"`
	MessageCount int     `json:"messageCount"`
	HasMore      bool    `json:"hasMore"`
	totals
}

func summaryOf(session string, stats dsh.Stats) summary {
	return summary{ok, session, orNull(stats.Projections.Title()), stats.Messages, stats.More, totalsOf(stats.Projections)}
}

type statsResult struct {
	summary
	ContextPressure json.RawMessage `json:"contextPressure"`
	Projections     dsh.Projections `json:"projections"`
}

func (b *bridge) sessionStats(ctx context.Context, args sessionArgs) (statsResult, error) {
	stats, err := b.DSH.Stats(ctx, args.SessionID)
	return statsResult{summaryOf(args.SessionID, stats), stats.Projections["contextPressure"], stats.Projections}, err
}

type resumeResult struct {
	summary
	Model         dsh.Selection `json:"model"`
	SelectedModel dsh.Selection `json:"selectedModel"`
	Note          string        `json:"note"`
}

func (b *bridge) resumeSession(ctx context.Context, args sessionArgs) (resumeResult, error) {
	if err := b.DSH.Load(ctx, args.SessionID); err != nil {
		return resumeResult{}, err
	}
	model, err := b.DSH.Model(ctx, args.SessionID)
	if err != nil {
		return resumeResult{}, err
	}
	note := "The session is live. dsh_send_message continues it, with its history."
	if err := b.DSH.CheckArchive(ctx, args.SessionID); dsh.CodeOf(err) == dsh.CodeArchived {
		note = "The session is archived, so it takes no prompts. Restore it in DSH's page, or call dsh_delegate with fork_from."
	} else if err != nil {
		return resumeResult{}, err
	}
	stats, err := b.DSH.Stats(ctx, args.SessionID)
	return resumeResult{summaryOf(args.SessionID, stats), model, model, note}, err
}
