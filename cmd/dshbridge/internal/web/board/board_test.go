package board

import (
	"context"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"dshbridge/cmd/dshbridge/internal/web"
	"dshbridge/mcp"
	"dshbridge/tools/store"
)

const host = "127.0.0.1:1"

// newPages has tools that say what they were given, and a settings page that lets in a token.
func newPages(onlyLinksAllow bool, onCall func()) (*Page, *web.Page) {
	settings := web.New(web.Options{Path: "/settings", KeyLifetime: time.Hour, Authorize: func(r *http.Request) *web.Error {
		if r.Header.Get("Authorization") != "token" {
			return &web.Error{Status: http.StatusUnauthorized, Message: "no token"}
		}
		return nil
	}})
	type echo struct {
		Word     string `json:"word,omitempty"`
		MayAllow bool   `json:"mayAllow,omitempty"`
	}
	return New(Options{
		OnlyLinksAllow: onlyLinksAllow, DSHProblem: func(context.Context) string { return "asleep" },
		Tools: func(mayAllow bool) *mcp.Server {
			server := mcp.NewServer(mcp.Options{})
			for _, name := range []string{"dsh_respond_approval", "dsh_plugin_run"} {
				mcp.AddTool(server, mcp.Tool{Name: name}, func(_ context.Context, _ mcp.Caller, args echo) (mcp.Result, error) {
					onCall()
					return mcp.Object(echo{args.Word, mayAllow}, false), nil
				})
			}
			return server
		},
	}, settings), settings
}

func send(page http.Handler, method, address string, header http.Header) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(method, address, strings.NewReader(`{"word":"hi"}`)), httptest.NewRecorder()
	request.Header = header
	page.ServeHTTP(response, request)
	return response
}

func openLink(page *Page, link string) http.Header {
	key := regexp.MustCompile(`data-key="(\w*)"`).FindStringSubmatch(send(page, http.MethodGet, link, nil).Body.String())
	return http.Header{web.KeyHeader: key[1:]}
}

func TestWhoMayCallWhat(t *testing.T) {
	human, settings := newPages(true, func() {})
	auto, _ := newPages(false, func() {})
	alone := New(auto.options, nil)
	token, link := http.Header{"Authorization": {"token"}}, openLink(human, human.Link(host))
	const respond = "POST tools/dsh_respond_approval"
	for _, c := range []struct {
		name   string
		page   *Page
		route  string
		header http.Header
		status int
		body   string
	}{
		{"a link allows", human, respond, link, 200, `{"word":"hi","mayAllow":true}`},
		{"so does the settings page's", human, respond, openLink(human, web.Link(host, Path, settings.NewLinkSecret())), 200, `"mayAllow":true`},
		{"the token does not", human, respond, token, 200, `{"word":"hi"}`},
		{"nor with a made-up key", human, respond, http.Header{"Authorization": {"token"}, web.KeyHeader: {"KEY"}}, 200, `{"word":"hi"}`},
		{"and its page is told", human, "GET state", token, 200, `"mayAllow":false,"dshProblem":"asleep"`},
		{"unless anybody may", auto, respond, token, 200, `"mayAllow":true`},
		{"a stranger", human, respond, nil, 401, "no token"},
		{"a stranger's state", human, "GET state", nil, 401, "no token"},
		{"another server's key", auto, respond, link, 401, "no token"},
		{"a tool off the list", human, "POST tools/dsh_plugin_run", link, 404, ""},
		{"a call by GET", human, "GET tools/dsh_respond_approval", link, 405, ""},
		{"the token, without a settings page", alone, respond, token, 401, "new link"},
		{"which a locked page is told", alone, "GET login", nil, 200, `{"settings":false}`},
	} {
		method, route, _ := strings.Cut(c.route, " ")
		if got := send(c.page, method, Path+"/"+route, c.header); got.Code != c.status || !strings.Contains(got.Body.String(), c.body) {
			t.Errorf("%s: %d %s, want %d %s", c.name, got.Code, got.Body, c.status, c.body)
		}
	}
}

func TestATabOutlastsTheNightOnTheBoardAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		page, settings := newPages(false, func() {})
		key := openLink(page, page.Link(host))
		for _, c := range []struct {
			later           time.Duration
			board, settings int
		}{{0, 200, 200}, {12 * time.Hour, 200, 401}, {7 * 24 * time.Hour, 401, 401}} {
			time.Sleep(c.later)
			if b, s := send(page, http.MethodGet, Path, key).Code, send(settings, http.MethodGet, "/settings", key).Code; b != c.board || s != c.settings {
				t.Errorf("%v later the board gives %d and the settings page %d", c.later, b, s)
			}
		}
	})
}

func TestCloseWaitsForACall(t *testing.T) {
	began, ended := make(chan struct{}), false
	page, _ := newPages(false, func() {
		close(began)
		time.Sleep(20 * time.Millisecond)
		ended = true
	})
	go send(page, http.MethodPost, Path+"/tools/dsh_respond_approval", http.Header{"Authorization": {"token"}})
	<-began
	if page.Close(); !ended {
		t.Error("Close returned during a call")
	}
}

func TestEachRouteNeedsALogin(t *testing.T) {
	page, _ := newPages(false, func() {})
	called := regexp.MustCompile(`(?:request\(|post\(task, )'([a-z-]+)'(, \{)?`).FindAllStringSubmatch(send(page, http.MethodGet, Path, nil).Body.String(), -1)
	if len(called) < 15 {
		t.Fatalf("the page calls only %v", called)
	}
	for _, call := range called {
		name := call[1]
		statuses := []int{send(page, http.MethodGet, Path+"/"+name, nil).Code, send(page, http.MethodPost, Path+"/"+name, nil).Code}
		slices.Sort(statuses)
		if name != "login" && !slices.Equal(statuses, []int{http.StatusUnauthorized, http.StatusMethodNotAllowed}) {
			t.Errorf("%s answers a stranger with %v", name, statuses)
		}
	}
}

func TestNothingIsTakenUnlessTheRequestSaysWhatWasShown(t *testing.T) {
	page, _ := newPages(false, func() {})
	for _, action := range []store.Action{store.Apply, store.Branch} {
		_, err := page.closeTask(nil, closeRequest{CloseRequest: store.CloseRequest{Action: action, Force: true}})
		if err == nil || !strings.Contains(err.Error(), "which changes were shown") {
			t.Errorf("%s: %v", action, err)
		}
	}
}

func TestTheListLooksAtFilesOnlyNowAndThen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cache looks
		r := &store.Record{Session: "s"}
		last := cache.inspect(t.Context(), r)
		for _, c := range []struct {
			name       string
			happen     func()
			looksAgain bool
		}{
			{"the next poll", func() { time.Sleep(time.Second) }, false},
			{"the same changes were read", func() { cache.forgetUnless("s", "") }, false},
			{"other changes were read", func() { cache.forgetUnless("s", "other") }, true},
			{"a prompt has begun", func() { r.Prompts = []store.Prompt{{At: time.Now()}} }, true},
			{"a while has passed", func() { time.Sleep(shortestReuse) }, true},
			{"a look was slow", func() {
				cache.note("s", look{files: last, moved: r.UpdatedAt(), at: time.Now(), took: time.Minute})
				time.Sleep(longestReuse - time.Second)
			}, false},
			{"but not for ever", func() { time.Sleep(time.Second) }, true},
		} {
			c.happen()
			now := cache.inspect(t.Context(), r)
			if (now != last) != c.looksAgain {
				t.Errorf("%s: want another look: %v", c.name, c.looksAgain)
			}
			last = now
		}
	})
}
