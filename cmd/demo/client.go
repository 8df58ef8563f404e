package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"dshbridge/dsh/dshtest"
)

// A demo keeps its first surprise, and does and shows nothing after that, so that scenes read straight through.
type demo struct {
	ctx     context.Context
	out     io.Writer
	host    *dshtest.Host
	bridge  *dshtest.Bridge
	session string
	err     error
}

type object = map[string]any

// A result has the keys that the demo reads, of any tool.
type result struct {
	OK, Accepted, WasRunning      bool
	Status, SessionID, Permission string
	Turn                          int
	AssistantText, Text, Diff     string
	PluginID, PackageID           string
	Plugins                       []struct{}
	FinalText                     string
	CacheHitRate, CostUSD         float64
	Check                         verdict
	Usage                         struct{ InputTokens, CacheReadTokens int }
	PendingApprovals              []approval
	Tasks                         []struct{ State, Check string }
	Changes, Applied              changes

	raw  json.RawMessage
	took time.Duration
}

type verdict struct {
	Status string
	Rounds int
}

type approval struct {
	ApprovalID, ToolName, Reason string
	Arguments                    struct{ Command string }
}

type changes struct {
	Files []struct {
		Path           string
		Added, Removed int
	}
}

func (c changes) String() string {
	var files []string
	for _, file := range c.Files {
		files = append(files, fmt.Sprintf("%s +%d -%d", file.Path, file.Added, file.Removed))
	}
	return strings.Join(files, ", ")
}

// call shows a call, with its gist in place of its arguments, and makes it.
func (d *demo) call(tool, gist string, args object) (r result) {
	d.printf("   > %s\n", strings.TrimSpace(tool+"  "+gist))
	began := time.Now()
	if d.err == nil {
		d.must(d.bridge.Call(d.ctx, tool, args, &r.raw))
	}
	r.took = time.Since(began).Round(time.Millisecond)
	d.must(json.Unmarshal(r.raw, &r))
	return r
}

// prompt puts the model's script behind a request in words.
func prompt(request string, script ...dshtest.Step) string {
	return request + "\n" + dshtest.Script(script...)
}

func (d *demo) send(request string, script ...dshtest.Step) result {
	return d.call("dsh_send_message", fmt.Sprintf("%q", request), object{"session_id": d.session, "prompt": prompt(request, script...)})
}

// command runs a program as DSH's user, and returns what it printed.
func (d *demo) command(dir, program string, args ...string) string {
	if d.err != nil {
		return ""
	}
	cmd := exec.CommandContext(d.ctx, program, args...)
	cmd.Dir, cmd.Env = dir, d.host.BridgeEnv()
	output, err := cmd.CombinedOutput()
	d.expect(err == nil, "%s %s: %v\n%s", program, strings.Join(args, " "), err, output)
	return strings.TrimSpace(string(output))
}

func (d *demo) read(path string) string {
	content, err := os.ReadFile(path)
	d.must(err)
	return string(content)
}

func (d *demo) printf(format string, args ...any) {
	if d.err == nil {
		fmt.Fprintf(d.out, format, args...)
	}
}

func (d *demo) show(format string, args ...any) { d.printf("     "+format+"\n", args...) }

func (d *demo) must(err error) {
	if d.err == nil {
		d.err = err
	}
}

func (d *demo) expect(holds bool, otherwise string, args ...any) {
	if !holds {
		d.must(fmt.Errorf(otherwise, args...))
	}
}

func (d *demo) expectOf(r result, holds bool) { d.expect(holds, "an unexpected result: %s", r.raw) }
