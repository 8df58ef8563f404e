package reach_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"dshbridge/dsh/dshtest"
	"dshbridge/dsh/dshtest/need"
	"dshbridge/dsh/dshtest/remotehost"
)

// The findings come in the order address, wire, login, event stream, models, companion, state folder, task copies.
// Those that follow depend on the host.

func TestDoctorNamesTheBrokenLink(t *testing.T) {
	down := newUser(t, fmt.Sprint("127.0.0.1:", dshtest.FreePort()))
	down.doctor("failed skipped skipped skipped skipped skipped ok ok")
	down.sees(1, "dsh web", "--check")

	stranger := httptest.NewServer(http.NotFoundHandler())
	defer stranger.Close()
	newUser(t, stranger.URL).doctor("ok failed skipped")

	host := remotehost.New(t, remotehost.Options{})
	if login := newUser(t, host.URL).doctor("ok ok failed skipped")["login"]; !strings.Contains(login.Remedy, "dshbridge login") {
		t.Errorf("login: %+v", login)
	}

	u := newUser(t, host.LaunchURL())
	u.doctor("ok ok ok ok ok note ok ok")
	u.sees(0, host.URL, "--check")

	host.Before("models/catalog", func() *remotehost.Fault { return &remotehost.Fault{Code: "gateway/internal"} })
	u.doctor("ok ok ok ok failed")

	file := filepath.Join(u.home, "file")
	u.check(os.WriteFile(file, nil, 0o600))
	u.with("DSH_MCP_HOME=" + file).doctor("ok ok ok ok ok note failed")

	var refuse func() *remotehost.Fault
	refuse = func() *remotehost.Fault {
		host.Before("remote.mux", refuse)
		return &remotehost.Fault{}
	}
	refuse()
	u.doctor("ok ok ok failed skipped")
}

func TestDoctorShowsTheSupervisor(t *testing.T) {
	u := newUser(t, remotehost.New(t, remotehost.Options{}).LaunchURL())
	if first := u.doctor("ok")["supervisor"]; first.Status != "ok" || !strings.Contains(first.Detail, "one starts") {
		t.Errorf("with none running: %+v", first)
	}
	task := u.call(u.bridge(), "dsh_delegate", map[string]any{
		"workspace_path": t.TempDir(), "prompt": dshtest.Script(dshtest.Step{Text: "late", DelayMs: 600_000}), "timeout_s": 0,
	})
	if running := u.doctor("ok")["supervisor"]; !strings.Contains(running.Detail, "process") {
		t.Errorf("beside %+v: %+v", task, running)
	}
	u.call(u.bridge(), "dsh_cancel_turn", map[string]any{"session_id": task.SessionID})

	state := t.TempDir()
	u.check(os.WriteFile(filepath.Join(state, "supervisor"), nil, 0o600))
	u.with("DSH_MCP_HOME="+state).sees(1, "could not be started", "doctor")
}

func TestDoctorListsTheCopiesThatAreLeft(t *testing.T) {
	need.Programs(t, "git")
	u := newUser(t, remotehost.New(t, remotehost.Options{}).LaunchURL()).with("PATH=" + os.Getenv("PATH"))
	project := t.TempDir()
	u.check(os.WriteFile(filepath.Join(project, "large"), []byte(strings.Repeat("x", 2_000_000)), 0o600))
	for _, args := range []string{"init", "add .", "-c user.name=Test -c user.email=test@example.com commit -m first"} {
		git := exec.Command("git", strings.Fields(args)...)
		git.Dir, git.Env = project, u.env
		u.check(git.Run())
	}
	task := u.call(u.bridge(), "dsh_delegate", map[string]any{"workspace_path": project, "isolate": true, "prompt": "hello"})
	if !task.OK {
		t.Fatalf("got %+v", task)
	}
	if copies := u.doctor("ok ok ok ok ok note ok note")["task copies"]; !strings.Contains(copies.Detail, task.SessionID) || !strings.Contains(copies.Detail, "(2.") {
		t.Fatalf("got %+v", copies)
	}
}
