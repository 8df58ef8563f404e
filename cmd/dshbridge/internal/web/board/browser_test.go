package board

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

	"dshbridge/dsh/dshtest"
)

// A tab shows the page with replies that the test makes up. Those of the real server are tested in
// conformance/delegation.
type tab struct {
	*testing.T
	browser context.Context
	replies sync.Map // JSON by route; any other route breaks its connection
}

func (b *tab) open(hash string) {
	page := New(Options{DSHProblem: func(context.Context) string { return "" }}, nil)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		route, isRoute := strings.CutPrefix(r.URL.Path, Path+"/")
		reply, isKnown := b.replies.Load(route)
		switch {
		case !isRoute:
			page.ServeHTTP(w, r)
		case isKnown:
			_, _ = io.WriteString(w, reply.(string))
		default:
			panic(http.ErrAbortHandler)
		}
	}))
	b.Cleanup(server.Close)
	if err := chromedp.Do(b.browser, chromedp.Navigate(page.Link(server.Listener.Addr().String())+hash)); err != nil {
		b.Fatal(err)
	}
}

func (b *tab) until(expression string) {
	b.Helper()
	if _, err := chromedp.Run(b.browser, chromedp.Poll[bool]("Boolean("+expression+")")); err != nil {
		text, _ := chromedp.Run(b.browser, chromedp.Evaluate[string]("document.body.innerText"))
		b.Fatalf("never true: %s (%v)\n%s", expression, err, text)
	}
}

func (b *tab) sees(text string) {
	b.Helper()
	b.until(fmt.Sprintf("document.body.innerText.includes(%q)", text))
}

func enabledButton(label string) string {
	return fmt.Sprintf(`[...document.querySelectorAll("button:enabled")].find(b => b.innerText === %q)`, label)
}

func (b *tab) click(element string) {
	b.Helper()
	b.until("(e => e && (e.click(), true))(" + element + ")")
}

const twoTasks = `{"tasks":[
	{"id":"session-ab12","title":"One","project":"/p","isolated":true,"state":"open","status":"check-failed","costUsd":0.0177,
		"landing":{"at":1,"action":"apply","failure":{"message":"it has not passed","remedy":"mend-or-force"}}},
	{"id":"session-ab34","title":"Two","project":"/p","isolated":true,"state":"open","status":"completed","costUsd":0.0245}]}`

func TestPage(t *testing.T) {
	browser := dshtest.Browser(t)
	for name, run := range map[string]func(*tab){
		"takes nothing while the changes cannot be read": takesNothingUnread,
		"tells small costs apart":                        tellsCostsApart,
		"explains an address that names no one task":     explainsAddresses,
		"counts in the title of a hidden tab":            countsWhileHidden,
	} {
		t.Run(name, func(t *testing.T) {
			b := &tab{T: t, browser: browser}
			b.replies.Store("tasks", twoTasks)
			run(b)
		})
	}
}

// Without the list of files the page cannot tell which were chosen, and no paths would mean all.
func takesNothingUnread(b *tab) {
	b.replies.Store("changes", `{"id":"1","files":[{"path":"a","added":1,"removed":0,"patch":""},{"path":"b","added":1,"removed":0,"patch":""}]}`)
	b.open("#ab12")
	b.click(`document.querySelector('[aria-label="Choose b"]')`)
	b.until(enabledButton("Apply anyway"))
	b.replies.Delete("changes")
	b.until(`document.querySelector(".files").innerText.includes("does not answer") && ` + enabledButton("Discard"))
	for _, label := range []string{"Apply anyway", "Apply all", "Apply 1 file", "Make a branch"} {
		b.until("!" + enabledButton(label))
	}

	b.click(enabledButton("Discard"))
	b.click(`document.querySelector("dialog[open] .primary")`)
	b.sees("Unknown whether this took effect")
}

func tellsCostsApart(b *tab) {
	b.open("")
	b.sees("$0.0177")
	b.sees("$0.0245")
}

func explainsAddresses(b *tab) {
	b.open("#AB")
	b.sees("The ids of 2 tasks start like that")
	b.until(`location.hash = "ef"`)
	b.sees("No task has that id")
}

func countsWhileHidden(b *tab) {
	b.replies.Store("needed", "3")
	b.open("")
	b.sees("One")
	b.until(`Object.defineProperty(document, "hidden", {value: true})`)
	b.until(`document.title === "(3) dshbridge board"`)
}
