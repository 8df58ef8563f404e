package dsh

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"strings"
)

// A fact is what one event tells about turns. The log formats differ in shape only where noted,
// so one reader serves both wires.
type fact any

type (
	// spliced changes one of a session's two queues.
	spliced struct {
		nextTurn       bool // else the queue that the running turn takes at its next step
		start, removed int
		discarded      bool // the removed messages were withdrawn, not taken by a turn
		inserted       []queued
	}
	queued struct {
		id     string
		key    string // the sender's name for it, if it came through the web API
		prompt bool   // not context that DSH adds by itself
		endOf  string // the subagent whose end it announces
		byJob  bool   // it announces the end of a job
		digest [sha256.Size]byte
		// unnoted is the digest of the text without its Prompt.Note.
		unnoted [sha256.Size]byte
	}
	turnStarted struct{ Turn int }
	stepStarted struct{ Turn, Step int }
	// modelFixed is the first request: until then a session follows the user's default model.
	modelFixed struct{}
	// said is the model's share of a step. A failed attempt has usage alone.
	said struct {
		turn    int
		text    string
		model   string
		usage   Usage
		attempt bool
	}
	// compacted is a request that DSH made by itself, to shorten the history.
	compacted       Charge
	returned        struct{ callID string }
	approvalAsked   struct{ ID, ToolName, CallID, Reason string }
	approvalDecided struct {
		ID      string
		Outcome Outcome
	}
	turnEnded struct {
		Turn   int
		Reason struct {
			Kind   string
			Error  struct{ Code, Message string }
			Reason struct{ Kind string }
		}
	}
	// seeded marks where a session was loaded, or where a fork leaves its parent.
	seeded struct{ Inherited bool }
	// delegated marks a subagent's log. The turns that ended before it are its parent's.
	delegated   struct{}
	goalChanged struct{ Operation string }
	// jobStarted and jobEnded are logged from 0.2.
	jobStarted struct {
		JobID    string
		ToolCall struct{ CallID, RootCallID string }
	}
	jobEnded struct{ JobID string }
	// unreadable is an event that a result depends on, in a shape that this bridge does not know.
	unreadable struct{ eventType string }
	// foundIdle is no event: the bridge saw that DSH had stopped working at this point of the log.
	foundIdle struct{ live bool }
)

// ToolCall is a call that the model made.
type ToolCall struct {
	ID        string
	Name      string
	Arguments json.RawMessage // always valid JSON
}

// content is a message's parts.
type content []struct{ Type, Text string }

func (c content) text() string {
	var parts []string
	for _, part := range c {
		if part.Type == "text" {
			parts = append(parts, part.Text)
		}
	}
	return strings.Join(parts, "")
}

// userMessage is a prompt or injected context, in a queue or in the conversation.
type userMessage struct {
	ID      string
	Content content
	Source  struct{ Kind, Plugin, Form, RPCID, SenderSessionID string }
}

// replacesHistory is true for the summaries that compaction adds, which nobody said.
func (e Event) replacesHistory() bool { return bytes.HasPrefix(e.SurfaceOp, []byte("{")) }

// factOf is nil for the events that say nothing about turns.
func factOf(event Event) fact {
	f, err := readFact(event)
	if err != nil {
		return unreadable{event.Type}
	}
	return f
}

