package delegation

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	. "dshbridge/conformance/internal/rig"
	. "dshbridge/dsh/dshtest"
)

type boardCase struct {
	name string
	run  func(*board)
}

// runInOneTab spares each case the start of a browser.
func runInOneTab(t *testing.T, cases []boardCase) {
	t.Parallel()
	browser := Browser(t)
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) { c.run(newBoard(t, browser)) })
	}
}

func TestBoardSteers(t *testing.T) {
	runInOneTab(t, []boardCase{
		{"decisions", boardDecides},
		{"correction and stop", boardSteers},
		{"markup", boardShowsTextAsText},
		{"approvals human", boardLetsOnlyLinksAllow},
		{"DSH and server away", boardSaysWhatIsAway},
		{"silent server", boardNoticesSilence},
		{"layout", boardFitsEachScreen},
	})
}

func TestBoardTakesWork(t *testing.T) {
	runInOneTab(t, []boardCase{
		{"apply, undo, chosen files, branch and discard", boardCloses},
		{"conflict", boardRefreshes},
		{"failed check", boardForces},
		{"keep-days 0", boardReportsOnATaskThatIsNotKept},
		{"task in place", boardUndoesInPlace},
		{"changed since it was shown", boardTakesOnlyWhatWasShown},
		{"ticks and drafts", boardKeepsTicksAndDrafts},
		{"backlog", boardLandsABacklog},
		{"landing that fails", boardShowsALandingThatFails},
		{"200 files", boardShowsManyFiles},
	})
}

var threeQuestions = Step{Tool: "ask_user_question", Args: Args{"questions": []Args{
	{"id": "colour", "question": "Which colour?", "options": []Args{{"label": "red"}, {"label": "blue"}}},
	{"id": "size", "question": "Which size?", "options": []Args{{"label": "small"}, {"label": "large"}}},
	{"id": "name", "question": "Which name?"},
}}}

func boardDecides(b *board) {
	b.open()
	b.sees("No tasks yet")
	s := b.begin("Asking", nil, Risky("touch first"), Risky("touch second"), Risky("touch third"), threeQuestions, Say("All settled."))
	b.begin("Newer", nil, Say("Nothing to do."))
	b.sees("Newer")
	b.seesIn(".task", "Asking", "Needs approval")
	b.until(`document.title === "(1) dshbridge board"`)

	b.seesIn(".command", "touch first")
	b.place("Allow once")
	// A click that was meant for the first comes just as another client's decision has replaced it.
	b.eval(`new MutationObserver((_, observer) => {
		if (!document.querySelector(".command")?.textContent.includes("second")) return
		observer.disconnect();
		` + control("Allow once") + `.click()
	}).observe(document.body, {subtree: true, childList: true, characterData: true})`)
	s.Decide(s.Wait(), "rejected")
	b.seesIn(".command", "touch second")
	b.click("Reject")
	b.seesIn(".command", "touch third")
	b.place("Allow once")
	Same(b.T, "the message above the next approval", b.eval("outcome.innerText"), "")
	b.until("document.activeElement.matches('#decision, #outcome')")
	b.click("Allow once")

	b.sees("Which colour?")
	b.click("blue")
	b.sees("2 of 3 questions are still open.")
	b.isOff("Answer")
	b.fits("question")
	b.click("small")
	b.typeInto("In your own words", "Quince")
	b.click("Answer")
	b.seesIn(".turn", "All settled.")
	Same(b.T, "the commands that ran", []bool{Exists(s.Dir, "first"), Exists(s.Dir, "second"), Exists(s.Dir, "third")}, []bool{false, false, true})
	Mentions(b.T, s.Log("tool/result"), "blue", "small", "Quince")
	b.until(`document.title === "dshbridge board"`)
}

