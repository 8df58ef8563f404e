package remotehost

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
)

// Observed is what a Host has seen so far, across restarts.
type Observed struct {
	Runs    map[string]int // by a prompt's whole text: how often a turn took it
	Tools   []ToolRun
	Replies []string       // the outcomes that settled an ask, as JSON
	Calls   map[string]int // by endpoint, streams and unknown ones included
	Misuse  []string       // what a client must never do
	Dropped int            // sockets that missed their pongs

	// The state now.
	Live, Followed []string // sessions
	Pending        int      // asks
	DefaultModel   string
}

// ToolRun is a tool call that ran. One that needs an approval runs only once it has got it.
type ToolRun struct {
	Session   string
	Arguments string // JSON
	Approved  bool   // false for a call that needed no approval
}

// Observed returns a copy.
func (h *Host) Observed() Observed {
	h.mu.Lock()
	defer h.mu.Unlock()
	o := h.seen
	o.Runs, o.Calls = maps.Clone(o.Runs), maps.Clone(o.Calls)
	o.Tools, o.Replies, o.Misuse = slices.Clone(o.Tools), slices.Clone(o.Replies), slices.Clone(o.Misuse)
	o.Pending = len(h.asks)
	o.DefaultModel, _ = h.defaultModel()["model"].(string)
	for _, s := range h.sessions {
		if s.live {
			o.Live = append(o.Live, s.id)
		}
		if len(h.streams("log "+s.id)) > 0 {
			o.Followed = append(o.Followed, s.id)
		}
	}
	return o
}

// Fault is a failure as DSH words it.
type Fault struct {
	Code    string         `json:"code"`
	Message string         `json:"message"`
	Details map[string]any `json:"details"`
}

// Before has hook run ahead of the next call or stream of an endpoint, or of the next socket for
// "remote.mux". A fault that it returns is the reply. It may call the host's other methods, but
// for Crash, Restart and Close.
func (h *Host) Before(endpoint string, hook func() *Fault) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.hooks[endpoint] = hook
}

// BeforeStep has prepare run once, when a turn has taken its messages and not yet started the step
// for them, as DSH's compaction does. Its context ends at a cancel or a crash. False fails the turn.
func (h *Host) BeforeStep(prepare func(context.Context) (ok bool)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.beforeStep = prepare
}

// Freeze has a session queue its prompts and begin no further turn, as in the instant before a crash.
func (h *Host) Freeze(session string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.session(session).frozen = true
}

// LoseTurnEnd has a crash come before DSH stored the end of a session's last turn. The host must be down.
func (h *Host) LoseTurnEnd(session string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, e := range slices.Backward(h.session(session).log) {
		if e.Type == "turn/end" {
			e.Data["reason"] = object{"kind": "interrupted"}
			return
		}
	}
}

// SetStarting makes the host answer 503 to everything, as it does until its login is ready.
func (h *Host) SetStarting(starting bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.starting = starting
}

// AddSideChat starts a side chat of a session, which DSH's page leaves out of its list.
func (h *Host) AddSideChat(parent string) (session string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.newSession(h.session(parent).cwd, "standard")
	s.parent, s.side = parent, true
	s.load()
	return s.id
}

// Move changes a session's working directory, as its agent can. Its row keeps the first.
func (h *Host) Move(session, folder string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.session(session)
	s.movedTo = folder
	s.append("working-directory/change", object{"cwd": folder})
}

// Remind starts a turn as a schedule does when it is due.
func (h *Host) Remind(session, text string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.session(session)
	s.load()
	s.deliver("next-turn", prompt{id: rand.Text(), text: text, noticeOf: "schedule"})
}

// Resume has a session that a crash cut off go on with its script, as DSH 0.3 can after a restart.
func (h *Host) Resume(session string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.session(session)
	s.load()
	s.deliver("next-step", prompt{id: rand.Text(), text: "Go on.", noticeOf: "auto-resume"})
}

func (h *Host) arrive(endpoint string) *Fault {
	h.mu.Lock()
	hook := h.hooks[endpoint]
	delete(h.hooks, endpoint)
	h.seen.Calls[endpoint]++
	h.mu.Unlock()
	if hook == nil {
		return nil
	}
	return hook()
}

// AnswerInPage settles the oldest pending ask with a value, as a person in DSH's page would.
func (h *Host) AnswerInPage(value any) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.asks) > 0 {
		h.settle(h.asks[0], nil, object{"kind": "result", "value": value})
	}
}

// Spawn starts a subagent on a prompt, in the mode "one-shot" or "continuable".
func (h *Host) Spawn(parent, mode, prompt string) (subagent string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.session(parent).spawn(mode, "", prompt).id
}

// AddJob gives a session a background job with a status such as "running" or "completed".
func (h *Host) AddJob(session, id, status string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.session(session)
	s.jobs = append(s.jobs, object{"id": id, "kind": "bash", "label": "job " + id, "status": status})
}

// NeedMigration makes a stored session one whose projections come without a seq.
func (h *Host) NeedMigration(session string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.session(session).unmigrated = true
}

// EndStreams ends the streams that follow a session, or for "" those of $events, and keeps the sockets.
func (h *Host) EndStreams(session string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	topic := "$events"
	if session != "" {
		topic = "log " + session
	}
	for _, s := range h.streams(topic) {
		s.finish(object{"type": "end"})
	}
}

// ExpireLogins makes every cookie invalid. Open sockets stay.
func (h *Host) ExpireLogins() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.key += "x"
}
