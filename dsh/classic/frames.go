package classic

import (
	"encoding/json"

	"dshbridge/dsh"
)

// frame has the fields of every frame that the bridge reads, on either socket.
type frame struct {
	RPCID   string
	Payload struct {
		Type      string
		SessionID string

		Event dsh.Event

		Key   string
		Value json.RawMessage
		Seq   int

		Jobs []struct {
			dsh.Job
			Status string
		}

		ApprovalID, ToolName, CallID, Reason string
		Questions                            []dsh.Question
		QuestionRPCID                        string

		Running                 bool
		ParentSessionID, Origin string
	}
}

// parse keeps what it can: an unknown frame may use one of our keys for a value of another type.
func parse(text []byte) *frame {
	f := new(frame)
	_ = json.Unmarshal(text, f)
	return f
}

func (w *wire) onMuxFrame(text []byte) {
	f := parse(text)
	p := &f.Payload
	switch p.Type {
	case "session/event":
		w.streamed = true
		w.listener.Event(p.SessionID, p.Event)
	case "session/projection":
		w.project(p.SessionID, p.Seq, dsh.Projections{p.Key: p.Value})
	case "session/subscribed":
		// Loading a session logs events that are never sent.
		w.setLive(p.SessionID, true)
		w.listener.Stale(p.SessionID)
	case "session/jobs":
		w.setJobs(f)
	case "approval/requested":
		w.listener.Asked(dsh.Ask{
			ID: f.RPCID, Session: p.SessionID,
			ApprovalID: p.ApprovalID, ToolName: p.ToolName, CallID: p.CallID, Reason: p.Reason,
		})
	case "approval/resolved":
		w.listener.Settled(p.ApprovalID)
	case "question/requested":
		if len(p.Questions) > 0 {
			w.listener.Asked(dsh.Ask{ID: f.RPCID, Session: p.SessionID, Questions: p.Questions})
		}
	case "question/resolved":
		w.listener.Settled(p.QuestionRPCID)
	case "stream/error":
		w.Lose()
	}
	if !w.streamed {
		w.replayed.Add(1)
	}
}

func (w *wire) onHostFrame(text []byte) {
	switch p := &parse(text).Payload; p.Type {
	case "host/session-status":
		w.listener.Running(p.SessionID, p.Running)
	case "host/session-added":
		w.setLive(p.SessionID, true)
		if p.Origin == "subagent" {
			w.listener.Spawned(p.ParentSessionID, p.SessionID)
		}
	case "host/session-removed":
		w.setLive(p.SessionID, false)
	case "stream/error":
		w.Lose()
	}
}

func (w *wire) setLive(session string, live bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if live {
		w.live[session] = true
	} else {
		delete(w.live, session)
		delete(w.jobs, session)
	}
}

func (w *wire) setJobs(f *frame) {
	w.mu.Lock()
	defer w.mu.Unlock()
	session := f.Payload.SessionID
	delete(w.jobs, session)
	for _, job := range f.Payload.Jobs {
		if job.Status == "running" || job.Status == "stopping" {
			w.jobs[session] = append(w.jobs[session], job.Job)
		}
	}
}
