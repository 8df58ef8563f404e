package setup

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"dshbridge/cmd/dshbridge/internal/configfile"
)

func TestAnEntryThatTheClientWillNotUseIsNoSuccess(t *testing.T) {
	for _, c := range []struct{ client, config, beside, text, remedy string }{
		{client: "codex", config: "[mcp_servers.dsh]\nenabled = false\n", remedy: "switch it on"},
		{client: "hermes", config: "mcp_servers: {dsh: {enabled: no}}", remedy: "switch it on"},
		{client: "hermes", config: "agent: {disabled_toolsets: [dsh]}\n", remedy: "disabled_toolsets"},
		{client: "hermes", config: "platform_toolsets: {cli: [no_mcp]}\n", remedy: "take no_mcp out"},
		{client: "hermes", config: "platform_toolsets: {cli: [o]}\nmcp_servers: {o: {url: u}}\n", remedy: "add dsh to"},
		{client: "hermes", config: "platform_toolsets: {cli: [web]}\nmcp_servers: {o: {url: u}}\n"},
		{client: "gemini", config: `{"mcp": {"excluded": ["dsh"]}}`, remedy: "mcp.excluded"},
		{client: "gemini", config: `{"mcp": {"allowed": ["o"]}}`, remedy: "mcp.allowed"},
		{client: "gemini", config: `{"mcp": {"allowed": ["dsh" ] } /* mine */ }`},
		{client: "gemini", config: `{"a": [1,]}`, remedy: "trailing commas"},
		{client: "gemini", beside: "mcp-server-enablement.json", text: `{"dsh": {"enabled": false}}`, remedy: "mcp-server-enablement.json"},
		{client: "claude", beside: ".claude/settings.json", text: `{"permissions": {"deny": ["mcp__dsh"]}}`, remedy: "permissions.deny"},
		{client: "claude-desktop", config: "// mine\n{}", remedy: "comments"},
		{client: "vscode", beside: "settings.json", text: `{"chat.mcp.access": "none"}`, remedy: "chat.mcp.access"},
		{client: "opencode", config: `{"tools": {"dsh_*": false}}`, remedy: "take dsh_* out"},
		{client: "opencode", config: `{"mcp": {"servers": {"dsh": {"disabled": true}}}}`, remedy: "switch it on"},
	} {
		r := request(t, newHome(t), c.client, c.config)
		if c.beside != "" {
			must(t, configfile.Replace(filepath.Join(filepath.Dir(r.Client.file()), c.beside), c.text, false))
		}
		_, err := r.Register()
		_, unused := errors.AsType[*UnusedError](err)
		saidSuccess := strings.Contains(fmt.Sprint(r.Out), "Registered")
		if unused != (c.remedy != "") || saidSuccess == unused || !strings.Contains(fmt.Sprint(err), c.remedy) {
			t.Errorf("%+v: %v\n%s", c, err, r.Out)
		}
	}
}

func TestEveryEntryOfOpenCodeIsUpdatedAndRemoved(t *testing.T) {
	const old = `{"dsh": {"type": "local", "command": ["/old/dshbridge"]}}`
	r := request(t, newHome(t), "opencode", `{"mcp": `+old+`}`)
	must(t, configfile.Replace(r.Client.files[1], `{"mcp": {"servers": `+old+`}}`, false))
	register(t, r)
	first := readOrEmpty(r.Client.files[0])
	second := readOrEmpty(r.Client.files[1])
	limits := fmt.Sprint(first.Get("mcp", "dsh", "timeout"), " ", second.Get("mcp", "servers", "dsh", "timeout", "execution"))
	if both := first.Text() + second.Text(); strings.Count(both, `["`+bridge) != 2 || limits != "3660000 3660000" {
		t.Error(both)
	}
	must(t, r.Remove())
	if both := read(first.Path()) + read(second.Path()); strings.Contains(both, "dsh") {
		t.Error(both)
	}
}

func TestHermesIsSetUpInItsActiveProfile(t *testing.T) {
	home := newHome(t)
	root := filepath.Join(home, "hermes")
	t.Setenv("HERMES_HOME", root)
	must(t, configfile.Replace(filepath.Join(root, "active_profile"), "Work\r\n", false))
	missing := Request{Client: Named("hermes", home), Home: home, Out: &strings.Builder{}}
	if _, err := missing.Register(); !strings.Contains(fmt.Sprint(err), "does not exist") {
		t.Errorf("a missing profile: %v", err)
	}
	profile := filepath.Join(root, "profiles", "work")
	must(t, configfile.Replace(filepath.Join(profile, ".env"), "MCP_DSH_API_KEY=old\rOTHER=1\r", false))
	r := request(t, home, "hermes", "")
	r.Endpoint = endpoint
	r.Token = "new"
	register(t, r)
	if !strings.Contains(read(filepath.Join(profile, "config.yaml")), endpoint) || !strings.HasPrefix(r.Client.skillPath(), profile) {
		t.Error(r.Out)
	}
	if env := read(filepath.Join(profile, ".env")); env != "MCP_DSH_API_KEY='new'\nOTHER=1\r" {
		t.Errorf(".env is %q", env)
	}
}

func TestAProjectsOwnEntryIsNamed(t *testing.T) {
	project := t.TempDir()
	t.Chdir(project)
	must(t, configfile.Replace(".cursor/mcp.json", `{"mcpServers": {"dsh": {}}}`, false))
	for client, config := range map[string]string{
		"cursor": "",
		"claude": fmt.Sprintf(`{"projects": {%q: {"disabledMcpServers": ["dsh"]}}}`, filepath.ToSlash(project)),
	} {
		r := request(t, newHome(t), client, config)
		register(t, r)
		if !strings.Contains(fmt.Sprint(r.Out), "In "+project+", "+r.Client.Title+" will not use") {
			t.Error(r.Out)
		}
	}
}
