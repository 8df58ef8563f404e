package settings

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"dshbridge/dsh/dshtest"
)

var screenshots = flag.String("screenshots", "", "save pictures of the page in this folder")

// A tab is a person at the page.
type tab struct {
	*testing.T
	ctx context.Context
}

func openTab(t *testing.T, address string) tab {
	t.Helper()
	b := tab{t, dshtest.Browser(t)}
	b.do(chromedp.Navigate(address))
	return b
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	must(b.T, chromedp.Do(b.ctx, steps...))
}

func (b tab) eval(expression string) string {
	b.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](expression))
	must(b.T, err)
	return text
}

func (b tab) click(id string) { b.Helper(); b.do(chromedp.Click(chromedp.ID(id))) }

func (b tab) submit(form, text string) {
	b.Helper()
	b.eval(fmt.Sprintf(`document.getElementById("%s-value").value = %q`, form, text))
	b.click(form)
}

// sees waits until the text is visible.
func (b tab) sees(text string) {
	b.Helper()
	if _, err := chromedp.Run(b.ctx, chromedp.Poll[bool](fmt.Sprintf("document.body.innerText.includes(%q)", text))); err != nil {
		b.Fatalf("%q never showed (%v) in:\n%s", text, err, b.eval("document.body.innerText"))
	}
}

// copies presses a Copy button, and returns what it gave the clipboard.
func (b tab) copies(what string) string {
	b.Helper()
	b.eval(`window.copied = ""; navigator.clipboard.writeText = async text => { window.copied = text }; ""`)
	b.click("copy-" + what)
	_, err := chromedp.Run(b.ctx, chromedp.Poll[bool](`window.copied !== ""`))
	must(b.T, err)
	return b.eval("window.copied")
}

func (b tab) expectToken(p *Page, want string) {
	b.Helper()
	if current, err := p.options.Tokens.Current(); err != nil || current.Value != want {
		b.Errorf("the token in force is %q (%v), want %q", current.Value, err, want)
	}
}

