package tools

import (
	"context"
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"dshbridge/dsh"
	"dshbridge/dsh/connect"
	"dshbridge/dsh/dshtest"
	"dshbridge/dsh/dshtest/need"
	"dshbridge/dsh/dshtest/remotehost"
	"dshbridge/jsonrpc/rawjson"
	"dshbridge/tools/oldstore"
)

func TestABridgeThatMayStartDSHListsTasksByARunningOne(t *testing.T) {
	need.Programs(t, "git")
	host, state := remotehost.New(t, remotehost.Options{}), t.TempDir()
	// Each call is a new bridge's first.
	call := func(isRunning bool, tool string, args json.RawMessage) (text string, connected bool) {
		const timeout = 30 * time.Second
		connector, err := connect.New(connect.Options{BaseURL: host.LaunchURL(), StateDir: state, Timeout: timeout})
		if err != nil {
			t.Fatal(err)
		}
		client := dsh.NewClient(dsh.Options{Dial: connector.Dial, URL: connector.URL, Timeout: timeout, LockDir: filepath.Join(state, "locks")})
		defer client.Close()
		result, err := NewServer(Options{
			DSH: client, Tasks: oldstore.NewStore(filepath.Join(state, "work")), NameDir: filepath.Join(state, "names"),
			Toolsets: []string{"delegation"}, Wait: timeout, MaxResult: 1 << 16, MaxPermission: "workspace-write",
			StartsDSH: true, DSHIsRunning: func(context.Context) bool { return isRunning },
		}).Call(t.Context(), nil, tool, args)
		if err != nil || result.IsError {
			t.Fatal(err, result.Text())
		}
		return result.Text(), client.Connected()
	}
	call(true, "dsh_delegate", rawjson.Must(map[string]string{"workspace_path": t.TempDir(), "prompt": dshtest.Script(dshtest.Risky("true"))}))

	if text, connected := call(false, "dsh_tasks", nil); connected || !strings.Contains(text, "as last seen") {
		t.Errorf("with DSH away: connected %v, %s", connected, text)
	}
	if text, _ := call(true, "dsh_tasks", nil); !strings.Contains(text, string(dsh.AwaitingApproval)) || strings.Contains(text, "warning") {
		t.Errorf("with DSH running: %s", text)
	}
}
