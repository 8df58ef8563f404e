package settings

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"dshbridge/cmd/dshbridge/internal/web"
	"dshbridge/transport/token"
)

const secret = "a-token-0123456789"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newPage(t *testing.T, host string) *Page {
	t.Helper()
	return New(Options{
		Endpoint: &url.URL{Scheme: "http", Host: host, Path: "/mcp"},
		Tokens:   token.Store{Dir: t.TempDir(), Environment: secret},
		Version:  "v1.0.0",
		DSH:      func(context.Context) DSHState { return DSHState{URL: "http://127.0.0.1:3080", Wire: "classic"} },
	})
}

func servePage(t *testing.T) (*Page, *httptest.Server) {
	t.Helper()
	server := httptest.NewUnstartedServer(nil)
	page := newPage(t, server.Listener.Addr().String())
	server.Config.Handler = page
	server.Start()
	t.Cleanup(server.Close)
	return page, server
}

func damageToken(t *testing.T, p *Page) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(p.options.Tokens.Dir, "token.json"), []byte("{"), 0o600))
}

// send makes a request, with headers as names and values in turn.
func send(p *Page, method, target string, headers ...string) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(method, target, strings.NewReader("another-token-0123456789")), httptest.NewRecorder()
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	p.ServeHTTP(response, request)
	return response
}

func keyIn(response *httptest.ResponseRecorder) string {
	return regexp.MustCompile(`data-key="(\w*)"`).FindStringSubmatch(response.Body.String())[1]
}

func expectStatus(t *testing.T, what string, response *httptest.ResponseRecorder, want int) {
	t.Helper()
	if response.Code != want {
		t.Errorf("%s: status %d, want %d", what, response.Code, want)
	}
}

func TestStrangersGetNothing(t *testing.T) {
	p := newPage(t, "127.0.0.1:8090")
	unspent := strings.TrimPrefix(p.Link(), "http://127.0.0.1:8090/settings?link=")
	for _, route := range []string{"GET ", "GET /", "GET ?link=wrong", "GET /state", "GET /dsh", "POST /set", "POST /rotate", "POST /reset", "POST /link"} {
		for _, headers := range [][]string{nil, {"Authorization", "Bearer "}, {"Authorization", "Bearer " + secret + "x"}, {web.KeyHeader, "wrong"}, {web.KeyHeader, unspent}} {
			method, path, _ := strings.Cut(route, " ")
			response := send(p, method, Path+path, headers...)
			expectStatus(t, route, response, http.StatusUnauthorized)
			if body := response.Body.String(); strings.Contains(body, secret) || strings.Contains(body, "127.0.0.1") {
				t.Errorf("%s with %v gives something away", route, headers)
			}
		}
	}
	if current, _ := p.options.Tokens.Current(); current.Value != secret {
		t.Error("a stranger changed the token")
	}
}

func TestTheTokenOpensThePageUntilItChanges(t *testing.T) {
	p := newPage(t, "127.0.0.1:8090")
	bearer := []string{"Authorization", "Bearer " + secret}
	document := send(p, "GET", Path, bearer...)
	expectStatus(t, "the page", document, http.StatusOK)
	if keyIn(document) != "" {
		t.Error("the token bought a key, which would outlive it")
	}
	expectStatus(t, "a link", send(p, "POST", linkPath, bearer...), http.StatusUnauthorized)
	expectStatus(t, "set", send(p, "POST", Path+"/set", bearer...), http.StatusOK)
	expectStatus(t, "the old token", send(p, "GET", Path+"/state", bearer...), http.StatusUnauthorized)
}

func TestALinkWorksOnce(t *testing.T) {
	p := newPage(t, "127.0.0.1:8090")
	link := p.Link()
	expectStatus(t, "HEAD", send(p, "HEAD", link), http.StatusUnauthorized)
	expectStatus(t, "a prefetch", send(p, "GET", link, "Sec-Purpose", "prefetch"), http.StatusUnauthorized)
	var opened atomic.Int32
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			response := send(p, "GET", link)
			if keyIn(response) != "" {
				opened.Add(1)
			}
			if response.Header().Get("Set-Cookie") != "" {
				t.Error("a cookie would reach every port")
			}
		})
	}
	group.Wait()
	if opened.Load() != 1 {
		t.Errorf("the link worked %d times", opened.Load())
	}
}

func TestLinksAndKeysExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPage(t, "127.0.0.1:8090")
		used, unused := p.Link(), p.Link()
		time.Sleep(LinkLifetime - time.Second)
		key := keyIn(send(p, "GET", used))
		time.Sleep(time.Second)
		expectStatus(t, "an old link", send(p, "GET", unused), http.StatusUnauthorized)
		expectStatus(t, "a fresh key", send(p, "GET", Path+"/state", web.KeyHeader, key), http.StatusOK)
		time.Sleep(keyLifetime)
		expectStatus(t, "an old key", send(p, "GET", Path+"/state", web.KeyHeader, key), http.StatusUnauthorized)
	})
}

func TestALinkMendsADamagedTokenFile(t *testing.T) {
	p := newPage(t, "127.0.0.1:8090")
	damageToken(t, p)
	for _, bearer := range []string{"Bearer ", "Bearer " + secret} {
		expectStatus(t, "without a link", send(p, "POST", Path+"/rotate", "Authorization", bearer), http.StatusServiceUnavailable)
	}
	var after state
	must(t, json.Unmarshal(send(p, "POST", Path+"/rotate", web.KeyHeader, keyIn(send(p, "GET", p.Link()))).Body.Bytes(), &after))
	if current, err := p.options.Tokens.Current(); err != nil || current.Value != after.Token {
		t.Errorf("token = %v, %v; the page shows %+v", current, err, after)
	}
}

func TestFindReturnsTheNewestServerThatAnswers(t *testing.T) {
	dir := t.TempDir()
	older, _ := servePage(t)
	newer, newerServer := servePage(t)
	withdraw, err := older.Announce(dir)
	must(t, err)
	time.Sleep(20 * time.Millisecond) // Longer than a tick of any system's clock.
	_, err = newer.Announce(dir)
	must(t, err)
	expectFound := func(p *Page) {
		t.Helper()
		found, err := Find(t.Context(), dir)
		must(t, err)
		if *found.Endpoint != *p.options.Endpoint {
			t.Errorf("found %s, want %s", found.Endpoint, p.options.Endpoint)
		}
		expectStatus(t, "the link", send(p, "GET", found.Link), http.StatusOK)
	}
	expectFound(newer)
	newerServer.Close() // As after a crash, its record stays.
	expectFound(older)
	withdraw()
	if _, err := Find(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "dshbridge http") {
		t.Errorf("with no server: %v", err)
	}

	records, _ := filepath.Glob(filepath.Join(recordsDir(dir), "*"))
	if info, err := os.Stat(records[0]); len(records) != 1 || err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("records = %v, want one that is private", records)
	}
	must(t, os.WriteFile(records[0], []byte(`{"version":2,"endpoint":{}}`), 0o600))
	if _, err := Find(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "newer") {
		t.Errorf("with a newer record: %v", err)
	}
}