func TestPageManagesTheToken(t *testing.T) {
	p, server := servePage(t)
	link := p.Link()
	b := openTab(t, link)
	b.sees("From DSH_MCP_TOKEN")
	b.sees("Connected, classic wire")
	if strings.Contains(b.eval("document.documentElement.outerHTML"), secret) {
		t.Error("the token shows before it is asked for")
	}
	if address := b.eval("location.href"); address != server.URL+Path {
		t.Errorf("the address bar keeps %s", address)
	}
	if b.copies("token") != secret || b.copies("endpoint") != server.URL+"/mcp" || b.copies("header") != "Authorization: Bearer "+secret {
		t.Error("a Copy button copied something else")
	}

	b.do(chromedp.Reload())
	b.sees("Connected") // which moves the buttons below it
	b.click("reveal")
	b.sees(secret)
	b.submit("set", "short")
	b.sees("at least 16 characters")
	const markup = `<img/src=x>'"$HOME\\0123456789%s\`
	b.submit("set", " "+markup+" ")
	b.sees(markup)
	b.expectToken(p, markup)
	for _, shell := range []string{"sh", "bash", "zsh", "fish"} {
		if _, err := exec.LookPath(shell); err != nil || runtime.GOOS == "windows" {
			continue
		}
		printToken, _, _ := strings.Cut(b.copies("claude"), " | ")
		cmd := exec.Command(shell, "-c", printToken)
		cmd.Env = dshtest.HomeEnv(t.TempDir())
		if got, err := cmd.Output(); string(got) != markup {
			t.Errorf("%s reads the token as %q (%v)", shell, got, err)
		}
	}
	b.submit("set", "0123456789${HOME}0123456789")
	b.sees("Not changed. Invalid token: it holds an unexpanded variable")

	b.click("reset")
	b.sees("The old token from DSH_MCP_TOKEN will work again")
	b.click("confirm-no")
	b.expectToken(p, markup)
	b.click("reset")
	b.click("confirm-yes")
	b.sees(secret)
	b.click("rotate")
	b.click("confirm-yes")
	b.sees("Set by you")
	b.expectToken(p, b.copies("token"))

	if foreign := b.eval(`performance.getEntriesByType("resource").map(r => r.name).filter(n => !n.startsWith(location.origin)).join()`); foreign != "" {
		t.Errorf("the page loaded %s", foreign)
	}
	b.eval(`sessionStorage.clear(); ""`)
	b.do(chromedp.Navigate(link))
	b.sees("This link was used before")
}

func TestPageUnlocksWithTheToken(t *testing.T) {
	p, server := servePage(t)
	p.options.DSH = func(context.Context) DSHState { return DSHState{Error: "DSH says <b>no</b>"} }
	b := openTab(t, server.URL+Path)
	b.sees("This page is locked")
	b.submit("unlock", "令牌")
	b.sees("That is not the token")
	b.submit("unlock", secret+" ")
	b.sees("DSH says <b>no</b>")
	b.click("reveal")
	for _, value := range []string{"first-0123456789-0123", "second-0123456789-0123"} {
		b.submit("set", value)
		b.sees(value)
	}
}

func TestPageFollowsChangesMadeElsewhere(t *testing.T) {
	var page atomic.Pointer[Page]
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { page.Load().ServeHTTP(w, r) }))
	t.Cleanup(server.Close)
	var dshError atomic.Value
	dshError.Store("")
	p := newPage(t, server.Listener.Addr().String())
	p.options.Tokens.Environment = ""
	p.options.DSH = func(context.Context) DSHState { return DSHState{Wire: "classic", Error: dshError.Load().(string)} }
	page.Store(p)
	b := openTab(t, p.Link())
	b.sees("Connected")
	dshError.Store("DSH has stopped")
	b.sees("DSH has stopped")

	b.submit("set", secret)
	b.sees("Set by you")
	b.click("reset")
	b.sees("The old generated token will work again")
	b.click("confirm-no")

	var current string
	for _, field := range []string{"token", "claude", "codex", "header"} {
		var err error
		current, err = p.options.Tokens.Rotate()
		must(t, err)
		if copied := b.copies(field); !strings.Contains(copied, current) {
			t.Errorf("after a rotation, %s is copied as %s", field, copied)
		}
	}
	b.click("reset")
	b.sees("until you give them the new one")
	b.click("confirm-no")

	page.Store(New(p.options)) // a restart
	b.sees("Reload to unlock it")
	b.submit("set", secret)
	b.sees("Not changed. This tab is logged out: the server was restarted")
	b.expectToken(p, current)
	b.submit("unlock", current)
	b.sees("Set by you")
	if text := b.eval("document.body.innerText"); strings.Contains(text, "not the token") || strings.Contains(text, "logged out") {
		t.Errorf("the unlocked page says:\n%s", text)
	}

	_, err := p.options.Tokens.Rotate()
	must(t, err)
	b.click("copy-token")
	b.sees("Not copied. The token that unlocked this tab was changed elsewhere")
}

// serveThrough serves a page through a function that may lose or hold back an answer.
func serveThrough(t *testing.T, relay func(*Page, http.ResponseWriter, *http.Request)) *Page {
	server := httptest.NewUnstartedServer(nil)
	p := newPage(t, server.Listener.Addr().String())
	server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { relay(p, w, r) })
	server.Start()
	t.Cleanup(server.Close)
	return p
}

func TestPageAdmitsThatAnAnswerWasLost(t *testing.T) {
	var isFrozen atomic.Bool
	p := serveThrough(t, func(p *Page, w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == Path+"/rotate":
			isFrozen.Store(true)
			p.ServeHTTP(httptest.NewRecorder(), r)
			w.Write([]byte(`{"tok`))
		case isFrozen.Load():
			<-r.Context().Done()
		default:
			p.ServeHTTP(w, r)
		}
	})
	b := openTab(t, p.Link())
	b.sees("Connected")
	b.click("rotate")
	b.click("confirm-yes")
	b.sees("Unknown whether this took effect")
	_, err := chromedp.Run(b.ctx, chromedp.Poll[bool](`document.getElementById("dsh-state").textContent === "Unknown"`))
	must(t, err)

	isFrozen.Store(false)
	b.sees("The token has changed.")
	b.sees("Connected")
	b.expectToken(p, b.copies("token"))
}

func TestPageMendsADamagedTokenFile(t *testing.T) {
	p, _ := servePage(t)
	damageToken(t, p)
	b := openTab(t, p.Link())
	b.sees("is damaged")
	b.click("rotate")
	b.sees("Set by you")
	b.expectToken(p, b.copies("token"))
}

func TestPageFollowsTheColorScheme(t *testing.T) {
	p, _ := servePage(t)
	b := openTab(t, p.Link())
	b.do(chromedp.EmulateViewport(800, 600))
	b.sees("Connected")
	backgrounds := map[string]bool{}
	for _, scheme := range []string{"light", "dark"} {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
		must(t, err)
		backgrounds[b.eval("getComputedStyle(document.body).backgroundColor")] = true
		if *screenshots != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			must(t, err)
			must(t, os.WriteFile(filepath.Join(*screenshots, scheme+".png"), picture, 0o644))
		}
	}
	if len(backgrounds) != 2 {
		t.Errorf("backgrounds = %v, want one for each scheme", backgrounds)
	}
}