func boardSteers(b *board) {
	s := b.begin("Working", NoWait, Gate())
	b.open()
	b.seesIn(".turn", GateFile)
	b.isOff("Apply all")
	b.typeInto("A correction", "Use the ")
	b.click("Send")
	b.seesIn("#outcome", "Sent.")
	b.click("Stop")
	b.seesIn(".summary .badge", "Stopped")
	b.seesIn(".turn", "dropped before the agent had read it")
	b.fits("given-back")
	s.OpenGate()

	b.typeInto("A correction", "")
	b.begin("Meanwhile", nil, Risky("true"))
	b.seesIn(".task", "Meanwhile")
	b.do(chromedp.KeyEvent("quince."))
	b.click("Send")
	b.seesIn(".turn", DefaultReply)
	Same(b.T, "times sent", strings.Count(s.Log("user/message"), "Use the quince."), 1)
	Same(b.T, "the field", b.eval(control("A correction")+".value"), "")
	b.seesIn(".summary .badge", "Done")

	s.Hold()
	b.seesIn(".summary .badge", "Running")
	b.click("Stop")
	b.seesIn("#outcome", "Stopped.")
	s.OpenGate()
	s.Hold()
	b.seesIn(".summary .badge", "Running")
	Same(b.T, "the message on a task that runs again", b.eval("outcome.innerText"), "")

	b.typeInto("A correction", "And a pear.")
	b.click("Send")
	b.seesIn("#outcome", "Sent.")
	s.OpenGate()
	s.Wait().Has("turn", 4)
	s.AwaitLog("user/message", "And a pear.")
	b.click("Transcript")
	b.seesIn(".transcript", "And a pear.")
	b.seesIn(".turn", DefaultReply)
	Same(b.T, "the field after a correction that was read", b.eval(control("A correction")+".value"), "")

	s.Hold()
	b.seesIn(".summary .badge", "Running")
	b.typeInto("A correction", "No plums.")
	b.click("Send")
	b.seesIn("#outcome", "Sent.")
	b.reload()
	s.Call("dsh_cancel_turn").Succeeds()
	b.until(control("A correction") + ".value === 'No plums.'")
}

func boardCloses(b *board) {
	b.begin("Two files", nil, Bash("echo 10 >> poem.txt; echo new > new.txt"))
	b.open()
	b.sees("+10", "+new")
	x, y := b.place("Apply all")
	b.click("Apply all")
	b.sees("Applied 2 files.")
	b.holds(map[string]string{"poem.txt": poem + "10\n", "new.txt": "new\n"})
	b.place("Undo")
	b.do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(2))) // the end of a slow double click
	b.sees("Applied 2 files.")
	b.click("Undo")
	b.seesIn("dialog", "new.txt", "poem.txt")
	b.click("Undo")
	b.sees("Undone.")
	b.isUntouched()

	b.click("Choose all")
	b.isOff("Apply 0 files")
	b.click("Choose new.txt")
	b.click("Apply 1 file")
	b.sees("Applied 1 file.")
	b.reload()
	b.sees("Applied 1 file.", "Left out: poem.txt")
	b.seesIn(".file:last-child", "poem.txt", "left out")
	b.fits("partly-applied")
	b.holds(map[string]string{"poem.txt": poem, "new.txt": "new\n"})

	b.begin("For review", nil, Bash("echo more >> lib/code.txt"))
	b.choose("For review")
	b.typeInto("Name of the branch", "review/code")
	b.click("Make a branch")
	b.sees("Made the branch review/code")
	b.reload()
	b.sees("Made the branch review/code, with 1 file.")
	Same(b.T, "the branch's file", b.git("show", "review/code:lib/code.txt"), "code\nmore\n")

	s := b.begin("Unwanted", nil, Bash("echo no > no.txt"))
	b.choose("Unwanted")
	b.click("Discard")
	b.click("Cancel")
	Same(b.T, "the copy after a cancel", Exists(s.Dir), true)
	b.click("Discard")
	b.eval(control("Cancel") + ".click(), " + control("Discard") + ".click()") // within one frame
	b.click("Discard")
	b.sees("Discarded.", "Closed (3)")
	Same(b.T, "the copy", Exists(s.Dir), false)
	b.holds(map[string]string{"lib/code.txt": "code\n", "no.txt": ""})
}

func boardRefreshes(b *board) {
	s := b.begin("Clash", nil, Bash("echo theirs > old.txt"))
	b.write("old.txt", "mine\n")
	b.open()
	b.click("Apply all")
	b.seesIn("#outcome li", "old.txt")
	Omits(b.T, b.eval("outcome.innerText"), "dsh_")
	b.fits("conflict")
	b.click("Refresh")
	b.seesIn(".diff", "<<<<<<<")
	b.click("Apply all")
	b.place("Have the agent finish")
	s.Play(Bash("echo both > old.txt"))
	b.seesIn(".diff", "+both")
	b.until(`!outcome.innerText.includes("Have the agent finish")`)
	b.click("Apply all")
	b.sees("Applied 1 file.")
	b.holds(map[string]string{"old.txt": "both\n"})
}

