package remotehost

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"dshbridge/dsh/dshtest"
)

// Host.mu guards all of a session.
type session struct {
	host                   *Host
	id, cwd, preset, title string
	parent, mode           string // a fork has a parent but no mode
	permission             string
	nextModel, lastModel   object
	movedTo                string
	label                  string // of a subagent
	updatedAt              time.Time
	planning, side         bool
	live, unmigrated       bool
	goal                   object // nil if it has none
	jobs                   []object
	stopJobs               map[string]context.CancelFunc // of those that run a command

	log                  []event
	queues               map[string][]prompt // by target
	atCut                map[string][]prompt // the queues at the last turn's end, which a fork inherits
	claimed, interrupted []prompt            // taken for a step that has not started: now, and at a crash
	taken                map[string]bool     // request ids that are in the log as messages
	turn                 int
	steps                int // in all turns
	outputTokens         int
	script               []dshtest.Step // the steps left to play, which later turns go on with
	told                 string         // the text of all its prompts
	inTurn               bool
	stop                 context.CancelFunc // nil unless it runs
	cancelled            bool               // and has not stopped yet
	promptedSinceCancel  bool
	frozen               bool // until the next crash
}

type event struct {
	Type      string `json:"type"`
	Seq       int    `json:"seq"`
	Time      int64  `json:"time"`
	Data      object `json:"data"`
	SurfaceOp string `json:"surfaceOp,omitempty"`
}

func (e event) isMessage() bool { return e.Type == "user/message" || e.Type == "assistant/message" }

func (h *Host) session(id string) *session {
	if i := slices.IndexFunc(h.sessions, func(s *session) bool { return s.id == id }); i >= 0 {
		return h.sessions[i]
	}
	return nil
}

