package remotehost

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// arguments has the fields of every call: those of its args, and those of its args.request.
type arguments struct {
	Request *arguments

	SessionID, WorkspaceID, AgentID, AgentPreset, Path, Cwd, Title, Line string
	RequestID, Mode, ItemID                                              string
	Content                                                              []struct{ Text string }
	ParentSessionID, ChildSessionID, JobID                               string
	StopActivity                                                         bool

	Address               struct{ Kind, SessionID, ParentSessionID, ChildSessionID, Mode string }
	MaxMessages           *int
	ThroughSeq, BeforeSeq *int

	Provider, Model, ReasoningEffort string
	Refs                             []string
	Section                          object
	ExpectedRevision                 *int

	ClientID, EventID string
	Outcome           object
}

// An endpoint is a call or a stream, with exactly the keys that its args must have.
type endpoint struct {
	keys   string // sorted, apart by spaces
	call   func(arguments) (any, *Fault)
	stream func(arguments, *stream) *Fault
}

func fail(code, message string) *Fault { return &Fault{code, message, object{}} }

func notFound(session string) *Fault {
	return fail("session/not-found", fmt.Sprintf("session %q not found", session))
}

func keysOf[V any](m map[string]V) string { return strings.Join(slices.Sorted(maps.Keys(m)), " ") }

func (e endpoint) check(payload json.RawMessage) (args arguments, _ *Fault) {
	var outer map[string]object
	if json.Unmarshal(payload, &outer) != nil || keysOf(outer) != "args" || outer["args"] == nil {
		return args, fail("gateway/internal", "the payload must hold args alone")
	}
	if keys := keysOf(outer["args"]); keys != e.keys {
		return args, fail("gateway/arguments-invalid", fmt.Sprintf("args has %q in place of %q", keys, e.keys))
	}
	if holdsNull(outer["args"]) || json.Unmarshal(payload, &struct{ Args *arguments }{&args}) != nil {
		return args, fail("gateway/input-invalid", "a value has the wrong shape")
	}
	if args.Request != nil {
		args = *args.Request
	}
	return args, nil
}

func holdsNull(value any) bool {
	switch v := value.(type) {
	case object:
		return slices.ContainsFunc(slices.Collect(maps.Values(v)), holdsNull)
	case []any:
		return slices.ContainsFunc(v, holdsNull)
	}
	return value == nil
}

func (h *Host) serveCall(w http.ResponseWriter, r *http.Request, name string) {
	fault := h.arrive(name)
	e := h.endpoint(name)
	var request struct {
		Type, RPCID, Method string
		Payload             json.RawMessage
	}
	switch {
	case r.Method != http.MethodPost || e.call == nil && e.stream == nil:
		http.NotFound(w, r)
		return
	case r.Header.Get("Content-Type") != "application/json":
		http.Error(w, "not JSON", http.StatusUnsupportedMediaType)
		return
	case json.NewDecoder(r.Body).Decode(&request) != nil:
		http.Error(w, "not JSON", http.StatusBadRequest)
		return
	case request.Type != "client-request" || request.Method != name:
		fault = fail("gateway/bad-request", "a bad envelope")
	case e.call == nil:
		fault = fail("gateway/signature-invalid", "a stream must be opened on the socket")
	}
	var args arguments
	if fault == nil {
		args, fault = e.check(request.Payload)
	}
	h.mu.Lock()
	if !h.up {
		h.mu.Unlock()
		panic(http.ErrAbortHandler)
	}
	result := object{"ok": true}
	var value any
	if fault == nil {
		value, fault = e.call(args)
	}
	if fault != nil {
		result = object{"ok": false, "error": fault}
	} else if value != nil {
		result["value"] = value
	}
	reply := encode(object{"type": "server-response", "rpcId": request.RPCID, "result": result})
	h.mu.Unlock()
	w.Write(reply)
}

func encode(value any) json.RawMessage {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}