func boardForces(b *board) {
	command := strings.Repeat("true; ", 100) + "seq 300; echo 3 of $((2+2)) passed; false"
	b.begin("Failing", Args{"check": command, "check_rounds": 0}, Bash("echo new > new.txt"), Say("It works!"))
	b.open()
	b.seesIn(".check", command, "3 of 4 passed", "exit 1")
	Same(b.T, "the output leaves room for the rest", b.eval("document.querySelector('.output').offsetHeight < 300"), "true")
	b.click("Discard")
	b.click("Discard")
	b.sees("Discarded.")
	b.click("Undo")
	b.seesIn(".summary .badge", "Check failed")
	b.click("Apply all")
	b.seesIn("#outcome", "has not passed")
	b.isUntouched()
	b.fits("failed-check")
	b.click("Apply anyway")
	b.sees("Applied 1 file.")
	b.holds(map[string]string{"new.txt": "new\n"})
}

func boardReportsOnATaskThatIsNotKept(b *board) {
	b.Client = Connect(b.T, b.state, "--keep-days=0")
	b.begin("Brief", nil, Bash("echo new > new.txt"))
	b.open()
	b.click("Apply all")
	b.sees("Applied 1 file. That task is no longer kept.")
}

func boardUndoesInPlace(b *board) {
	b.begin("Here", Args{"isolate": false}, Bash("echo 10 >> poem.txt"))
	b.open()
	b.sees("Directly in", "+10")
	b.click("Undo")
	b.seesIn("dialog", "poem.txt")
	b.fits("undo")
	b.click("Cancel")
	b.holds(map[string]string{"poem.txt": poem + "10\n"})
	b.click("Undo")
	b.seesIn("dialog", "poem.txt")
	b.click("Undo")
	b.sees("1 file changed back")
	b.until("!document.querySelector('.task').innerText.includes('1 file')")
	b.isUntouched()
	b.reload()
	b.click("Redo")
	b.seesIn("dialog", "changes back", "poem.txt")
	b.click("Redo")
	b.sees("Redone.")
	b.holds(map[string]string{"poem.txt": poem + "10\n"})
	b.click("Close")
	b.sees("No task is open")
}

// The flags that spare a model take nothing from the board.
func boardShowsManyFiles(b *board) {
	long := "echo " + strings.Repeat("word ", 900) + "END"
	s := b.begin("Wide", nil, Bash("mkdir gen; for i in $(seq 101 299); do seq 40 > gen/$i.txt; done; seq 20000 > long.txt"), Risky(long), Bash("echo late >> gen/250.txt"))
	b.open("--toolsets=plugins", "--max-result=2000", "--brief")
	b.seesIn(".command", long)
	b.seesIn(".files", "200 files")
	Same(b.T, "diffs drawn unasked", b.eval("document.querySelectorAll('.diff').length"), "0")

	b.click("Choose gen/249.txt")
	b.click("gen/250.txt")
	const place = "Math.round(document.activeElement.getBoundingClientRect().y) + document.activeElement.textContent.slice(0, 11)"
	before := b.eval(place)
	s.Decide(s.Wait(), "allowed-once")
	b.seesIn(".diff", "+late")
	b.sees("Apply 199 files")
	Same(b.T, "the focus and its place on the screen", b.eval(place), before)

	b.fits("many-files")
	b.typeInto("Filter", "LONG")
	b.sees("1 of 200 files")
	b.click("Expand all")
	b.click("Show the other 19,001 lines")
	b.until("document.querySelector('.diff').textContent.endsWith('+20000')")
	const isLaidOut = "document.querySelector('.block:last-child > div').checkVisibility({contentVisibilityAuto: true})"
	Same(b.T, "lines far off the screen are laid out", b.eval(isLaidOut), "false")
	b.eval("scrollTo(0, document.body.scrollHeight)")
	b.until(isLaidOut)
}
