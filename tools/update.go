package tools

import (
	"context"

	"dshbridge/tools/session"
)

type updateArgs struct {
	sessionArgs
	settingArgs
	PlanMode *bool `json:"plan_mode,omitempty" help:"Plan first. Only read-only stops writes"`
	Compact  bool  `json:"compact,omitempty" help:"Replace old history by a summary"`
}

type updateResult struct {
	success
	inForce
	Title      string `json:"title"`
	PlanMode   bool   `json:"planMode"`
	Compaction string `json:"compaction,omitempty"` // what DSH said of it
}

func (b *bridge) updateSession(ctx context.Context, args updateArgs) (updateResult, error) {
	now, err := b.sessions.Update(ctx, args.SessionID, session.Update{Settings: args.settings(), PlanMode: args.PlanMode, Compact: args.Compact})
	if err == nil {
		b.Tasks.NoteSettings(ctx, args.SessionID, args.settings(), now.Settings)
	}
	return updateResult{ok, inForceOf(args.SessionID, now.Settings), now.Title, now.PlanMode, now.Compaction}, err
}
