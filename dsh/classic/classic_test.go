package classic

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rs/zerolog"

	"dshbridge/dsh"
	"dshbridge/dsh/internal/link"
)

// recorder is a listener that notes its calls.
type recorder []string

func (h *recorder) note(words ...any) { *h = append(*h, strings.TrimSpace(fmt.Sprintln(words...))) }

func (h *recorder) Event(session string, e dsh.Event) { h.note("event", session, e.Seq, e.Type) }
func (h *recorder) Stale(session string)              { h.note("stale", session) }
func (h *recorder) Running(session string, is bool)   { h.note("running", session, is) }
func (h *recorder) Spawned(parent, subagent string)   { h.note("spawned", parent, subagent) }
func (h *recorder) Settled(id string)                 { h.note("settled", id) }
func (h *recorder) Asked(a dsh.Ask)                   { h.note("asked", a.ID, a.Session, a.ApprovalID, len(a.Questions)) }

func sampleFrames() (frames [][]byte) {
	for _, payload := range []string{
		`{"type":"session/subscribed","sessionId":"s","lastSeq":2}`,
		`{"type":"session/event","sessionId":"s","event":{"type":"turn/start","seq":3,"data":{"turn":1}}}`,
		`{"type":"session/projection","sessionId":"s","key":"title","value":"new","seq":9}`,
		`{"type":"session/projection","sessionId":"s","key":"title","value":"late and older","seq":4}`,
		`{"type":"session/jobs","sessionId":"s","jobs":[{"id":"a","label":"x","status":"running"},{"id":"b","status":"completed"}]}`,
		`{"type":"approval/requested","sessionId":"s","approvalId":"ap","toolName":"bash","novel":1}`,
		`{"type":"approval/resolved","sessionId":"s","approvalId":"ap","outcome":"rejected"}`,
		`{"type":"question/requested","sessionId":"s","questions":[{"id":"q","question":"?"}]}`,
		`{"type":"question/resolved","sessionId":"s","questionRpcId":"r"}`,
		`{"type":"host/remote-event","event":"commands/change","args":[]}`,
		`{"type":"host/session-status","sessionId":"s","running":true}`,
		`{"type":"host/session-added","sessionId":"fork","parentSessionId":"s"}`,
		`{"type":"host/session-added","sessionId":"child","parentSessionId":"s","origin":"subagent"}`,
		`{"type":"host/session-removed","sessionId":"child"}`,
	} {
		frames = append(frames, []byte(`{"type":"server-request","rpcId":"r","payload":`+payload+`}`))
	}
	return frames
}

func receiveFrames(frames ...[]byte) (*wire, recorder) {
	var h recorder
	w := newWire(link.New(link.Config{}), &h)
	defer w.Close()
	w.followed["s"] = projections{}
	for _, frame := range frames {
		w.onMuxFrame(frame)
		w.onHostFrame(frame)
	}
	return w, h
}

func TestFrames(t *testing.T) {
	w, got := receiveFrames(sampleFrames()...)
	want := recorder{"stale s", "event s 3 turn/start", "asked r s ap 0", "settled ap", "asked r s  1", "settled r", "running s true", "spawned s child"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if state := fmt.Sprint(w.live, w.jobs, string(w.followed["s"]["title"].value)); state != `map[fork:true s:true] map[s:[{a  x}]]"new"` {
		t.Error(state)
	}
}

func FuzzFrames(f *testing.F) {
	for _, frame := range sampleFrames() {
		f.Add(frame)
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		if _, got := receiveFrames(frame); len(got) > 1 || len(got) == 1 && !json.Valid(frame) {
			t.Errorf("got %q", got)
		}
	})
}

func serving(t *testing.T, handle http.HandlerFunc) *wire {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	base, _ := url.Parse(server.URL)
	w := newWire(link.New(link.Config{Base: base, Timeout: time.Minute, Log: zerolog.Nop()}), new(recorder))
	t.Cleanup(w.Close)
	return w
}

func TestCommandOnAHostThatTakesNoImages(t *testing.T) {
	w := serving(t, func(w http.ResponseWriter, r *http.Request) {
		result := `{"ok":true,"value":{"result":{"kind":"success","text":"done"}}}`
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), `"images"`) {
			result = `{"ok":false,"error":{"code":"internal","message":"args fields do not match the descriptor: unexpected \"images\""}}`
		}
		fmt.Fprintf(w, `{"type":"server-response","result":%s}`, result)
	})
	if said, err := w.Command(t.Context(), "s", "/plan"); said != "done" {
		t.Errorf("said %q, error %v", said, err)
	}
}

func TestPromptIsSentOnceWhateverAnswers(t *testing.T) {
	for name, answer := range map[string]http.HandlerFunc{
		"a hang-up": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"a redirect": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/api/session.prompt", http.StatusTemporaryRedirect)
		},
		"a web page": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") },
	} {
		var prompts atomic.Int32
		w := serving(t, func(w http.ResponseWriter, r *http.Request) {
			if !strings.HasSuffix(r.URL.Path, "prompt") {
				fmt.Fprint(w, `{"type":"server-response","result":{"ok":true}}`)
				return
			}
			prompts.Add(1)
			answer(w, r)
		})
		// This leaves a kept connection, on which net/http would repeat a request that fails.
		if _, err := w.Workspaces(t.Context()); err != nil {
			t.Fatal(err)
		}
		if err := w.Prompt(t.Context(), "s", "key", "text", false); err == nil || prompts.Load() != 1 {
			t.Errorf("%s: error %v after %d requests", name, err, prompts.Load())
		}
	}
}
