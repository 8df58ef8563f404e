package plugins_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"dshbridge/conformance/internal/rig"
	"dshbridge/dsh/dshtest"
)

const idle = "return { apply() {} }"

func TestInstallAndUninstallOnARunningDSH(t *testing.T) {
	host := dshtest.New(t)
	c := connect(t, host).inNewSession()
	patchFile := func() string {
		text, err := os.ReadFile(filepath.Join(host.Home, "profiles", "web", "cordis.patch.yml"))
		rig.Must(t, err)
		return string(text)
	}
	before := patchFile()
	absent := func() {
		t.Helper()
		if patchFile() != before {
			t.Fatalf("the patch file is now %q", patchFile())
		}
		c.refused("dsh_plugins_list", nil, "dshbridge install")
		matches(t, c.ok("dsh_status", nil)["dsh"], "not-installed")
	}
	matches(t, command(t, host, "install", "--dry-run"), `Would write .*cordis\.patch\.yml`)
	absent()
	matches(t, command(t, host, "install"), "answers at "+host.URL)
	has(t, c.plugins(), `[]`)
	matches(t, command(t, host, "install"), "already installed")
	matches(t, command(t, host, "uninstall", "--dry-run"), "Would remove")
	has(t, c.plugins(), `[]`)
	command(t, host, "uninstall")
	absent()
	rig.Must(t, host.Restart(t.Context()))
	absent()
}

func TestWhatTheToolsShow(t *testing.T) {
	c := connect(t, installed(t)).inNewSession()
	run, plugin := c.define(object{"host": idle})
	has(t, c.plugins(), `[{"pluginId":"test-1","name":"Test","packageCount":1,"state":"defined","activeRun":null,"packages":null}]`)
	has(t, c.ok("dsh_plugin_run", run),
		`{"status":"running","mode":"run","pluginRunId":"run-1","currentPackageId":"pkg-1","host":{"status":"running"},"client":{"status":"absent"}}`)

	next := definition(object{"client": idle})
	next["plugin"] = object{"kind": "existing", "pluginId": "test-1"}
	has(t, c.ok("dsh_plugin_define", next), `{"packageId":"pkg-2","name":"Test","purpose":"A test","hasHostHalf":false,"hasClientHalf":true}`)
	c.refused("dsh_plugin_run", object{"pluginId": "test-1", "packageId": "pkg-2", "mode": "run"}, `invalid-mode.*"update"`)
	has(t, c.ok("dsh_plugin_run", object{"pluginId": "test-1", "packageId": "pkg-2", "mode": "update"}), `{"status":"awaiting-approval"}`)
	has(t, c.ok("dsh_plugin_inspect", plugin), `{"mode":"plugin","activeRun":{"packageId":"pkg-1"},"pendingApproval":{"packageId":"pkg-2"},
		"packages":[{"isCurrent":true,"isNext":false},{"isCurrent":false,"isNext":true}]}`)
	has(t, c.ok("dsh_plugin_inspect", object{"pluginId": "test-1", "packageId": "pkg-1"}),
		fmt.Sprintf(`{"mode":"package","plugin":{"pluginId":"test-1","name":"Test"},"packageId":"pkg-1","code":{"host":%q,"client":null}}`, idle))
	c.inNewSession().refused("dsh_plugin_stop", plugin, "plugin-missing")
	for range 2 {
		has(t, c.ok("dsh_plugin_stop", plugin), `{"pluginId":"test-1"}`)
	}
	has(t, c.plugins(), `[{"state":"stopped","pendingApproval":null}]`)

	run, plugin = c.define(object{"host": "return { inject: ['nothing'], apply() {} }"})
	has(t, c.ok("dsh_plugin_run", run), `{"host":{"status":"waiting","waitingFor":["nothing"]}}`)
	has(t, c.ok("dsh_plugin_undefine", plugin), `{"wasRunning":true}`)

	// The query comes first, so it must bring the host's providers up by itself.
	matches(t, c.ok("dsh_inspect_query", object{"platform": "host", "provider": "Tool", "method": "listTools"})["data"], "bash")
	has(t, c.ok("dsh_inspect_query", object{"platform": "host", "provider": "Service", "method": "listService", "input": object{"service": "timer"}}),
		`{"platform":"host","provider":"Service","method":"listService","data":{}}`)
	matches(t, c.ok("dsh_inspect_providers", nil)["providers"], "listEvents")
	c.refused("dsh_inspect_query", object{"platform": "host", "provider": "Nope", "method": "x"}, "Nope.*dsh_inspect_providers")
	c.refused("dsh_inspect_query", object{"platform": "client", "provider": "Slots", "method": "listSubTree"}, "open DSH's page")
}

func TestTheChoiceOfSession(t *testing.T) {
	host := installed(t)
	relay, err := dshtest.StartRelay(host.LaunchURL)
	rig.Must(t, err)
	t.Cleanup(relay.Close)
	anyone := connect(t, host, "--base-url", relay.URL)
	anyone.refused("dsh_plugins_list", nil, "no live DSH session")
	first := anyone.inNewSession()
	first.ok("dsh_send_message", object{"prompt": "Be stored."})
	// The session in which landings are checked owns no plugins.
	rig.Must(t, host.RPC(t.Context(), "session.create", object{"cwd": host.Folder(), "sessionId": "session-dshbridge-landing"}, nil))
	anyone.define(object{"host": idle})
	has(t, anyone.ok("dsh_status", nil), `{"pluginCount":1}`)

	second := anyone.inNewSession()
	anyone.refused("dsh_plugins_list", nil, "multiple live DSH sessions.*"+second.session)
	pinned := connect(t, host, "--default-session", first.session)
	has(t, pinned.plugins(), `[{}]`)
	has(t, pinned.ok("dsh_plugins_list", object{"session_id": second.session}), `{"plugins":[]}`)
	anyone.refused("dsh_plugin_define", object{"sessionId": "nobody", "plugin": object{"kind": "new", "idPrefix": "abc"},
		"name": "a", "purpose": "b", "code": object{"host": idle}}, "not.found")

	host.Stop()
	pinned.refused("dsh_plugins_list", nil, "^DSH web not reachable at")
	rig.Must(t, host.Restart(t.Context()))
	anyone.refused("dsh_plugins_list", nil, "no live DSH session")
	has(t, pinned.plugins(), `[]`)
	has(t, anyone.plugins(), `[]`)
}
