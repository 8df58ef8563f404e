package check

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"time"

	"dshbridge/dsh/companion"
)

const probeLimit = time.Minute

// Probe fails with [companion.CodeNoSandbox] if a session's sandbox cannot run a command,
// or if the command would run unconfined although the session is not danger-full-access.
func (r Runner) Probe(ctx context.Context, session string) error {
	result, err := r.Run(ctx, Command{Session: session, Text: "exit 0", Limit: probeLimit})
	if err != nil || result.Passed() {
		return err
	}
	message := fmt.Sprintf("a command that does nothing ended with exit code %d: %s", result.ExitCode, result.Output)
	return withSandboxRemedy(&companion.Error{Code: companion.CodeNoSandbox, Message: message})
}

// ProveConfinement is Probe, and also tries to write a new file at outside, which the session's sandbox must refuse.
func (r Runner) ProveConfinement(ctx context.Context, session, outside string) error {
	if err := r.Probe(ctx, session); err != nil {
		return err
	}
	write := `echo probe >"$OUTSIDE"`
	if runtime.GOOS == "windows" {
		write = `echo probe >$env:OUTSIDE`
	}
	_, err := r.Run(ctx, Command{Session: session, Text: write, Env: map[string]string{"OUTSIDE": outside}, Limit: probeLimit})
	wasWritten := os.Remove(outside) == nil
	if wasWritten {
		return &companion.Error{Code: companion.CodeNoSandbox, Message: "DSH's sandbox let a command write " + outside +
			", which is outside its session's folder. Undo what DSH's cordis.patch.yml changes about the sandbox."}
	}
	return err
}

func withSandboxRemedy(err error) error {
	if !companion.HasCode(err, companion.CodeNoSandbox) {
		return err
	}
	return &companion.Error{Code: companion.CodeNoSandbox, Message: "DSH has no usable sandbox. On Linux, install bubblewrap (bwrap) " +
		"and restart DSH; `dshbridge doctor` then proves the sandbox. (" + err.Error() + ")"}
}
