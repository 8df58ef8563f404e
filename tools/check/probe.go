package check

import (
	"context"
	"fmt"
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

func withSandboxRemedy(err error) error {
	if !companion.HasCode(err, companion.CodeNoSandbox) {
		return err
	}
	return &companion.Error{Code: companion.CodeNoSandbox, Message: "DSH has no usable sandbox. On Linux, install bubblewrap (bwrap) " +
		"and restart DSH; `dshbridge doctor` then proves the sandbox. (" + err.Error() + ")"}
}
