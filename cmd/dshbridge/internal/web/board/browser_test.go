package board

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"dshbridge/dsh/dshtest"
	"dshbridge/mcp"
)

// Without the list of files the page cannot tell which were chosen, and no paths would mean all.
func TestNothingIsTakenWhileTheChangesCannotBeRead(t *testing.T) {
	browser := dshtest.Browser(t)
	var refused atomic.Bool
	answer := func(tool string) string {
		switch {
		case tool == "dsh_tasks":
			return `{"ok":true,"tasks":[{"sessionId":"s","source":"/p","isolated":true,"state":"open","status":"check-failed"}]}`
		case tool == "dsh_close_session":
			refused.Store(true)
			return `{"ok":false,"code":"check-not-passed","error":"The check has not passed."}`
		case tool == "dsh_get_changes" && !refused.Load():
			return `{"ok":true,"files":[{"path":"a","added":1,"removed":0},{"path":"b","added":1,"removed":0}]}`
		}
		return `{"ok":false,"error":"No answer from ` + tool + `"}`
	}
	type anyArgs struct {
		Session  string   `json:"session_id,omitempty"`
		All      bool     `json:"all,omitempty"`
		Path     string   `json:"path,omitempty"`
		Changes  string   `json:"changes,omitempty"`
		Paths    []string `json:"paths,omitempty"`
		TimeoutS int      `json:"timeout_s,omitempty"`
		ScanS    int      `json:"scan_timeout_s,omitempty"`
	}
	server := mcp.NewServer(mcp.Options{})
	for _, tool := range tools {
		mcp.AddTool(server, mcp.Tool{Name: tool}, func(context.Context, mcp.Caller, anyArgs) (mcp.Result, error) {
			return mcp.Object(json.RawMessage(answer(tool)), false), nil
		})
	}
	page := New(Options{Tools: func(bool) *mcp.Server { return server }, DSHProblem: func(context.Context) string { return "" }}, nil)
	site := httptest.NewServer(page)
	defer site.Close()
	if err := chromedp.Do(browser, chromedp.Navigate(page.Link(site.Listener.Addr().String())+"#s")); err != nil {
		t.Fatal(err)
	}

	button := func(label string) string {
		return fmt.Sprintf(`[...document.querySelectorAll("button:enabled")].find(b => b.innerText === %q)`, label)
	}
	for _, step := range []string{
		`(box => box && (box.click(), true))(document.querySelector('[aria-label="Choose b"]'))`,
		`(button => button && (button.click(), true))(` + button("Apply 1 file") + `)`,
		`["Apply anyway", "No answer from dsh_get_changes"].every(text => document.body.innerText.includes(text)) && !!` + button("Discard"),
	} {
		if _, err := chromedp.Run(browser, chromedp.Poll[bool](step)); err != nil {
			t.Fatalf("%s: %v", step, err)
		}
	}
	for _, label := range []string{"Apply anyway", "Apply all", "Make a branch"} {
		if on, err := chromedp.Run(browser, chromedp.Evaluate[bool]("!!"+button(label))); on || err != nil {
			t.Errorf("%s is on: %v, error %v", label, on, err)
		}
	}
}