// newSessionID has the shape of DSH's, which is a UUID.
func newSessionID() string {
	var id [16]byte
	_, _ = rand.Read(id[:])
	return fmt.Sprintf("session-%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}

func (h *Host) newSession(cwd, preset string) *session {
	s := &session{
		host: h, id: newSessionID(), cwd: cwd, preset: preset, permission: "workspace-write",
		queues: map[string][]prompt{}, taken: map[string]bool{}, stopJobs: map[string]context.CancelFunc{},
	}
	h.sessions = append(h.sessions, s)
	return s
}

func (s *session) append(eventType string, data object) {
	e := event{Type: eventType, Seq: len(s.log), Time: time.Now().UnixMilli(), Data: data}
	if e.isMessage() {
		e.SurfaceOp = "append"
	}
	s.log, s.updatedAt = append(s.log, e), time.Now()
	s.host.publish("log "+s.id, object{"type": "event", "event": e, "addedLater": true})
}

func (s *session) load() {
	if s.live {
		return
	}
	s.live, s.unmigrated = true, false
	if len(s.log) > 0 && s.log[len(s.log)-1].Type != "session/end-seed" {
		s.append("session/end-seed", object{})
	}
	s.putBack(s.interrupted)
	s.interrupted = nil
	s.host.emit("added", s.row())
}

// Each step reads the same number of tokens.
const stepInput, stepCached, bytesPerToken = 10, 30, 4

func (s *session) projections() object {
	inbox := map[string][]object{"next-turn": {}, "next-step": {}}
	for target, queue := range s.queues {
		for _, p := range queue {
			inbox[target] = append(inbox[target], p.message())
		}
	}
	values := object{
		"title": s.title, "inbox": inbox, "agentPreset": s.preset, "permissions": object{"currentValue": s.permission},
		"modelSelection":  object{"next": s.nextModel, "lastUsed": s.lastModel},
		"sessionStats":    object{"turns": s.turn, "steps": s.steps},
		"tokenUsage":      object{"uncachedInputTokens": stepInput * s.steps, "cacheReadTokens": stepCached * s.steps, "outputTokens": s.outputTokens},
		"contextPressure": object{"contextWindow": 1_000_000}, "plan": object{"active": s.planning},
	}
	if s.host.since(V021) {
		values["workingDirectory"] = cmp.Or(s.movedTo, s.cwd)
	}
	if s.goal != nil {
		values["goal"] = object{"goal": s.goal}
	}
	if s.mode != "" {
		values["subagent"] = object{"mode": s.mode, "label": s.label}
	}
	return object{"asOfSeq": len(s.log) - 1, "values": values}
}

func (s *session) row() object {
	row := object{"sessionId": s.id, "cwd": s.cwd, "updatedAt": s.updatedAt.UnixMilli(), "running": s.stop != nil, "projections": s.projections()}
	if s.host.since(V017) {
		row["agentAvailable"] = s.live
	}
	if s.parent != "" {
		row["parentSessionId"] = s.parent
	}
	if s.mode != "" {
		row["origin"] = "subagent"
	} else if s.side {
		row["origin"] = "side"
	}
	return row
}

func (h *Host) list(arguments) (any, *Fault) {
	rows := []object{}
	for _, s := range h.sessions {
		rows = append(rows, s.row())
	}
	return object{"items": rows}, nil
}

func (h *Host) create(args arguments) (any, *Fault) {
	i := slices.IndexFunc(h.workspaces, func(w object) bool { return w["workspaceId"] == args.WorkspaceID })
	preset, cwd := cmp.Or(args.AgentPreset, "standard"), cmp.Or(args.Cwd, "/")
	switch {
	case h.session(args.SessionID) != nil:
		h.seen.Misuse = append(h.seen.Misuse, "a session was created under a used id, which newer releases may ignore")
	case !slices.Contains(presetNames, preset):
		return nil, &Fault{"agent-preset/not-found", "no preset " + preset, object{"available": presetNames}}
	case i >= 0:
		cwd = h.workspaces[i]["path"].(string)
	case args.WorkspaceID != "":
		return nil, fail("workspace/not-found", "no such workspace")
	}
	s := h.newSession(cwd, preset)
	s.id = cmp.Or(args.SessionID, s.id)
	s.load()
	s.append("permission/preset", object{"preset": s.permission})
	return object{"sessionId": s.id, "agentPreset": preset}, nil
}

func (s *session) fork(arguments) (any, *Fault) {
	for i, e := range slices.Backward(s.log) {
		if e.Type == "turn/end" {
			fork := s.host.newSession(s.cwd, s.preset)
			fork.parent, fork.permission, fork.lastModel = s.id, s.permission, s.lastModel
			fork.log, fork.turn = slices.Clone(s.log[:i+1]), e.Data["turn"].(int)
			fork.queues, fork.atCut = cloneQueues(s.atCut), s.atCut
			fork.append("session/end-seed", object{"inherited": true})
			fork.load()
			return object{"sessionId": fork.id}, nil
		}
	}
	return nil, fail("session/fork-unavailable", "no turn has ended")
}

func (s *session) rename(args arguments) (any, *Fault) {
	s.title = args.Title
	s.append("session/title", object{"title": s.title})
	return object{"title": s.title, "seq": len(s.log) - 1}, nil
}

func (h *Host) control(_ arguments, out *stream) *Fault {
	projections, jobs := object{}, object{}
	for _, s := range h.sessions {
		if s.live {
			projections[s.id], jobs[s.id] = s.projections(), append([]object{}, s.jobs...)
		}
	}
	baseline := object{"projections": projections}
	if !h.since(V016) {
		baseline["queues"] = object{}
	}
	if !h.since(V017) {
		baseline["jobs"] = jobs
	}
	out.send(object{"type": "baseline", "value": baseline})
	if h.since(V022) {
		out.send(object{"type": "projection", "sessionId": "session-1", "seq": 0, "changes": []object{{"key": "todos", "val": nil}}})
	}
	return nil
}

func (h *Host) jobs(args arguments, out *stream) *Fault {
	jobs := []object{}
	if s := h.session(args.SessionID); s != nil {
		jobs = append(jobs, s.jobs...)
	}
	out.send(object{"type": "rows", "jobs": jobs})
	return nil
}
