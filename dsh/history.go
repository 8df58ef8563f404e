package dsh

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// statsWindow is how many of the newest messages Stats counts.
const statsWindow = 50

// Stats is a session's totals, and the size of its recent history.
type Stats struct {
	Projections Projections
	Messages    int
	More        bool // there are older messages than those counted
}

// Stats reads a session without making it live, where DSH allows.
func (c *Client) Stats(ctx context.Context, session string) (Stats, error) {
	return repeatable(ctx, c, func(conn *connection) (stats Stats, err error) {
		page, err := conn.Page(ctx, session, Newest, statsWindow)
		if err != nil {
			return stats, err
		}
		for _, event := range page.Events {
			if (event.Type == "user/message" || event.Type == "assistant/message") && !event.replacesHistory() {
				stats.Messages++
			}
		}
		stats.More = page.More
		stats.Projections, err = conn.Projections(ctx, session)
		return stats, err
	})
}

// Transcript is a session's conversation as text: one turn, or all of them for 0. It only ever
// grows at its end.
func (c *Client) Transcript(ctx context.Context, session string, turn int, tools bool) (string, error) {
	return repeatable(ctx, c, func(conn *connection) (string, error) { return readTranscript(ctx, conn, session, turn, tools) })
}

func readTranscript(ctx context.Context, conn *connection, session string, turn int, tools bool) (string, error) {
	var sections []string // newest first
	for size, before := firstPage, Newest; ; {
		page, err := size.read(ctx, conn, session, before)
		if err != nil {
			return "", err
		}
		for _, event := range slices.Backward(page.Events) {
			if text := transcriptSection(event, tools); text != "" {
				sections = append(sections, text)
			}
			if turn == 0 || event.Type != "turn/start" {
				continue
			}
			switch started, _ := decode[turnStarted](event.Data); {
			case started.Turn == turn:
				return joinBackward(sections), nil
			case started.Turn < turn:
				return "", Errorf(CodeInvalid, "session %s has no turn %d. Its last is turn %d.", session, turn, started.Turn)
			}
			sections = nil
		}
		if !page.More {
			break
		}
		before = page.Events[0].Seq
	}
	if turn > 0 {
		return "", Errorf(CodeInvalid, "session %s has no turn %d.", session, turn).
			WithRemedy("Leave turn out to read all that it has.")
	}
	return joinBackward(sections), nil
}

func joinBackward(sections []string) string {
	slices.Reverse(sections)
	return strings.Join(sections, "")
}

// transcriptSection is an event as a reader wants it, or empty.
func transcriptSection(event Event, tools bool) string {
	section := func(heading, body string) string {
		if strings.TrimSpace(body) == "" {
			return ""
		}
		return "### " + heading + "\n" + body + "\n\n"
	}
	if event.replacesHistory() {
		return ""
	}
	switch f := factOf(event).(type) {
	case turnStarted:
		return fmt.Sprintf("## Turn %d\n\n", f.Turn)
	case said:
		return section("Assistant", f.text)
	case turnEnded:
		status, reason := f.ending()
		return section("Ended: "+string(status), reason)
	case ToolCall:
		if tools {
			return section("Tool call: "+f.Name, string(f.Arguments))
		}
	case approvalDecided:
		if tools {
			return section("Approval", string(f.Outcome))
		}
	}
	switch {
	case event.Type == "user/message":
		m, _ := decode[userMessage](event.Data)
		if m.Source.Kind == "user" {
			return section("User", m.Content.text())
		}
		// A notice or a schedule starts a turn; the other kinds are context that only the model needs.
		if m.Source.Form == "notice" || m.Source.Kind == "schedule" {
			return section("Notice from DSH", m.Content.text())
		}
	case event.Type == "tool/result" && tools:
		text, failed := readResult(event.Data)
		if failed {
			return section("Tool error", text)
		}
		return section("Tool result", text)
	}
	return ""
}

// A resultPart is a tool's result or a part of it. Before log format 4 the text lies one level deeper.
type resultPart struct {
	Type, Text string
	Content    []resultPart
	IsError    bool
}

// readResult reads what a call returned. A result of an unknown shape counts as failed.
func readResult(data json.RawMessage) (text string, failed bool) {
	raw, err := decode[struct{ Message resultPart }](data)
	result := raw.Message
	if len(result.Content) > 0 && result.Content[0].Type == "tool-result" {
		result = result.Content[0]
	}
	for _, part := range result.Content {
		text += part.Text
	}
	return text, raw.Message.IsError || result.IsError || err != nil || len(result.Content) == 0
}
