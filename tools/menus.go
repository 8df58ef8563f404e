package tools

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"time"

	"dshbridge/dsh"
	"dshbridge/mcp"
	"dshbridge/tools/internal/clip"
	"dshbridge/tools/remedy"
)

const (
	sessionURI = "dsh://sessions/"
	// Clients list resources unasked, at their start, so a silent DSH must not hold them up.
	menuWithin = time.Second
)

// addMenus adds what a person picks from the client's own menus.
func (b *bridge) addMenus() {
	if b.offers("delegation") {
		mcp.AddPrompt(b.server, mcp.Prompt{
			Name: "delegate", Title: "Delegate to DSH", Description: "Hand a task to DSH in a private copy, review its changes and take them",
		}, delegatePrompt)
		mcp.AddPrompt(b.server, mcp.Prompt{
			Name: "review", Title: "Review a DSH task", Description: "Review what a delegated task changed",
		}, reviewPrompt)
		b.addResource("diff", "text/x-diff", "What a delegated task has changed", func(ctx context.Context, session string) (string, error) {
			return b.Tasks.Diff(ctx, session, "")
		})
	}
	if b.offers("delegation") || b.offers("sessions") {
		b.addResource("transcript", "text/markdown", "A session's prompts and answers", func(ctx context.Context, session string) (string, error) {
			return b.DSH.Transcript(ctx, session, 0, false)
		})
		b.server.ListLegacyResources(b.listResources)
		b.server.Complete("session_id", b.sessionIDs)
	}
}

type delegatePromptArgs struct {
	Task          string `json:"task" help:"What DSH should do"`
	WorkspacePath string `json:"workspace_path,omitempty" help:"The folder; by default the current project"`
}

func delegatePrompt(_ context.Context, _ mcp.Caller, args delegatePromptArgs) ([]mcp.Message, error) {
	return userSays("Hand the task below to DSH with dsh_delegate, in %s. "+
		"The agent sees none of this conversation, so write it a complete prompt: the goal, the files, and how to check the work. "+
		"Follow each result's `next` until the turn ends. Then read dsh_get_changes, send corrections with dsh_send_message if need be, "+
		"and finish with dsh_close_session, applying only what is right.\n\nThe task:\n%s",
		cmp.Or(args.WorkspacePath, "the current project's folder"), args.Task), nil
}

type reviewPromptArgs struct {
	SessionID string `json:"session_id" help:"The task's session"`
}

func reviewPrompt(_ context.Context, _ mcp.Caller, args reviewPromptArgs) ([]mcp.Message, error) {
	return userSays("Review the work of DSH session %q. Read what was asked with dsh_read_history, and every page of dsh_get_changes. "+
		"Judge the diff, not the agent's account of it: is it correct, complete and no more than was asked? "+
		"Tell me what you find, and whether to apply it, have it corrected or discard it. Change nothing yet.", args.SessionID), nil
}

func userSays(format string, args ...any) []mcp.Message {
	return []mcp.Message{{Role: "user", Content: mcp.Text(fmt.Sprintf(format, args...))}}
}

func (b *bridge) addResource(name, mimeType, description string, read func(context.Context, string) (string, error)) {
	template := mcp.Template{URI: sessionURI + "{session_id}/" + name, Name: name, Description: description, MIMEType: mimeType}
	b.server.AddTemplate(template, func(ctx context.Context, variables map[string]string) (mcp.Contents, error) {
		session := variables["session_id"]
		if err := b.Tasks.ResolveAll([]*string{&session}); err != nil {
			return mcp.Contents{}, err
		}
		text, err := read(ctx, session)
		if dsh.IsUnknownSession(err) || err != nil && remedy.From(err).Code == remedy.CodeNoTask {
			err = fmt.Errorf("%w: %w", mcp.ErrNotFound, failureOf(err))
		}
		return mcp.Contents{Text: text}, err
	})
}

// menuSessions is empty when DSH is not there. A menu never starts one.
func (b *bridge) menuSessions(ctx context.Context) []dsh.Listed {
	ctx, cancel := context.WithTimeout(ctx, menuWithin)
	defer cancel()
	if b.wouldStartDSH(ctx) {
		return nil
	}
	sessions, err := b.DSH.Sessions(ctx)
	if err != nil {
		b.Log.Debug().Err(err).Msg("no sessions for the client's menu")
	}
	return sessions
}

func (b *bridge) listResources(ctx context.Context) (resources []mcp.Resource, _ error) {
	for _, s := range b.menuSessions(ctx) {
		if !s.Live {
			continue
		}
		uri, title := sessionURI+url.PathEscape(s.ID), clip.OneLine(cmp.Or(s.Projections.Title(), s.ID))
		resources = append(resources, mcp.Resource{URI: uri + "/transcript", Name: s.ID + " transcript", Title: "Transcript: " + title, Description: s.Cwd, MIMEType: "text/markdown"})
		if b.Tasks.IsTracked(s.ID) && b.offers("delegation") {
			resources = append(resources, mcp.Resource{URI: uri + "/diff", Name: s.ID + " diff", Title: "Changes: " + title, Description: s.Cwd, MIMEType: "text/x-diff"})
		}
	}
	return resources, nil
}

func (b *bridge) sessionIDs(ctx context.Context) (ids []string, _ error) {
	for _, s := range b.menuSessions(ctx) {
		ids = append(ids, s.ID)
	}
	return ids, nil
}
