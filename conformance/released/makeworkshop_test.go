package released

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/tools/txtar"

	"dshbridge/conformance/internal/rig"
	"dshbridge/dsh/dshtest"
	"dshbridge/dsh/dshtest/need"
)

const (
	pluginName = "Shouter"
	pluginCode = `return { inject: ['tools'], apply(ctx) { harness.registerTool(ctx, harness.defineTool({
		name: 'shout', description: 'Shout.', parameters: { text: { type: 'string', required: true } },
		output: { schema: { type: 'string' }, render: (args, text) => [{ type: 'text', text }] },
		execute: ({ text }) => text.toUpperCase() })) } }`
)

// TestRecordTasks has the binary leave a task in each state, and the rest of what it stores with them.
func TestRecordTasks(t *testing.T) {
	if *recordAs == "" {
		t.Skip("it only writes a record")
	}
	need.Programs(t, "strace", "zstd")
	w := newWorkshop(t, func(w *workshop) {
		w.inventory = inventory{Sessions: map[string]*storedSession{}, MCPTasks: map[string]string{}}
		w.write(w.home, "state/prices.json", fmt.Sprintf(`{"version":1,"models":{"deepseek-flash":{"cacheHit":0,"cacheMiss":%v,"output":0}}}`, inputPrice))
	})
	w.makeLimitedSession()
	w.makePlugin()
	for _, stored := range storedTasks {
		w.makeProject(stored.name)
		if stored.name == unwatched {
			w.makeUnwatchedTask(stored)
			continue
		}
		w.remember(stored.name, w.bridge.Call("dsh_delegate", w.beginning(stored)).Is(stored.listed.Status))
		if stored.then != nil {
			stored.then(w.named(stored.name))
		}
	}
	w.Archived = w.bridge.Call("dsh_list_workspaces").Succeeds().ArchivedSessionIDs
	w.bridge.Close()
	w.dsh.Stop()
	w.copyLogs()
	rig.Must(t, os.RemoveAll(w.path("state/logins"))) // It is for this DSH alone, and state.txtar has one.
	w.Recorded = time.Now().UTC()

	p := w.placeholders()
	writeRecord(t, "tasks.txtar", txtar.Format(&txtar.Archive{Comment: []byte(p.hide(rig.JSON(w.inventory))), Files: w.pack(p)}))
}

func (w *workshop) makeProject(name string) {
	committed := before.with(files{".gitignore": ".env\n", "notes.txt": "committed\n"})
	delete(committed, "added.txt")
	w.checkout(w.projectOf(name), committed)
	w.write(w.projectOf(name), "notes.txt", before["notes.txt"])
}

func (w *workshop) remember(name string, begun rig.Result) {
	w.Sessions[name] = &storedSession{ID: begun.SessionID, Folder: begun.WorkspacePath}
	w.named(name).spend(begun)
}

// spend adds a result's cost to the task's.
func (t task) spend(r rig.Result) {
	cost, _ := r.At("costUsd").(float64)
	t.Sessions[t.name].CostUSD += cost
}

// impatient is a bridge whose calls soon become MCP tasks.
func (w *workshop) impatient() rig.Client { return w.connect("--wait", "0.2") }

func (w *workshop) makeLimitedSession() {
	w.makeProject(limited)
	w.remember(limited, w.bridge.Call("dsh_create_session", rig.Args{"workspace_path": w.projectOf(limited)}).Succeeds())
	session := w.named(limited)
	bridge := w.impatient()
	defer bridge.Close()
	w.MCPTasks[limited] = bridge.StartTask("dsh_send_message",
		rig.Args{"session_id": session.ID, "max_steps": 1}, rig.Prompt(rig.Gate(), dshtest.Bash("sleep 60")))
	session.OpenGate()
	bridge.AwaitTask(w.MCPTasks[limited], "completed")
}

func (w *workshop) makePlugin() {
	session := rig.Args{"sessionId": w.Sessions[limited].ID}
	defined := w.bridge.Call("dsh_plugin_define", session, rig.Args{
		"plugin": rig.Args{"kind": "new", "idPrefix": "shout"}, "name": pluginName, "purpose": "Shout", "code": rig.Args{"host": pluginCode},
	}).Succeeds()
	w.bridge.Call("dsh_plugin_run", session, rig.Args{"pluginId": defined.At("pluginId"), "packageId": defined.At("packageId"), "mode": "run"}).Is("running")
}

func (w *workshop) makeUnwatchedTask(stored storedTask) {
	bridge := w.impatient()
	w.remember(unwatched, bridge.Call("dsh_delegate", w.beginning(stored), rig.NoWait).Is("running"))
	session := w.named(unwatched)
	w.MCPTasks[unwatched] = bridge.StartTask("dsh_wait_turn", rig.Args{"session_id": session.ID})
	session.AwaitGate()
	bridge.Kill()
	session.OpenGate()
	session.AwaitLog("turn/end", "completed")
}

// killDuringApply has strace kill an apply that has written a.txt, as it comes to b.txt.
func (t task) killDuringApply() {
	const renames = "rename,renameat,renameat2"
	apply := exec.CommandContext(t.Context(), "strace", "--follow-forks", "--trace-path", "b.txt", "--trace", renames,
		"--inject", renames+":signal=KILL", t.binary(), "apply", t.ID)
	apply.Env = t.env
	output, err := apply.CombinedOutput()
	if err == nil {
		t.Fatalf("the apply was not killed:\n%s", output)
	}
	t.projectHas(files{"a.txt": "new\n", "b.txt": "old\n"})
}

// copyLogs copies the sessions' logs from the home of a DSH that has stopped.
func (w *workshop) copyLogs() {
	for name, session := range w.Sessions {
		stored, err := filepath.Glob(filepath.Join(w.dsh.Home, "sessions", "*", session.ID, "*.zstd"))
		if err != nil || len(stored) != 1 {
			w.Fatalf("the logs of %s are %v, %v", name, stored, err)
		}
		var log bytes.Buffer
		for line := range strings.Lines(w.exec("zstd", "--decompress", "--stdout", stored[0])) {
			var event map[string]any
			decoder := json.NewDecoder(strings.NewReader(line))
			decoder.UseNumber()
			rig.Must(w.T, decoder.Decode(&event))
			if isInstruction(event) {
				blank(event)
			}
			fmt.Fprintln(&log, rig.JSON(event))
		}
		w.write(w.path(logsFolder), name+".jsonl", log.String())
	}
}

// isInstruction reports whether an event holds DSH's own words to its model. They are most of a
// log, and no concern of the bridge's.
func isInstruction(event map[string]any) bool {
	switch event["type"] {
	case "system/message", "request/header", "session/title-llm-request":
		return true
	case "user/message":
		return !strings.Contains(rig.JSON(event), `"kind":"user"`)
	}
	return false
}

// blank takes the texts and the tools' descriptions out of a JSON value.
func blank(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			blank(item)
		}
	case map[string]any:
		delete(value, "tools")
		for key, member := range value {
			if _, isText := member.(string); isText && (key == "text" || key == "system") {
				value[key] = "-"
			}
			blank(member)
		}
	}
}
