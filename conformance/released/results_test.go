package released

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"dshbridge/conformance/internal/rig"
	"dshbridge/dsh/dshtest"
	"dshbridge/dsh/dshtest/need"
)

// passedThrough are the keys whose values are DSH's own, and so no promise of the bridge's.
var passedThrough = []string{"projections", "tokenUsage", "sessionStats", "contextPressure", "workspaces", "receipt", "arguments"}

// A tour calls tools, and notes the keys of their results as lines such as "dsh_status: dsh.url string".
type tour struct {
	user
	client client
	lines  []string
}

func (t *tour) call(tool, occasion string, args rig.Args) result {
	t.Helper()
	r := t.user.call(t.client, tool, args)
	var keys map[string]any
	t.decode([]byte(r.text), &keys)
	for key, value := range keys {
		t.note(strings.TrimSpace(tool+" "+occasion)+": ", key, value)
	}
	return r
}

func (t *tour) note(prefix, key string, value any) {
	kind := ""
	switch value := value.(type) {
	case string:
		kind = " string"
		if key == "status" || key == "code" {
			kind = fmt.Sprintf(" %q", value)
		}
	case bool:
		kind = " boolean"
		if key == "ok" {
			kind = fmt.Sprint(" ", value)
		}
	case float64:
		kind = " number"
	case []any:
		kind = " array"
		for _, item := range value {
			if !slices.Contains(passedThrough, key) {
				t.note(prefix, key+"[]", item)
			}
		}
	case map[string]any:
		kind = " object"
		for name, member := range value {
			if !slices.Contains(passedThrough, key) {
				t.note(prefix+key+".", name, member)
			}
		}
	}
	if key == "protocolPath" { // It is null on stdio.
		kind = ""
	}
	t.lines = append(t.lines, prefix+key+kind)
}

func TestSessionResultsAreKept(t *testing.T) {
	for name, connect := range map[string]func(user) client{"stdio": func(u user) client { return u.stdio() }, "http": user.http} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t).loggedIn()
			tour := &tour{user: u, client: connect(u)}
			tour.sessions()
			keepsLines(t, "results-sessions.txt", tour.lines)
		})
	}
}

func (t *tour) sessions() {
	t.call("dsh_list_models", "", nil)
	session := rig.Args{"session_id": t.call("dsh_create_session", "", rig.Args{"workspace_path": t.home}).SessionID}
	send := func(occasion string, args rig.Args, steps ...dshtest.Step) result {
		return t.call("dsh_send_message", occasion, rig.Merge(session, args, rig.Args{"prompt": dshtest.Script(steps...)}))
	}
	t.call("dsh_update_session", "", rig.Merge(session, rig.Args{"title": "A tour", "permission": "workspace-write"}))
	rig.Same(t.T, "the answer", send("completed", nil, dshtest.Bash("true"), dshtest.Say("你好")).AssistantText, "你好")
	for _, tool := range []string{"dsh_get_session_stats", "dsh_resume_session", "dsh_read_history"} {
		t.call(tool, "", session)
	}
	for _, tool := range []string{"dsh_status", "dsh_sessions", "dsh_list_workspaces"} {
		t.call(tool, "", nil)
	}

	for _, pending := range send("approval", nil, dshtest.Risky("true")).PendingApprovals {
		t.call("dsh_list_pending_approvals", "approval", session)
		t.call("dsh_respond_approval", "", rig.Merge(session, rig.Args{"approval_id": pending.ApprovalID, "outcome": "rejected"}))
	}
	t.call("dsh_wait_turn", "after approval", session)
	for _, pending := range send("question", nil, dshtest.Ask("Which?", "This", "That")).PendingQuestions {
		t.call("dsh_list_pending_approvals", "question", session)
		answers := []rig.Args{{"id": dshtest.QuestionID, "selected": []string{"This"}}}
		t.call("dsh_answer_question", "", rig.Merge(session, rig.Args{"question_id": pending.QuestionID, "answers": answers}))
	}
	other := t.do(t.client, "dsh_delegate", rig.Args{"workspace_path": t.home, "prompt": "Hello"}).SessionID
	t.do(t.client, "dsh_wait_turn", session)
	t.call("dsh_wait_turn", "several", rig.Args{"session_ids": []any{session["session_id"], other}})

	send("long", nil, dshtest.Step{Text: "0123456789", Repeat: 5000})
	t.call("dsh_read_history", "long", session)
	send("truncated", nil, dshtest.Step{Text: "Cut", Finish: "length"})
	send("failed", nil, dshtest.Step{Status: 400})
	send("running", rig.NoWait, dshtest.Step{DelayMs: 600_000})
	t.call("dsh_cancel_turn", "", session)
	t.call("dsh_close_session", "", session)
	t.call("dsh_send_message", "unknown session", rig.Args{"session_id": "session-none", "prompt": "Hello"})
	t.call("dsh_send_message", "no arguments", nil)
}

