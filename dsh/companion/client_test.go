package companion

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// publish starts a server and writes a discovery file that points at it.
func publish(t *testing.T, home, secret string, started int64, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	r := record{Version: version, Port: server.Listener.Addr().(*net.TCPAddr).Port, Started: started, Secret: secret}
	data, _ := json.Marshal(r)
	must(t, writeFile(filepath.Join(recordsDir(home), fmt.Sprintf("companion-%d.json", r.Port)), string(data)))
	return server.URL
}

// fake answers pings as the companion does, and hands any other operation to rest.
func fake(secret, name string, rest http.HandlerFunc) http.HandlerFunc {
	key := Conn{secret: secret}
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch signature := r.Header.Get(signatureHeader); {
		case signature != key.sign(body):
			w.WriteHeader(http.StatusUnauthorized)
		case strings.Contains(string(body), `"op":"ping"`):
			w.Header().Set(signatureHeader, key.sign([]byte("reply "+signature)))
			_, _ = fmt.Fprintf(w, `{"value":{"name":%q}}`, name)
		default:
			rest(w, r)
		}
	}
}

func TestAProcessOnAStalePortLearnsNothingAndIsNotBelieved(t *testing.T) {
	home := t.TempDir()
	var asked atomic.Bool
	url := publish(t, home, "the-secret", 1, func(w http.ResponseWriter, r *http.Request) {
		asked.Store(true)
		if sent, _ := httputil.DumpRequest(r, true); strings.Contains(string(sent), "the-secret") {
			t.Errorf("the secret was sent: %s", sent)
		}
		w.Header().Set(signatureHeader, r.Header.Get(signatureHeader))
		_, _ = fmt.Fprintf(w, `{"value":{"name":%q}}`, current.name)
	})
	if hosts := Discover(t.Context(), home); len(hosts) != 0 || !asked.Load() {
		t.Errorf("found %v, asked %v", hosts, asked.Load())
	}
	_, err := New(home, time.Minute).Connect(t.Context(), url)
	wantError(t, err, "dshbridge install")
}

func TestEachOfSeveralHostsIsReachedByItsOwnAddress(t *testing.T) {
	home := t.TempDir()
	first := publish(t, home, "a", 1, fake("a", earlier.name, nil))
	second := publish(t, home, "b", 2, fake("b", current.name, nil))
	must(t, writeFile(filepath.Join(recordsDir(home), "companion-1.json"), `{"version":1,"po`))
	if hosts := Discover(t.Context(), home); len(hosts) != 2 || hosts[0].URL != second || hosts[1].URL != first {
		t.Errorf("found %v", hosts)
	}
	proxy := httptest.NewServer(http.StripPrefix("/dsh", &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host, _ = strings.Cut(first, "://")
		if r.Out.URL.RequestURI() != "/dshbridge/rpc" {
			t.Errorf("asked for %s", r.Out.URL)
		}
	}}))
	defer proxy.Close()
	for url, want := range map[string]Status{first: Outdated, second + "/": Answering, proxy.URL + "/dsh/?token=t": Outdated} {
		if got := New(home, time.Minute).State(t.Context(), url); got.Status != want {
			t.Errorf("%s: got %v, want %s", url, got, want)
		}
	}
}

func TestAnOperationIsNotRepeatedWhenItsReplyIsLost(t *testing.T) {
	home := t.TempDir()
	var runs atomic.Int32
	url := publish(t, home, "a", 1, fake("a", current.name, func(http.ResponseWriter, *http.Request) {
		runs.Add(1)
		panic(http.ErrAbortHandler)
	}))
	conn, err := New(home, time.Minute).Connect(t.Context(), url)
	must(t, err)
	if _, err := conn.Define(t.Context(), "s", Definition{}); !HasCode(err, CodeNoAnswer) || runs.Load() != 1 {
		t.Errorf("%d runs, %v", runs.Load(), err)
	}
	_, err = conn.Define(t.Context(), "s", Definition{Code: Code{Host: strings.Repeat("x", maxBody)}})
	wantError(t, err, "send less code")
}

func TestTheFilesSayWhyNoCompanionAnswers(t *testing.T) {
	home := t.TempDir()
	for _, step := range []struct {
		path, text string
		want       Status
	}{
		{patchPath(home, "web"), freshText, NotInstalled},
		{patchPath(home, "desktop"), blockText(oldName), NotAnswering},
		{patchPath(home, "desktop"), blockText(oldName) + "- {id: " + rowID + ", disabled: true}\n", Disabled},
		{filepath.Join(recordsDir(home), "companion-1.json"), `{"version":2}`, TooNew},
	} {
		must(t, writeFile(step.path, step.text))
		if got := New(home, time.Minute).State(t.Context(), ""); got.Status != step.want || got.Remedy == "" {
			t.Errorf("got %v, want %s", got, step.want)
		}
	}
}

func TestPluginState(t *testing.T) {
	for plugin, want := range map[string]string{
		`{}`: "defined",
		`{"currentPackageId":"p","latestRun":{"status":"stopped"}}`: "stopped",
		`{"activeRun":{},"latestRun":{"status":"stopped"}}`:         "running",
		`{"activeRun":{},"latestRun":{"status":"rejected"}}`:        "failed",
		`{"latestRun":{"status":"starting-host"}}`:                  "client-pending",
		`{"latestRun":{"status":"waiting"}}`:                        "waiting",
	} {
		var p Plugin
		must(t, json.Unmarshal([]byte(plugin), &p))
		if p.State() != want {
			t.Errorf("%s is %s, want %s", plugin, p.State(), want)
		}
	}
}
