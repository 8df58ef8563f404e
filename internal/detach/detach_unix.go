//go:build unix

package detach

import (
	"os/exec"
	"syscall"
)

// Start gives the command a session of its own, out of reach of signals to the bridge's group.
func Start(command func() *exec.Cmd) (*exec.Cmd, error) {
	cmd := command()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd, cmd.Start()
}
