package supervise

import (
	"context"
	"os/exec"
	"syscall"
)

// shellCommand gives the whole command line, since cmd.exe does not read Go's quoting.
func shellCommand(ctx context.Context, line string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "cmd.exe")
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /d /s /c "` + line + `"`}
	return cmd
}
