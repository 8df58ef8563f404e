package main

import (
	"context"
	"encoding/json"
	"fmt"

	"dshbridge/dsh/dshtest"
)

type object = map[string]any

// A driver is a way to have DSH do turns.
type driver interface {
	create(ctx context.Context) (session string, err error)
	// turn returns once the prompt's turn has completed, or waits for an approval.
	turn(ctx context.Context, session, prompt string) (blocked bool, err error)
	Close()
}

// forTurns is what a server needs to be a driver.
var forTurns = []string{"dsh_create_session", "dsh_send_message"}

// A server is an MCP server's process that has listed its tools.
type server struct {
	*dshtest.Bridge
	bench *bench
	list  json.RawMessage
}

func (b *bench) startServer(ctx context.Context, command []string) (*server, error) {
	return b.startServerOn(ctx, b.host, command)
}

func (b *bench) startServerOn(ctx context.Context, host *dshtest.Host, command []string) (*server, error) {
	bridge, err := dshtest.StartBridge(ctx, dshtest.BridgeOptions{Command: command, Env: host.BridgeEnv()})
	if err != nil {
		return nil, err
	}
	list, err := bridge.Request(ctx, "tools/list", nil)
	if err != nil {
		bridge.Kill()
		return nil, err
	}
	return &server{bridge, b, list}, nil
}

// offers is what the server has of the things that a row can need.
func (s *server) offers() []string {
	var list struct {
		Tools []struct {
			Name        string
			InputSchema struct{ Properties map[string]json.RawMessage }
		}
	}
	_ = json.Unmarshal(s.list, &list) // A list that cannot be read offers no tool.
	offers := []string{"tools/list"}
	for _, tool := range list.Tools {
		offers = append(offers, tool.Name)
		for argument := range tool.InputSchema.Properties {
			offers = append(offers, tool.Name+"."+argument)
		}
	}
	return offers
}

type result struct {
	OK, AwaitingApproval  bool
	Error                 json.RawMessage
	SessionID             string
	Count, Step           int
	Check                 struct{ Status string }
	Text, NextCursor      string
	Status, WorkspacePath string
	Tasks                 []struct {
		Status string
		Files  int
	}
}

// call fails unless the result is ok, or an approval.
func (s *server) call(ctx context.Context, tool string, args object) (r result, err error) {
	if err = s.Call(ctx, tool, args, &r); err == nil && !r.OK && !r.AwaitingApproval {
		err = fmt.Errorf("%s: %s", tool, r.Error)
	}
	return r, err
}

func (s *server) create(ctx context.Context) (string, error) {
	r, err := s.call(ctx, "dsh_create_session", object{"workspace_path": s.bench.folder})
	return r.SessionID, err
}

func (s *server) turn(ctx context.Context, session, prompt string) (blocked bool, err error) {
	r, err := s.call(ctx, "dsh_send_message", object{"session_id": session, "prompt": prompt, "timeout_s": trialLimit.Seconds()})
	if r.AwaitingApproval {
		s.bench.noteBlocked(session)
	}
	return r.AwaitingApproval, err
}

func (b *bench) noteBlocked(session string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.blocked = append(b.blocked, session)
}
