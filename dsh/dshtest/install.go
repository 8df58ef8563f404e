package dshtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Native parts come prebuilt, so only DSH's own step runs: it sets a run bit.
const pnpmSettings = `nodeLinker: hoisted
strictDepBuilds: false
allowBuilds:
  "@deepseek-ai/dsh-subprocess-local": true
`

// DSH 0.1.0 does not boot on the later Cordis versions that its ranges admit.
const earlyCordis = `overrides:
  "@deepseek-ai/cordis": 4.0.1
  "@deepseek-ai/cordis-plugin-group": 1.0.1
  "@deepseek-ai/cordis-plugin-hmr": 1.0.16
  "@deepseek-ai/cordis-plugin-include": 1.0.6
  "@deepseek-ai/cordis-plugin-loader": 1.0.2
  "@deepseek-ai/cordis-plugin-timer": 1.1.3
  "@deepseek-ai/cosmokit": 1.8.2
  "@deepseek-ai/schemastery": 3.18.1
`

// install puts the release into the cache unless it is there, and returns the folder of the dsh command.
func (r Release) install(ctx context.Context) (string, error) {
	if r == V02 || r == V02Pip {
		return installWheel(ctx, r)
	}
	return installFromNPM(ctx, r.Version())
}

func installFromNPM(ctx context.Context, version string) (string, error) {
	node, err := Node(ctx)
	if err != nil {
		return "", err
	}
	dir, err := cached(ctx, "dsh-"+version, func(dir string) error {
		// npm takes minutes to resolve DSH's peer dependencies, and pnpm seconds.
		pnpm, err := NPM(ctx, "pnpm-12", "pnpm@12")
		if err != nil {
			return err
		}
		settings := pnpmSettings
		if strings.HasPrefix(version, "0.1.0-") {
			settings += earlyCordis
		}
		manifest := fmt.Sprintf(`{"private": true, "dependencies": {"@deepseek-ai/dsh": %q}}`, version)
		if err := errors.Join(
			os.WriteFile(filepath.Join(dir, "package.json"), []byte(manifest), 0o600),
			os.WriteFile(filepath.Join(dir, "pnpm-workspace.yaml"), []byte(settings), 0o600),
		); err != nil {
			return err
		}
		cmd := exec.CommandContext(ctx, filepath.Join(pnpm, "pnpm"), "install")
		cmd.Dir, cmd.Env = dir, append(os.Environ(), pathWith(node))
		return run(cmd)
	})
	return filepath.Join(dir, "node_modules", ".bin"), err
}
