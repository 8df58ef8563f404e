package main

import (
	"context"
	"fmt"
	"os/exec"
)

const commitAll = "git init -q; git add -A; git -c gc.auto=0 -c user.name=bench -c user.email=bench@example.com commit -qm start"

func shell(ctx context.Context, dir, script string) error {
	command := exec.CommandContext(ctx, "sh", "-ec", script)
	command.Dir = dir
	if out, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", script, err, out)
	}
	return nil
}
