package delegation

import (
	"fmt"
	"os"
	"path/filepath"

	. "dshbridge/conformance/internal/rig"
	. "dshbridge/dsh/dshtest"
)

// heldCheck is a check that goes on for as long as a file exists, in whichever copy it runs.
func (b *board) heldCheck(command string) (check string, hold, release func()) {
	gate := filepath.Join(b.Host.Folder(), "gate")
	hold = func() { Must(b.T, os.WriteFile(gate, nil, 0o644)) }
	release = func() { _ = os.Remove(gate) }
	b.T.Cleanup(release)
	return fmt.Sprintf("while [ -e '%s' ]; do sleep 0.1; done; %s", gate, command), hold, release
}

// rowSays waits until a task's row in the list has some texts.
func (b *board) rowSays(s Session, texts ...string) {
	b.T.Helper()
	b.seesIn("#row-"+s.ID, texts...)
}

func boardLandsABacklog(b *board) {
	b.Client = Connect(b.T, b.state, "--jobs=1")
	failing := b.begin("Failing", Args{"check": "false", "check_rounds": 0}, Bash("echo no > no.txt"))
	blocked := b.begin("Stuck", Args{"after": []string{failing.ID}, "timeout_s": 0}, Say("Never."))
	check, hold, release := b.heldCheck("true")
	hold()
	first := b.begin("First", Args{"check": check, "timeout_s": 0}, Bash("echo 1 > first.txt"))
	child := b.begin("Child", Args{"after": []string{first.ID}, "timeout_s": 0}, Bash("cp first.txt child.txt"))
	last := b.begin("Last", NoWait, Bash("echo 3 > last.txt"))
	b.open()
	b.rowSays(blocked, "Blocked", "waits for Failing")
	b.rowSays(first, "Checking")
	b.rowSays(child, "Queued", "waits for First")
	b.rowSays(last, "Queued", "waits for a free place")
	b.until(`document.title === "(2) dshbridge board"`)
	b.choose("First")
	b.seesIn(".check", "The check is running", check)
	b.choose("Stuck")
	b.seesIn(".waiting", "It waits for Failing.")
	b.fits("blocked")

	b.click("Tick all")
	b.click("Tick for landing: Last")
	b.reload()
	b.click("Land 2 tasks")
	b.rowSays(child, "will land")
	b.isUntouched()
	release()
	b.sees("Closed (2)")
	b.rowSays(last, "Done")
	b.holds(map[string]string{"first.txt": "1\n", "child.txt": "1\n", "last.txt": "", "no.txt": ""})
}

func boardShowsALandingThatFails(b *board) {
	check, hold, release := b.heldCheck("! cat veto.txt")
	s := b.begin("Vetoed", Args{"check": check}, Bash("echo new > new.txt"))
	b.write("veto.txt", "not on my files\n")
	b.open()
	hold()
	b.click("Apply all")
	b.rowSays(s, "Landing")
	b.sees("What would result is being checked")
	b.click("Stop")
	b.sees("Stopped. Nothing was taken.")
	release()

	b.click("Apply all")
	b.seesIn(".urgent", "Did not land")
	b.reload()
	b.seesIn("#outcome", "has not passed", "not on my files", "Refresh, and have the agent mend it", "Apply anyway")
	b.fits("not-landed")
	b.holds(map[string]string{"new.txt": ""})

	// The same request is a new one, and not a second reading of that failure.
	Must(b.T, os.Remove(filepath.Join(b.dir, "veto.txt")))
	b.click("Apply all")
	b.sees("Applied 1 file.")
	b.seesIn(".check", "✓ check")
}
