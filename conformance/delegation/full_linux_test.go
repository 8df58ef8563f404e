package delegation

import (
	"testing"

	"golang.org/x/sys/unix"

	. "dshbridge/conformance/internal/rig"
)

// fillDisk stands in for a full disk, with a limit of no bytes on the files of a process and its new children.
func fillDisk(t *testing.T, pid int) {
	Must(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{}, nil))
}

func TestDiscardOnAFullDiskDeletesAtOnce(t *testing.T) {
	t.Parallel()
	p := newProjectApart(t)
	ended := p.task("echo work > work.txt")
	running := p.start(Prompt(fix, Gate()))
	running.AwaitGate()
	fillDisk(t, p.Pid())
	fillDisk(t, p.Supervisor.Pid())

	closeWith(ended, "apply").Fails()
	p.isUntouched()
	for _, s := range []Session{ended, running} {
		Mentions(t, JSON(closeWith(s, "discard").Succeeds().At("warning")), "disk is full")
		Same(t, "the copy", Exists(s.Dir), false)
	}
	running.AwaitLog("turn/end", "1")
	p.Call("dsh_tasks", Args{"all": true}).Has("tasks.#", 0)
}
