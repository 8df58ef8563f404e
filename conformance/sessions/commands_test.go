package sessions

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	. "dshbridge/conformance/internal/rig"
	. "dshbridge/dsh/dshtest"
)

func TestVersion(t *testing.T) {
	t.Parallel()
	version := Connect(t).Call("dsh_status").At("server.version")
	Same(t, "--version", Shell(t, "--version").Exits(0).Out.String(), fmt.Sprintln("dshbridge", version))
}

func TestStatus(t *testing.T) {
	t.Parallel()
	s := Connect(t).Create()
	wire := "classic"
	if s.Client.Host.Remote {
		wire = "remote"
	}
	status := Connect(t, "--default-session", s.ID).Call("dsh_status").Has("defaultSessionId", s.ID).Has("session", s.ID).
		Has("dsh.url", s.Client.Host.URL).Has("dsh.wire", wire).Has("dsh.companion", false).Has("pluginCount", 0)
	Mentions(t, JSON(status.At("liveSessions")), s.ID)
	s.Client.Create()
	Mentions(t, JSON(s.Client.Call("dsh_status").Succeeds().At("sessionResolutionError")), "multiple live DSH sessions", s.ID)
}

func TestStdioIsTheDefaultCommand(t *testing.T) {
	t.Parallel()
	const input = "\ufeff" + `{"jsonrpc":"2.0","id":9007199254740993,"method":"ping"}` + "\r\n\nnot JSON\n"
	server := Shell(t, "--log", "debug").Reading(input).Exits(0)
	Mentions(t, server.Out.String(), `"id":9007199254740993`, "-32700")
	Same(t, "lines", strings.Count(server.Out.String(), "\n"), 2)
}

func TestToolsets(t *testing.T) {
	t.Parallel()
	samples := []string{"dsh_status", "dsh_sessions", "dsh_create_session", "dsh_delegate", "dsh_plugins_list"}
	for setting, want := range map[string][]bool{
		"":                    {true, true, true, true, true},
		"sessions":            {true, true, true, false, false},
		"delegation, Plugins": {true, true, false, true, true},
	} {
		tools := listTools(ConnectTo(t, Shared(t), BridgeOptions{Env: []string{"DSH_MCP_TOOLSETS=" + setting}}))
		var listed []bool
		for _, name := range samples {
			listed = append(listed, slices.ContainsFunc(tools, func(tool tool) bool { return tool.Name == name }))
		}
		Same(t, "tools of "+setting, listed, want)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	t.Parallel()
	for _, bad := range [][3]string{
		{"--timeout", "DSH_TIMEOUT_S", "0"}, {"--timeout", "DSH_TIMEOUT_S", "NaN"}, {"--wait", "DSH_MCP_WAIT_S", "long"}, {"--log", "DSH_MCP_LOG", "loud"},
		{"--max-result", "DSH_MCP_MAX_RESULT", "10"}, {"--approvals", "DSH_MCP_APPROVALS", "humans"}, {"--toolsets", "DSH_MCP_TOOLSETS", "session"},
		{"--max-permission", "DSH_MCP_MAX_PERMISSION", "readonly"}, {"--start-dsh", "DSH_MCP_START", "perhaps"},
	} {
		flag, variable, value := bad[0], bad[1], bad[2]
		byFlag := Shell(t, "stdio", flag+"="+value).Exits(1)
		Mentions(t, byFlag.Err.String(), flag)
		Same(t, "standard output", byFlag.Out.String(), "")
		Mentions(t, Shell(t, "stdio").With(variable+"="+value).Exits(1).Err.String(), variable)
	}
}

func TestBaseURLAsPeoplePasteIt(t *testing.T) {
	t.Parallel()
	host := Shared(t)
	ClassicOnly(t, host, "an address without a login")
	for _, pasted := range []string{host.URL + "/", strings.TrimPrefix(host.URL, "http://"), " " + host.URL + "/?token=hush-hush "} {
		call := Shell(t, "call", "dsh_status", "--base-url", pasted).With("DSH_BASE_URL=http://127.0.0.1:"+fmt.Sprint(FreePort()), "DSH_MCP_LOG=Debug").Exits(0)
		call.Result().Has("dsh.url", host.URL)
		Mentions(t, call.Err.String(), "session.list")
		Omits(t, call.Out.String()+call.Err.String(), "hush-hush")
	}
	Same(t, "the log at WARNING", Shell(t, "call", "dsh_status").With("DSH_MCP_LOG=WARNING").Exits(0).Err.String(), "")
}

func TestCall(t *testing.T) {
	t.Parallel()
	created := Shell(t, "call", "dsh_create_session", JSON(Args{"workspace_path": Shared(t).Folder()})).Exits(0).Result()
	session := Args{"session_id": created.SessionID}
	awaiting := Shell(t, "call", "dsh_send_message", "-").Reading(JSON(Merge(session, Prompt(Risky("true"), Say("end"))))).Exits(1).Result()
	allow := JSON(Merge(session, Args{"approval_id": awaiting.Approval().ApprovalID, "outcome": "allowed-once"}))
	Shell(t, "call", "dsh_respond_approval", allow).With("DSH_MCP_APPROVALS=human").Exits(1).Result().Fails("--approvals human")
	Shell(t, "call", "dsh_respond_approval", allow).Exits(0)
	Shell(t, "call", "dsh_wait_turn", JSON(session)).With("DSH_MCP_TOOLSETS=delegation").Exits(0).Result().Says("end")

	Shell(t, "call", "dsh_wait_turn").Exits(1).Result().Fails("session_id")
	Mentions(t, Shell(t, "call", "dsh_wait_turn", "{session_id:1}").Exits(1).Err.String(), "not JSON")
	Mentions(t, Shell(t, "call", "dsh_wait").Exits(1).Err.String(), "dsh_wait", "dsh_wait_turn")
}

func TestProbe(t *testing.T) {
	t.Parallel()
	probe := Shell(t, "probe").With("DSH_MCP_TOOLSETS=plugins").Exits(0)
	Mentions(t, probe.Err.String(), "real tokens")
	steps := map[any]Result{}
	for text := range strings.Lines(probe.Out.String()) {
		line := ParseResult(t, text).Succeeds()
		steps[line.At("step")] = line
	}
	for _, name := range []string{"send_message", "send_message_awaiting_approval", "respond_approval", "wait_turn_after_approval"} {
		if !steps[name].OK {
			t.Fatalf("no step %s in %s", name, &probe.Out)
		}
	}
	steps["send_message"].Has("reply_contains", "TASK_OK").HasKeys("cacheReadTokens")
	steps["respond_approval"].Has("accepted", true)
	steps["wait_turn_after_approval"].Has("reply_contains", "APPROVAL_OK")

	Shell(t, "probe", "--base-url", fmt.Sprint("127.0.0.1:", FreePort())).Exits(1).Result().Fails("not reachable")
}
