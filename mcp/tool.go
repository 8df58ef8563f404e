package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"sync"

	"dshbridge/jsonrpc"
	"dshbridge/jsonrpc/rawjson"
	"dshbridge/mcp/internal/arguments"
)

const methodCallTool = "tools/call"

// The rate limit on tool calls only stops a client that is stuck in a loop.
const (
	callsPerSecond = 1000
	callBurst      = 2 * maxCalls
)

// A Tool describes a tool to the client.
type Tool struct {
	Name, Title, Description                     string
	ReadOnly, Destructive, Idempotent, OpenWorld bool

	// Schema is listed in place of the input schema that AddTool derives, for keywords that no tag
	// gives. The arguments are still read by their struct alone.
	Schema string
}

// A ToolListing is a tool as tools/list shows it.
type ToolListing struct {
	Name        string          `json:"name"`
	Title       string          `json:"title,omitempty"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema"`
	Annotations Annotations     `json:"annotations"`
}

// Annotations are a tool's hints. All are written out, since two of them default to true.
type Annotations struct {
	ReadOnly    bool `json:"readOnlyHint"`
	Destructive bool `json:"destructiveHint"`
	Idempotent  bool `json:"idempotentHint"`
	OpenWorld   bool `json:"openWorldHint"`
}

// An ArgumentError names an argument that is unknown, missing or invalid, and the valid ones.
type ArgumentError = arguments.Error

type tool struct {
	Tool
	shape func() *arguments.Shape
	run   func(context.Context, Caller, json.RawMessage) (Result, error)
}

// AddTool adds a tool, which is listed after those added before it. The struct A gives both its
// input schema and the decoding of its arguments, by these tags:
//
//	json:"name"            a required argument, which must not be an empty string
//	json:"name,omitempty"  an optional one; a pointer tells absent from zero
//	help:"..."             its description
//	enum:"a,b"             the values of a string, or of the strings in a list
//	min:"0" max:"60"       the range of a number
//	hidden:""              accepted, but not listed
//	header:"Name"          a top-level string that an HTTP client must repeat in Mcp-Param-Name
//
// A field is a string, bool, int, float64, struct or slice, or a json.RawMessage for any object.
// Embedded structs are flattened.
func AddTool[A any](s *Server, t Tool, run func(ctx context.Context, caller Caller, args A) (Result, error)) {
	if slices.ContainsFunc(s.tools, func(other *tool) bool { return other.Name == t.Name }) {
		panic("mcp: two tools are named " + t.Name)
	}
	shape := lazyShape[A]()
	s.tools = append(s.tools, &tool{t, shape, decoding(shape, run)})
	s.capabilities["tools"] = struct{}{}
	s.methods["tools/list"] = listMethod(s.listTools)
	s.methods[methodCallTool] = method{run: s.callToolWithinRate, asks: true}
}

func lazyShape[A any]() func() *arguments.Shape {
	return sync.OnceValue(func() *arguments.Shape { return arguments.Of(reflect.TypeFor[A]()) })
}

// decoding makes a handler of typed arguments into one that takes JSON.
func decoding[A, R any](shape func() *arguments.Shape, run func(context.Context, Caller, A) (R, error)) func(context.Context, Caller, json.RawMessage) (R, error) {
	return func(ctx context.Context, caller Caller, raw json.RawMessage) (none R, _ error) {
		var args A
		if err := shape().Decode(raw, &args); err != nil {
			return none, err
		}
		return run(ctx, caller, args)
	}
}

// Tools returns the tools in the order of adding.
func (s *Server) Tools() []ToolListing {
	listings := make([]ToolListing, len(s.tools))
	for i, t := range s.tools {
		listings[i] = ToolListing{t.Name, t.Title, t.Description, t.shape().Schema(), Annotations{t.ReadOnly, t.Destructive, t.Idempotent, t.OpenWorld}}
		if t.Schema != "" {
			listings[i].InputSchema = json.RawMessage(t.Schema)
		}
	}
	return listings
}

// Call runs a tool without a client; caller and args may be nil. The only error is an unknown tool:
// every other failure is a Result.
func (s *Server) Call(ctx context.Context, caller Caller, name string, args json.RawMessage) (Result, error) {
	t, err := s.tool(name)
	if err != nil {
		return Result{}, err
	}
	if caller == nil {
		caller = NoCaller{}
	}
	if args = bytes.TrimSpace(bytes.TrimPrefix(args, []byte("\uFEFF"))); len(args) > 0 {
		if args, err = rawjson.Check(args); err != nil {
			invalid := &ArgumentError{Problem: "are not JSON (" + err.Error() + ")"}
			for _, f := range t.shape().Fields() {
				invalid.Valid = append(invalid.Valid, f.Name)
			}
			return s.options.Failure(invalid), nil
		}
	}
	result, err := s.runTool(ctx, t, caller, args)
	if err != nil {
		result = s.options.Failure(err)
	}
	return result, nil
}

func (s *Server) tool(name string) (*tool, error) {
	return find(s.tools, "tool", name, func(t *tool) string { return t.Name })
}

// ParamHeaders returns the arguments of a tool call that its Mcp-Param headers must repeat, by the
// last part of the header's name. An argument that is absent is "".
func (e *Endpoint) ParamHeaders(m *jsonrpc.Message) map[string]string {
	if m.Method != methodCallTool {
		return nil
	}
	p := readParams(m)
	t, err := e.server.tool(p.name)
	if err != nil {
		return nil
	}
	return t.shape().Headers(p.arguments)
}

// repeatable reports whether a request has no effects, so that it may be run twice.
func (s *Server) repeatable(p *params) bool {
	t, err := s.tool(p.name)
	return p.method != methodCallTool || err != nil || t.ReadOnly
}

func (s *Server) runTool(ctx context.Context, t *tool, caller Caller, args json.RawMessage) (result Result, err error) {
	defer s.recoverPanic(t.Name, &err)
	if result, err = t.run(ctx, caller, args); err == nil {
		return result, result.err
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = context.Cause(ctx)
	}
	return Result{}, err
}

func (s *Server) listTools(context.Context, *params) (json.RawMessage, error) {
	return rawjson.Object{}.With("tools", s.Tools()).JSON(), nil
}

func (s *Server) callToolWithinRate(ctx context.Context, caller Caller, p *params) (json.RawMessage, error) {
	if !s.callRate.Allow() {
		return nil, jsonrpc.Errorf(jsonrpc.CodeInternal, "too many tool calls (the limit is %d a second, after a burst of %d), so this one was not run: slow down, then try again", callsPerSecond, callBurst)
	}
	return s.callTool(ctx, caller, p)
}

func (s *Server) callTool(ctx context.Context, caller Caller, p *params) (json.RawMessage, error) {
	t, err := s.tool(p.name)
	if err != nil {
		return nil, err
	}
	result, err := s.runTool(ctx, t, caller, p.arguments)
	if missing, ok := errors.AsType[missingCapability](err); ok && p.stateless() {
		return nil, missing.rpcError()
	}
	if err != nil {
		result = s.options.Failure(err)
	}
	return result.encode(s.options.TextOnly), nil
}