func TestTaskResultsAreKept(t *testing.T) {
	need.Programs(t, "git")
	u := newUser(t).loggedIn()
	tour := &tour{user: u, client: u.stdio()}
	project := u.project(map[string]string{"a.txt": "one\n", ".gitignore": "*.log\n", "build.log": "ignored\n"})
	task := tour.call("dsh_delegate", "", rig.Args{"workspace_path": project, "isolate": true, "prompt": "Hello"})
	session := rig.Args{"session_id": task.SessionID}
	u.write(task.WorkspacePath, "a.txt", "two\n")
	u.write(task.WorkspacePath, "image.bin", "\x00\x01")
	tour.call("dsh_send_message", "", rig.Merge(session, rig.Args{"prompt": "Again"}))
	tour.call("dsh_get_changes", "", session)
	tour.call("dsh_close_session", "undecided", session)
	u.write(project, "a.txt", "three\n")
	tour.call("dsh_close_session", "conflict", rig.Merge(session, rig.Args{"changes": "apply"}))
	u.write(project, "a.txt", "one\n")
	tour.call("dsh_close_session", "keep", rig.Merge(session, rig.Args{"changes": "keep"}))
	tour.call("dsh_close_session", "apply", rig.Merge(session, rig.Args{"changes": "apply"}))
	tour.call("dsh_tasks", "", rig.Args{"all": true})
	tour.call("dsh_undo_task", "", session)
	tour.call("dsh_send_message", "refresh", rig.Merge(session, rig.Args{"prompt": "Go on", "refresh": true}))
	tour.call("dsh_close_session", "branch", rig.Merge(session, rig.Args{"changes": "branch", "paths": []string{"a.txt"}}))
	tour.call("dsh_undo_task", "branched", session)
	tour.call("dsh_close_session", "discard", rig.Merge(session, rig.Args{"changes": "discard"}))
	runaway := dshtest.Script(dshtest.Bash("true"), dshtest.Step{DelayMs: 600_000})
	tour.call("dsh_delegate", "over a limit", rig.Args{"workspace_path": project, "isolate": true, "max_steps": 1, "prompt": runaway})
	tour.call("dsh_delegate", "no checkout", rig.Args{"workspace_path": t.TempDir(), "prompt": "Hello"})
	keepsLines(t, "results-tasks.txt", tour.lines)
}

func TestCheckResultsAreKept(t *testing.T) {
	w := newWorkshop(t, func(*workshop) {})
	w.makeProject("checked")
	u := w.with("DSH_MCP_WAIT_S=80")
	tour := &tour{user: u, client: u.stdio()}
	project := rig.Args{"workspace_path": w.projectOf("checked")}
	tour.call("dsh_delegate", "passed", rig.Merge(checked, project))
	failed := tour.call("dsh_delegate", "failed", rig.Merge(checked, project, rig.Args{"check": "echo broken; false", "check_rounds": 0}))
	tour.call("dsh_close_session", "failed", rig.Args{"session_id": failed.SessionID, "changes": "apply"})
	tour.call("dsh_tasks", "", nil)
	keepsLines(t, "results-checks.txt", tour.lines)
}

func TestRoutesAreKept(t *testing.T) {
	const token = "the-token-of-the-environment"
	u := newUser(t).with("DSH_MCP_TOKEN=" + token)
	origin := u.serve()
	var lines []string
	for _, route := range []string{
		"POST /mcp", "POST /mcp/", "DELETE /mcp", "GET /settings", "GET /settings/", "POST /settings/link",
		"GET /settings/state", "GET /settings/dsh", "POST /settings/set", "POST /settings/reset", "POST /settings/rotate",
		"GET /board", "POST /board/tools/dsh_tasks",
	} {
		method, path, _ := strings.Cut(route, " ")
		body := `{}`
		if strings.HasPrefix(path, "/mcp") {
			body = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`
		}
		without, _ := u.fetch(method, origin+path, bearer("another-token-altogether"), body)
		with, _ := u.fetch(method, origin+path, bearer(u.run("token", "show")), body)
		lines = append(lines, fmt.Sprintf("%s: %d with a wrong token, %d with the right one", route, without.StatusCode, with.StatusCode))
		if route == "POST /mcp" {
			rig.Same(t, "the token", u.run("token", "show"), token)
		}
	}
	keepsLines(t, "routes.txt", lines)
}
