package delegation

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	. "dshbridge/conformance/internal/rig"
	. "dshbridge/dsh/dshtest"
)

const (
	columns = 60
	allowIt = "[y/n]"
)

// A console is a person at a pseudo-terminal in which a command runs.
type console struct {
	*Command
	t        *testing.T
	keyboard *os.File
	screen   Transcript
	read     int
}

func onConsole(t *testing.T, args ...string) *console {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	Must(t, err)
	fd := int(master.Fd())
	Must(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	Must(t, unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: columns}))
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	Must(t, err)
	tty, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	Must(t, err)
	defer tty.Close()

	c := &console{Command: Shell(t, args...), t: t, keyboard: master}
	c.Stdin, c.Stdout, c.Stderr, c.SysProcAttr = tty, tty, tty, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	Must(t, c.Start())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_, _ = io.Copy(&c.screen, master) // It fails once the command has gone.
	}()
	t.Cleanup(func() {
		<-ended
		master.Close()
		if t.Failed() {
			t.Logf("the terminal got:\n%q", &c.screen)
		}
	})
	return c
}

// sees waits for words that come after those seen before.
func (c *console) sees(words string) *console {
	c.t.Helper()
	Until(c.t, words+" on the terminal", func() bool { return strings.Contains(c.screen.String()[c.read:], words) })
	c.read += strings.Index(c.screen.String()[c.read:], words) + len(words)
	return c
}

func (c *console) types(keys string) *console {
	_, err := c.keyboard.WriteString(keys)
	Must(c.t, err)
	return c
}

func TestTerminalAsksInPlace(t *testing.T) {
	t.Parallel()
	dir := Shared(t).Folder()
	c := onConsole(t, "run", "--dir", dir, "--approvals", "human",
		Script(Risky("touch allowed"), Risky("touch rejected"), Ask("Which way?", "left", "right"), Ask("What now?", "tea"), Say("the end")))
	c.sees("touch allowed").sees(allowIt).types("\n").sees("Type y").types("2\n").sees("Type y").types("Y\n")
	c.sees("touch rejected").sees(allowIt).types("no\n")
	c.sees("[2] right").types("2\n")
	c.sees("[1] tea").types("因为 so\n")
	c.sees("the end").sees("completed in").Exits(0)
	Same(t, "what ran", []bool{Exists(dir, "allowed"), Exists(dir, "rejected")}, []bool{true, false})

	client := Connect(t)
	s := Session{Client: client, ID: client.Call("dsh_sessions", Args{"workspace_path": dir}).Sessions[0].ID}
	Mentions(t, s.Log("tool/result"), "right", "因为 so")
}

func TestKeysTypedAheadAllowNothing(t *testing.T) {
	t.Parallel()
	s := Connect(t).Create()
	c := onConsole(t, "run", "--session", s.ID, Script(Gate(), Risky("touch ran")))
	c.sees(GateFile).types("y\nallowed-once\ny").sees("allowed-once\r\ny")
	s.OpenGate()
	c.sees(allowIt).types("\n").types("n\n").sees("completed in").Exits(0)
	Same(t, "the command ran", Exists(s.Dir, "ran"), false)
}

func TestLeavingAnApprovalAtTheTerminal(t *testing.T) {
	t.Parallel()
	s := Connect(t).Create()
	ask := func() *console {
		return onConsole(t, "run", "--session", s.ID, Script(Risky("touch ran"), Say("went on"))).sees(allowIt)
	}
	ask().types("\x03").sees("cancelled in").Exits(1)
	s.Wait(NoWait).Is("cancelled")

	ask().types("\x04").sees("dsh_respond_approval").Exits(1)
	s.Decide(s.Wait(), "rejected").Succeeds()
	s.Wait().Succeeds()

	waiting := ask()
	s.Decide(s.Wait(), "rejected").Succeeds()
	waiting.sees("went on").Exits(0)
	Same(t, "the command ran", Exists(s.Dir, "ran"), false)
}

func TestAgentsTextCannotDriveTheTerminal(t *testing.T) {
	t.Parallel()
	const erase = "\x1b[2J"
	c := onConsole(t, "run", "--dir", Shared(t).Folder())
	c.sees("Ctrl-D").types(Script(Risky("true "+erase+"\rhidden "+strings.Repeat("宽", columns)), Say(erase+"answer")) + "\n\x04")
	c.sees("DSH asks").sees("hidden").sees(allowIt).types("rejected\n").sees("answer").sees("completed in").Exits(0)
	Omits(t, c.screen.String(), erase, "\rhidden")
}

func TestLandAsksAtTheTerminal(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	first := p.detach(Script(Risky("echo a > a.txt"), Risky("echo b > b.txt")))
	second := p.detach(Script(Bash("echo c > c.txt")), "--after", first)
	Mentions(t, p.shell("", "land").Exits(1).Err.String(), "echo a > a.txt", "dsh_respond_approval")

	c := onConsole(t, "land", first, second)
	c.sees("echo a > a.txt").sees(allowIt).types("y\n")
	c.sees("echo b > b.txt").sees(allowIt).types("n\n")
	c.sees("2 of 2 tasks landed").Exits(0)
	p.holds(map[string]string{"a.txt": "a\n", "b.txt": "", "c.txt": "c\n"})
}

func TestCtrlCCancelsALandingCheck(t *testing.T) {
	t.Parallel()
	RealOnly(t, "a check")
	p := newProject(t)
	id := p.detach(Script(Bash("echo a > a.txt")), "--check-command", "test ! -e slow || sleep 600")
	p.shell("", "wait", id).Exits(0)
	p.write("slow", "")
	c := onConsole(t, "apply", id).sees("checking what would result")
	Until(t, "the landing", func() bool { return strings.Contains(p.shell("", "tasks").Exits(0).Out.String(), "landing") })
	c.types("\x03").sees("Nothing was taken").Exits(1)
	Omits(t, p.shell("", "tasks").Exits(0).Out.String(), "landing")
	p.holds(map[string]string{"a.txt": ""})
}
