package reach_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"dshbridge/dsh/dshtest"
	"dshbridge/dsh/dshtest/remotehost"
)

func TestCallsThatOnlyAddDetailBlockNoTask(t *testing.T) {
	details := []string{
		"workspace/create", "workspace/follow", "workspace/archiveSession", "models/catalog", "agentPresets/list",
		"session/rename", "job/list", "credentials/describe",
	}
	u := newUser(t, remotehost.New(t, remotehost.Options{Lacks: details}).LaunchURL())
	bridge := u.bridge()
	task := u.call(bridge, "dsh_delegate", map[string]any{"workspace_path": t.TempDir(), "prompt": "hello", "title": "Mine", "permission": "read-only"})
	if !task.OK {
		t.Fatalf("got %+v", task)
	}
	if listed := u.call(bridge, "dsh_sessions", nil); !listed.OK {
		t.Errorf("got %+v", listed)
	}
	if closed := u.call(bridge, "dsh_close_session", map[string]any{"session_id": task.SessionID}); !closed.OK {
		t.Errorf("got %+v", closed)
	}
	calls := u.doctor("ok ok ok ok note")["calls"]
	for _, path := range details {
		if !strings.Contains(calls.Detail, path) {
			t.Errorf("%s is not named: %+v", path, calls)
		}
	}
}

func TestACallThatATaskNeedsIsNamed(t *testing.T) {
	u := newUser(t, remotehost.New(t, remotehost.Options{Lacks: []string{"session/prompt"}}).LaunchURL())
	task := u.call(u.bridge(), "dsh_delegate", map[string]any{"workspace_path": t.TempDir(), "prompt": "hello"})
	if task.OK || !strings.Contains(task.Error, "session/prompt") || !strings.Contains(task.Error, "differs") {
		t.Errorf("got %+v", task)
	}
	u.sees(1, "session/prompt, which a task needs", "doctor")
}

func TestARealDSHWithoutAKey(t *testing.T) {
	dshtest.EachHost(t, func(t *testing.T, host *dshtest.Host) {
		const key = "DEEPSEEK_API_KEY"
		host.Env = slices.DeleteFunc(host.Env, func(variable string) bool { return strings.HasPrefix(variable, key+"=") })
		host.Stop()
		u := newUser(t, host.URL)
		u.check(host.Restart(t.Context()))
		u = u.of(host).with("DSH_BASE_URL=" + host.LaunchURL)
		u.sees(1, key, "doctor")
		bridge := u.bridge()
		for tool, args := range map[string]map[string]any{"dsh_delegate": {"prompt": "hello"}, "dsh_create_session": {"model": "deepseek-v4-pro"}} {
			args["workspace_path"] = host.Folder()
			if r := u.call(bridge, tool, args); r.OK || r.SessionID != "" || !strings.Contains(r.Error, key) {
				t.Errorf("%s: %+v", tool, r)
			}
		}
	})
}

func TestDoctorNamesTheRowThatKeepsGitInTheSandbox(t *testing.T) {
	host := dshtest.V02.New(t)
	u := newUser(t, host.URL).of(host).with("DSH_BASE_URL=" + host.LaunchURL)
	findings := u.doctor("ok ok ok ok ok")
	if findings["calls"].Status != "ok" {
		t.Errorf("got %+v", findings["calls"])
	}
	patch := filepath.Join(host.Home, "profiles", "web", "cordis.patch.yml")
	remedy := findings["DSH's git"].Remedy
	row := strings.Index(remedy, "- id:")
	if row < 0 || !strings.Contains(remedy, patch) {
		t.Fatalf("got %+v", findings["DSH's git"])
	}
	host.Stop()
	u.check(os.WriteFile(patch, []byte(remedy[row:]+"\n"), 0o600))
	u.check(host.Restart(t.Context()))
	if still, found := u.doctor("ok ok ok ok ok")["DSH's git"]; found {
		t.Errorf("got %+v", still)
	}
}
