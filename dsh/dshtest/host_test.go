package dshtest

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// awaitTurns waits until the session's log has that many ended turns.
func awaitTurns(t *testing.T, h *Host, session string, count int) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		ends, err := h.Logged(t.Context(), session, "turn/end")
		must(t, err)
		if len(ends) == count {
			return
		}
	}
	t.Fatalf("turn %d never ended:\n%s", count, h.Output())
}

func TestHostPlaysScriptsAcrossARestart(t *testing.T) { EachHost(t, playScriptsAcrossARestart) }

func playScriptsAcrossARestart(t *testing.T, h *Host) {
	ctx := t.Context()
	dir := h.Folder()
	var created struct{ SessionID string }
	must(t, h.RPC(ctx, "session.create", object{"cwd": dir}, &created))
	send := func(prompt string) {
		content := []object{{"type": "text", "text": prompt}}
		must(t, h.RPC(ctx, "session.prompt", object{"sessionId": created.SessionID, "mode": "queue", "content": content}, nil))
	}

	first := "Make a file. " + Script(Bash("echo made > file"), Step{Text: "好a", Repeat: 3, Chunks: 4})
	send(first)
	awaitTurns(t, h, created.SessionID, 1)
	if content, _ := os.ReadFile(filepath.Join(dir, "file")); string(content) != "made\n" {
		t.Errorf("the command wrote %q", content)
	}

	must(t, h.Restart(ctx))
	second := Script(Say("again"))
	send(second)
	send(second)
	awaitTurns(t, h, created.SessionID, 3)
	if runs := h.Model.Runs(); runs[first] != 1 || runs[second] != 2 {
		t.Errorf("runs = %v, want the first prompt once and the second twice", runs)
	}

	messages, err := h.Logged(ctx, created.SessionID, "assistant/message")
	must(t, err)
	if !strings.Contains(string(messages[1]), "好a好a好a") {
		t.Errorf("the second message is %s", messages[1])
	}
	var last struct {
		Usage struct{ InputTokens, CacheReadTokens int }
	}
	must(t, json.Unmarshal(messages[len(messages)-1], &last))
	if last.Usage.InputTokens == 0 || last.Usage.CacheReadTokens < 10*last.Usage.InputTokens {
		t.Errorf("usage = %+v, want most of the input cached", last.Usage)
	}
}

func TestOnlyTheMendedWheelHasWorkspaces(t *testing.T) {
	for release, want := range map[Release]error{V02: nil, V02Pip: errNoMethod} {
		t.Run(string(release), func(t *testing.T) {
			h := release.New(t)
			err := h.RPC(t.Context(), "workspace.create", object{"path": h.Folder()}, nil)
			if !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
		})
	}
}
