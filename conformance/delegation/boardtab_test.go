package delegation

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	. "dshbridge/conformance/internal/rig"
	. "dshbridge/dsh/dshtest"
)

// A board is a person at the page, with a project and a state folder that no other test has.
// The tasks come from another bridge, as they do from an MCP client.
type board struct {
	project
	browser context.Context
	state   string
	server  *Command
}

func newBoard(t *testing.T, browser context.Context) *board {
	state := "--state-dir=" + filepath.Join(Shared(t).Folder(), "state")
	b := &board{project: newProject(t, state), browser: browser, state: state}
	b.do(chromedp.EmulateViewport(1280, 900))
	return b
}

// serve starts a command that serves the board, and returns the address that it prints.
func (b *board) serve(args ...string) string {
	server := Shell(b.T, append(args, b.state)...)
	server.Cmd.Cancel = nil // A slow test may outlast Shell's patience.
	Must(b.T, server.Start())
	b.T.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	b.server = server
	var address string
	Until(b.T, "the server's address", func() bool {
		address = regexp.MustCompile(`http://127\S+/(board\S+|mcp)\n`).FindString(server.Out.String() + server.Err.String())
		return address != ""
	})
	return strings.TrimSpace(address)
}

func (b *board) open(flags ...string) {
	b.do(chromedp.Navigate(b.serve(append([]string{"board"}, flags...)...)))
}

func (b *board) reload() {
	b.T.Helper()
	b.do(chromedp.Reload())
	b.seesIn("#link-state", "Live")
}

func (b *board) begin(title string, more Args, steps ...Step) Session {
	b.T.Helper()
	return b.SessionOf(b.delegate(isolated, Args{"title": title}, Prompt(steps...), more))
}

func (b *board) do(steps ...chromedp.Action[chromedp.Void]) {
	b.T.Helper()
	Must(b.T, chromedp.Do(b.browser, steps...))
}

func (b *board) eval(expression string) string {
	b.T.Helper()
	text, err := chromedp.Run(b.browser, chromedp.Evaluate[string]("String("+expression+")"))
	Must(b.T, err)
	return text
}

func (b *board) until(expression string) {
	b.T.Helper()
	for deadline := time.Now().Add(WaitLimit / 2); ; time.Sleep(50 * time.Millisecond) {
		// A page that is being replaced gives an error.
		if holds, _ := chromedp.Run(b.browser, chromedp.Evaluate[bool]("Boolean("+expression+")")); holds {
			return
		} else if time.Now().After(deadline) {
			b.T.Fatalf("never true: %s\nThe page says:\n%.4000s", expression, b.eval("document.body.innerText"))
		}
	}
}

func (b *board) sees(texts ...string) { b.T.Helper(); b.seesIn("body", texts...) }

func (b *board) seesIn(selector string, texts ...string) {
	b.T.Helper()
	for _, text := range texts {
		b.until(fmt.Sprintf("document.querySelector(%s)?.innerText.includes(%s)", JSON(selector), JSON(text)))
	}
}

// control finds the last visible control whose label starts with a text, in the dialog if one is open.
func control(label string) string {
	return fmt.Sprintf(`[...(document.querySelector("dialog[open]") ?? document).querySelectorAll("a, button, input, textarea, label, summary")]
		.findLast(e => e.checkVisibility() && (e.ariaLabel ?? e.innerText).trim().startsWith(%s))`, JSON(label))
}

// place scrolls to a control, and returns its middle.
func (b *board) place(label string) (x, y float64) {
	b.T.Helper()
	b.until(control(label) + "?.matches(':not(:disabled)')")
	_, err := fmt.Sscan(b.eval(`(e => {
		e.scrollIntoView({block: "center"})
		const box = e.getBoundingClientRect()
		return (box.x + box.width / 2) + " " + (box.y + box.height / 2)
	})(`+control(label)+")"), &x, &y)
	Must(b.T, err)
	return x, y
}

// click clicks with the mouse, and again if the page has moved the control away in that moment.
func (b *board) click(label string) {
	b.T.Helper()
	for range 3 {
		x, y := b.place(label)
		b.eval("window.hit = false, " + control(label) + ".addEventListener('click', () => { window.hit = true })")
		b.do(chromedp.MouseClickXY(x, y))
		if hit, err := chromedp.Run(b.browser, chromedp.Evaluate[bool]("window.hit !== false")); hit || err != nil {
			return
		}
	}
	b.T.Fatalf("%s cannot be clicked", label)
}

func (b *board) typeInto(label, text string) {
	b.T.Helper()
	b.click(label)
	b.do(chromedp.KeyEvent(text))
}

func (b *board) isOff(label string) {
	b.T.Helper()
	b.until(control(label) + "?.disabled")
}

// choose opens a task from the list.
func (b *board) choose(title string) {
	b.T.Helper()
	b.click(title)
	b.seesIn("#task-title", title)
}
