package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"dshbridge/jsonrpc"
	"dshbridge/jsonrpc/rawjson"
)

// A Caller is whoever called a handler. It is safe for concurrent use.
type Caller interface {
	// Progress tells what the call is doing, if the caller wants to know. It never blocks.
	Progress(message string)
	CanSample() bool
	CanElicit() bool
	// Sample asks the caller's model, and returns the text of its reply.
	Sample(ctx context.Context, system, prompt string) (string, error)
	// Elicit asks the caller's user. Anything but an accepted form that fits is ErrDeclined.
	Elicit(ctx context.Context, form Form) (Answers, error)
}

// A Peer is the Caller behind an MCP connection, with access to the protocol's own messages.
// A test fixture needs them.
type Peer interface {
	Caller
	// ProgressOf reports a figure, which must rise, out of a total.
	ProgressOf(progress, total float64)
	// Notify sends a notification.
	Notify(method string, params json.RawMessage)
	// Require returns nil if the client answers requests of this method or, for tasks/get, takes tasks.
	// A tool that returns the error fails as one that needs a capability which the client lacks.
	Require(method string) error
	// Ask puts requests to the client, and returns their results under the same keys. Unlike Sample
	// and Elicit, it accepts results that a stateless client sent before it was asked.
	Ask(ctx context.Context, requests map[string]Request) (map[string]json.RawMessage, error)
}

// A Request is something that the client is asked.
type Request struct {
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
}

// missingCapability holds the method that a client does not answer.
type missingCapability string

func (m missingCapability) name() string {
	name, _, _ := strings.Cut(string(m), "/")
	return name
}

func (m missingCapability) Error() string { return "the client has not declared " + m.name() }

func (m missingCapability) rpcError() error {
	required := rawjson.Object{}.With(m.name(), struct{}{})
	if isTaskMethod(string(m)) {
		required = rawjson.Object{}.WithRaw("extensions", tasksExtension())
	}
	return &jsonrpc.Error{Code: CodeMissingCapability, Message: m.Error(), Data: rawjson.Object{}.WithRaw("requiredCapabilities", required).JSON()}
}

// NoCaller is a Caller that cannot be asked.
type NoCaller struct{}

var errNoCaller = errors.New("there is no client to ask")

func (NoCaller) Progress(string)                                        {}
func (NoCaller) CanSample() bool                                        { return false }
func (NoCaller) CanElicit() bool                                        { return false }
func (NoCaller) Sample(context.Context, string, string) (string, error) { return "", errNoCaller }
func (NoCaller) Elicit(context.Context, Form) (Answers, error)          { return nil, errNoCaller }
