package detach

import (
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// Start gives the command a hidden console of its own: with none at all, the Node that
// dsh.cmd runs would open a window. Clients keep their servers in a job that ends with them, so
// the command leaves that job, where the job allows it.
func Start(command func() *exec.Cmd) (cmd *exec.Cmd, err error) {
	const apart = windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW
	for _, flags := range []uint32{apart | windows.CREATE_BREAKAWAY_FROM_JOB, apart} {
		cmd = command()
		cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: flags}
		if err = cmd.Start(); err == nil {
			break
		}
	}
	return cmd, err
}
