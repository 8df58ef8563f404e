package web

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestOnlyATabThatOpenedALinkGetsIn(t *testing.T) {
	page := New(Options{Path: "/page", Document: Document{HTML: "{{key}}"}, KeyLifetime: time.Hour})
	page.Handle(http.MethodGet, "data", func(*http.Request) (any, error) { return "private", nil })
	page.Handle(http.MethodGet, "broken", func(*http.Request) (any, error) { return nil, errors.New("no disk") })
	get := func(address string, header http.Header) *httptest.ResponseRecorder {
		request, response := httptest.NewRequest(http.MethodGet, address, nil), httptest.NewRecorder()
		request.Header = header
		page.ServeHTTP(response, request)
		return response
	}
	const base = "http://127.0.0.1:1/page"
	link := Link("127.0.0.1:1", "/page", page.NewLinkSecret())
	key := []string{get(link, nil).Body.String()}
	for _, c := range []struct {
		address string
		header  http.Header
		status  int
		body    string
	}{
		{base + "/data", http.Header{KeyHeader: key}, http.StatusOK, "private"},
		{base + "/broken", http.Header{KeyHeader: key}, http.StatusInternalServerError, "no disk"},
		{base + "/data", nil, http.StatusUnauthorized, "new link"},
		{link, nil, http.StatusUnauthorized, ""},
	} {
		if got := get(c.address, c.header); got.Code != c.status || !strings.Contains(got.Body.String(), c.body) {
			t.Errorf("%s with %v: %d %s, want %d %s", c.address, c.header, got.Code, got.Body, c.status, c.body)
		}
	}
}
