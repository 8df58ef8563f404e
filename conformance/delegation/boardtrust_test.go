package delegation

import (
	"fmt"
	"strings"
	"time"

	"github.com/chromedp/chromedp"

	. "dshbridge/conformance/internal/rig"
	. "dshbridge/dsh/dshtest"
)

func boardShowsTextAsText(b *board) {
	const markup = `<img src=x onerror="window.ran=1"><script>window.ran=1</script>`
	asking := Risky("echo safe \u202e\u009b" + strings.Repeat("\n", 300) + "echo '" + markup + "'")
	asking.Text = markup
	s := b.begin("<i>Title</i>", nil, Bash(`printf '<b>x</b>\342\200\256\ndiff --git a/poem.txt b/poem.txt\n' | tee '<u>"name' > $'two\nlines'`), asking, Say(markup+"\u2066\x1b[2J 👩‍💻"))
	b.open()
	b.seesIn(".command", `echo safe \u202e\u009b300 blanks`, markup)
	b.seesIn(".files", `<u>"name`, `two\nlines`)
	b.seesIn(".diff", `+<b>x</b>\u202e`, "+diff --git")
	Same(b.T, "padding keeps the command on a screen", b.eval("document.querySelector('.command').offsetHeight < 200"), "true")
	b.do(chromedp.EmulateViewport(375, 1200))
	b.fits("markup-narrow")
	s.Decide(s.Wait(), "rejected")
	b.sees("<i>Title</i>", markup+`\u2066\u001b[2J 👩‍💻`)
	b.click("Transcript")
	b.seesIn(".transcript", "Tool call")
	Same(b.T, "scripts run, elements made, hidden characters", b.eval(
		`[window.ran, document.querySelectorAll("#board :is(img, script, b, u)").length, /[\u202e\u2066\x1b\x9b]/.test(document.body.textContent)]`), ",0,false")
}

func boardLetsOnlyLinksAllow(b *board) {
	s := b.begin("Asking", nil, Risky("touch first"), Risky("touch second"))
	address := strings.TrimSuffix(b.serve("http", "--listen=127.0.0.1:0", "--approvals=human"), "/mcp")
	token := strings.TrimSpace(Shell(b.T, "token", "show", b.state).Exits(0).Out.String())
	b.do(chromedp.Navigate(address + "/board"))
	b.typeInto("Token", "wrong\r")
	b.sees("not the token")
	b.typeInto("Token", token+"\r")
	b.sees("only a tab opened by a link can allow")
	b.place("Reject")
	b.isOff("Allow once")
	b.eval(control("Allow once") + ".disabled = false, " + control("Allow once") + ".click()")
	b.seesIn("#outcome", "can only reject")
	b.until("document.activeElement.id === 'outcome'")
	b.click("Reject")
	b.seesIn(".command", "touch second")

	b.do(chromedp.Navigate(strings.TrimSpace(Shell(b.T, "settings", "--board", b.state).Exits(0).Out.String())))
	b.click("Settings")
	b.sees("MCP endpoint")
	b.click("Board")
	b.click("Allow once")
	b.seesIn(".summary .badge", "Done")
	Same(b.T, "the commands that ran", []bool{Exists(s.Dir, "first"), Exists(s.Dir, "second")}, []bool{false, true})
}

func boardSaysWhatIsAway(b *board) {
	b.begin("Asking", nil, Bash("echo new > new.txt"), Risky("true"))
	relay, err := StartRelay(b.Host.LaunchURL)
	Must(b.T, err)
	defer relay.Close()
	b.open("--base-url=" + relay.URL)
	b.seesIn("#link-state", "Live")
	b.place("Allow once")
	const cost = "document.querySelector('.week strong').innerText"
	b.until(cost + " !== '$0.00'") // once the supervisor has recorded it
	week := b.eval(cost)

	relay.Cut(time.Hour)
	b.sees("DSH is away")
	startAnother := func() { b.open("--base-url=" + relay.URL) }
	for _, lookAgain := range []func(){func() { b.do(chromedp.Reload()) }, startAnother} {
		lookAgain()
		b.sees("DSH is away", "+new")
		b.seesIn(".urgent", "needs you", "Asking", "Needs approval")
		b.seesIn(".week", week)
	}
	Omits(b.T, b.eval("document.body.innerText"), "Allow once", "Live")
	b.fits("dsh-away")
	relay.Cut(0)
	b.place("Allow once")
	b.seesIn("#link-state", "Live")

	b.typeInto("A correction", "Half a thought")
	Must(b.T, b.server.Process.Kill())
	b.sees("Out of date", "The server does not answer", "What you see is from")
	Same(b.T, "actions that are on", b.eval("document.querySelectorAll('article .row button:enabled').length"), "0")
	b.isLegible()
	b.serve("board", fmt.Sprint("--listen=", b.eval("location.host")))
	b.sees("the server was restarted", "Out of date")
	b.fits("logged-out")
	Same(b.T, "the draft", b.eval(control("A correction")+".value"), "Half a thought")
}

// As behind a tunnel that has died, requests neither fail nor get an answer.
func boardNoticesSilence(b *board) {
	b.begin("Asking", nil, Risky("true"))
	tunnel, err := StartRelay(b.serve("board"))
	Must(b.T, err)
	defer tunnel.Close()
	b.do(chromedp.Navigate(tunnel.URL))
	b.place("Allow once")
	tunnel.SetSilent(true)
	b.sees("Out of date", "Waiting for the server")
	b.isOff("Allow once")
	tunnel.SetSilent(false)
	tunnel.Cut(0)
	b.place("Allow once")
	b.seesIn("#link-state", "Live")
}
