package clients

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"dshbridge/dsh/dshtest"
)

func TestRealClients(t *testing.T) {
	host := dshtest.New(t)
	for _, client := range []string{"claude", "codex", "gemini", "opencode", "hermes"} {
		t.Run(client+" over stdio", func(t *testing.T) {
			u := newClientUser(t, host)
			u.run("dshbridge", "setup", client, "--base-url", host.LaunchURL)
			driveTurnWithApproval(u, host, client)
			if !strings.Contains(u.model.lastRequest(), "dsh-delegate") {
				t.Error("the model was not told of the skill")
			}
		})
		t.Run(client+" over HTTP", func(t *testing.T) {
			u := newClientUser(t, host)
			u.serveHTTP("--base-url", host.LaunchURL, "--path", "/elsewhere", "--brief", fmt.Sprint("--text-only=", client == "hermes"))
			advice := u.run("dshbridge", "setup", client, "--http")
			if client == "hermes" && !strings.Contains(advice, "--text-only") {
				t.Errorf("setup advised:\n%s", advice)
			}
			u.env = append(u.env, "DSH_MCP_TOKEN="+u.run("dshbridge", "token", "show"))
			driveTurnWithApproval(u, host, client)
		})
	}
	for client, add := range map[string][]string{
		"claude": {"mcp", "add-json", "--scope", "user", "dsh", `{"command": "dshbridge", "args": ["--log", "error"], "timeout": 4000000, "env": {"MINE": "kept"}}`},
		"codex":  {"mcp", "add", "dsh", "--env", "MINE=kept", "--", "dshbridge", "--log", "error"},
	} {
		t.Run(client+" is set up again and removed", func(t *testing.T) {
			u := newClientUser(t, host)
			u.run(client, add...)
			setUpAgainAndRemove(u, host, client)
		})
	}
	t.Run("codex in code mode", func(t *testing.T) { printAResultInCodeMode(t, host) })
	t.Run("hermes with a profile", func(t *testing.T) { delegateFromAProfile(t, host) })
	t.Run("claude with its early file", func(t *testing.T) {
		u := newClientUser(t, host)
		u.write(".claude/.config.json", "{}")
		u.run("dshbridge", "setup", "claude", "--base-url", host.LaunchURL)
		if entry := u.run("claude", "mcp", "get", "dsh"); !strings.Contains(entry, host.URL) {
			t.Error(entry)
		}
	})
	t.Run("pasted from the settings page", func(t *testing.T) { pasteFromThePage(t, host) })
}

// field returns the first string of that name in a result, as the client words it.
func field(result, name string) string {
	if found := regexp.MustCompile(`"` + name + `\\*":\s*\\*"([^"\\]*)`).FindStringSubmatch(result); found != nil {
		return found[1]
	}
	return ""
}

func driveTurnWithApproval(u *user, host *dshtest.Host, client string) {
	dir := host.Folder()
	prompt := u.Name() + client + dshtest.Script(dshtest.Risky("echo once >> made"), dshtest.Say("all done"))
	results := u.model.follow(func(results []string) *call {
		if len(results) == 0 {
			return &call{"dsh_create_session", map[string]any{"workspace_path": dir}}
		}
		session := field(results[0], "sessionId")
		switch len(results) {
		case 1:
			return &call{"dsh_send_message", map[string]any{"session_id": session, "prompt": prompt}}
		case 2:
			return &call{"dsh_respond_approval", map[string]any{"session_id": session, "approval_id": field(results[1], "approvalId"), "outcome": "allowed-once"}}
		case 3:
			return &call{"dsh_wait_turn", map[string]any{"session_id": session}}
		}
		return nil
	}, func() { u.run(client, unattended[client]...) })

	// Unattended, a client dismisses the approval's form, which must decide nothing.
	if len(results) != 4 || field(results[1], "status") != "awaiting-approval" || !strings.Contains(results[3], "all done") {
		u.Fatalf("the model got:\n%s", strings.Join(results, "\n"))
	}
	for _, result := range results {
		expectOneCopy(u, result)
	}
	if made, _ := os.ReadFile(filepath.Join(dir, "made")); string(made) != "once\n" {
		u.Errorf("the approved command wrote %q", made)
	}
	if runs := host.Model.Runs()[prompt]; runs != 1 {
		u.Errorf("the prompt ran %d times", runs)
	}
}

// expectOneCopy fails if the model was given both the text and the structured content.
func expectOneCopy(u *user, result string) {
	u.Helper()
	if copies := len(regexp.MustCompile(`"ok\\*":`).FindAllString(result, -1)); copies != 1 {
		u.Errorf("the model got %d copies in:\n%s", copies, result)
	}
}

func printAResultInCodeMode(t *testing.T, host *dshtest.Host) {
	u := newClientUser(t, host)
	u.run("dshbridge", "setup", "codex", "--base-url", host.LaunchURL)
	results := u.model.follow(func(results []string) *call {
		if len(results) > 0 {
			return nil
		}
		return &call{codexScript, map[string]any{"code": "text(JSON.stringify(await tools.mcp__dsh__dsh_list_pending_approvals({})))"}}
	}, func() { u.run("codex", slices.Concat(unattended["codex"], []string{"--enable", "code_mode"})...) })
	expectOneCopy(u, strings.Join(results, "\n"))
}

// delegateFromAProfile also has CR line ends in the profile's file, which Hermes reads.
func delegateFromAProfile(t *testing.T, host *dshtest.Host) {
	u := newClientUser(t, host)
	u.run("hermes", "profile", "create", "work", "--no-alias")
	u.run("hermes", "profile", "use", "work")
	u.write(".hermes/profiles/work/config.yaml", strings.ReplaceAll(u.read(".hermes/config.yaml"), "\n", "\r"))
	u.run("dshbridge", "setup", "hermes", "--base-url", host.LaunchURL)
	results := u.model.follow(func(results []string) *call {
		if len(results) > 0 {
			return nil
		}
		return &call{"dsh_delegate", map[string]any{"workspace_path": host.Folder(), "prompt": dshtest.Script(dshtest.Say("all done"))}}
	}, func() { u.run("hermes", unattended["hermes"]...) })
	if len(results) != 1 || !strings.Contains(results[0], "all done") {
		t.Fatalf("the model got %q", results)
	}
	expectOneCopy(u, results[0])
}

func setUpAgainAndRemove(u *user, host *dshtest.Host, client string) {
	u.run("dshbridge", "setup", client, "--approvals", "caller")
	u.run("dshbridge", "setup", client, "--base-url", host.URL+"/?token=launch-secret")
	entry := u.run(client, "mcp", "get", "dsh")
	for _, want := range []string{host.URL, "--log error --approvals caller --brief --wait 3000", "MINE"} {
		if !strings.Contains(entry, want) || strings.Contains(entry, "launch-secret") {
			u.Errorf("want %s, and no launch token, in:\n%s", want, entry)
		}
	}
	u.run("dshbridge", "setup", client, "--remove")
	if list := u.run(client, "mcp", "list"); strings.Contains(list, host.URL) {
		u.Errorf("after --remove:\n%s", list)
	}
}