func readFact(event Event) (fact, error) {
	switch event.Type {
	case "agent/inbox/spliced":
		return readSplice(event.Data)
	case "turn/start":
		return decode[turnStarted](event.Data)
	case "step/start":
		return decode[stepStarted](event.Data)
	case "request/header":
		return modelFixed{}, nil
	case "assistant/message":
		if !event.replacesHistory() {
			return readMessage(event.Data)
		}
	case "assistant/attempt":
		return readAttempt(event.Data), nil
	case "tool/call", "tool/code-dispatch-start", "tool/ptc-dispatch-start":
		return readCall(event.Data)
	case "tool/result", "tool/code-dispatch", "tool/ptc-dispatch":
		if !event.replacesHistory() {
			return readReturn(event.Data), nil
		}
	case "compaction/summary":
		request, _ := decode[compacted](event.Data)
		return request, nil
	case "approval/asked":
		return decode[approvalAsked](event.Data)
	case "approval/decided":
		return decode[approvalDecided](event.Data)
	case "turn/end":
		// Later kinds of reason may use the same keys otherwise. What is not understood is a failure.
		ended, _ := decode[turnEnded](event.Data)
		return ended, nil
	case "session/end-seed":
		return decode[seeded](event.Data)
	case "subagent/descriptor":
		return delegated{}, nil
	case "goal/change":
		change, _ := decode[goalChanged](event.Data)
		return change, nil
	case "job/registered":
		job, _ := decode[jobStarted](event.Data)
		return job, nil
	case "job/settled":
		job, _ := decode[jobEnded](event.Data)
		return job, nil
	}
	return nil, nil
}

func decode[T any](data json.RawMessage) (value T, err error) {
	err = json.Unmarshal(data, &value)
	return value, err
}

func readSplice(data json.RawMessage) (fact, error) {
	raw, err := decode[struct {
		Target, Outcome     string
		Start, RemovedCount uint16
		Inserted            []userMessage
	}](data)
	splice := spliced{
		nextTurn: raw.Target == "next-turn", start: int(raw.Start), removed: int(raw.RemovedCount), discarded: raw.Outcome != "",
	}
	for _, m := range raw.Inserted {
		text := m.Content.text()
		q := queued{id: m.ID, key: m.Source.RPCID, prompt: m.Source.Kind == "user", digest: digest(text)}
		q.byJob = cmp.Or(m.Source.Plugin, m.Source.Kind) == "tool-jobs"
		if m.Source.Kind == "subagent-settled" {
			q.endOf = m.Source.SenderSessionID
		}
		if end := strings.LastIndex(text, noteHeading); end >= 0 {
			q.unnoted = digest(text[:end])
		}
		splice.inserted = append(splice.inserted, q)
	}
	return splice, err
}

func digest(text string) [sha256.Size]byte { return sha256.Sum256([]byte(text)) }

func readMessage(data json.RawMessage) (said, error) {
	raw, err := decode[struct {
		Turn    int
		Message struct {
			Content content
			Source  struct{ Model string }
		}
		Usage Usage
	}](data)
	return said{turn: raw.Turn, text: raw.Message.Content.text(), model: raw.Message.Source.Model, usage: raw.Usage}, err
}

// readAttempt finds the tokens that a request cost although it gave no message.
func readAttempt(data json.RawMessage) said {
	raw, _ := decode[struct {
		Turn   int
		Stream []struct{ Chunk struct{ Usage *Usage } }
	}](data)
	attempt := said{turn: raw.Turn, attempt: true}
	for _, row := range raw.Stream {
		if row.Chunk.Usage != nil {
			attempt.usage = *row.Chunk.Usage
		}
	}
	return attempt
}

// readCall reads the model's own calls, whose arguments are JSON in a string, and those that its
// programs make under the code preset, whose arguments are plain.
func readCall(data json.RawMessage) (ToolCall, error) {
	raw, err := decode[struct {
		CallID, SubCallID, Name string
		Arguments               json.RawMessage
	}](data)
	call := ToolCall{ID: raw.CallID + raw.SubCallID, Name: raw.Name, Arguments: raw.Arguments}
	if inner, _ := decode[string](raw.Arguments); json.Valid([]byte(inner)) {
		call.Arguments = json.RawMessage(inner)
	}
	return call, err
}

// readReturn finds the call that a result answers. A program's call has no message.
func readReturn(data json.RawMessage) returned {
	raw, _ := decode[struct {
		Message   struct{ Source struct{ CallID string } }
		SubCallID string
	}](data)
	return returned{raw.Message.Source.CallID + raw.SubCallID}
}
