package dshtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

const wheelVersion = "0.2.1rc2"

// pickerHook is loaded before DSH's own code. The wheel keeps the directory picker's package only
// inside another package. The workspace controller cannot import it from there, and so never starts.
const pickerHook = `const picker = '@deepseek-ai/dsh-host-directory-picker'
const holder = 'file:///snapshot/node/node_modules/@deepseek-ai/dsh/node_modules/' + picker + '-browse'

require('node:module').registerHooks({
  resolve(specifier, context, nextResolve) {
    if (specifier !== picker) return nextResolve(specifier, context)
    return { shortCircuit: true, url: holder + '/node_modules/' + picker + '/lib/index.js' }
  },
})

// Keep this file out of the Node programs that the agent runs.
delete process.env.NODE_OPTIONS
`

// hookedLauncher runs pip's command with pickerHook, and keeps its process id.
const hookedLauncher = `#!/bin/sh
here=${0%/*}
export NODE_OPTIONS="--require \"$here/picker.cjs\""
exec "$here/dsh-from-pip" "$@"
`

// installWheel returns a folder with the commands dsh and, on Linux, bwrap.
// It has no others, so that an agent does not find the wheel's Python on its PATH.
func installWheel(ctx context.Context, release Release) (string, error) {
	if runtime.GOOS == "windows" {
		return "", errors.New("the tests cannot install DSH's wheel on Windows: set DSH_VERSION=0.1")
	}
	return cached(ctx, fmt.Sprintf("dsh-%s-%s", release, wheelVersion), func(dir string) error {
		pip, err := Pip(ctx, "wheel-"+wheelVersion, "--no-deps", "deepseek-harness-runtime-bin=="+wheelVersion)
		if err != nil {
			return err
		}
		if err := linkBubblewrap(ctx, dir); err != nil {
			return err
		}
		if release == V02Pip {
			return os.Symlink(filepath.Join(pip, "dsh"), filepath.Join(dir, "dsh"))
		}
		return errors.Join(
			os.Symlink(filepath.Join(pip, "dsh"), filepath.Join(dir, "dsh-from-pip")),
			os.WriteFile(filepath.Join(dir, "picker.cjs"), []byte(pickerHook), 0o600),
			os.WriteFile(filepath.Join(dir, "dsh"), []byte(hookedLauncher), 0o700),
		)
	})
}

// linkBubblewrap provides the wheel's only sandbox on Linux. Without it, DSH refuses every command.
func linkBubblewrap(ctx context.Context, dir string) error {
	if runtime.GOOS != "linux" {
		return nil
	}
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		bin, err := Conda(ctx, "bubblewrap", "bubblewrap")
		if err != nil {
			return fmt.Errorf("DSH's wheel needs bubblewrap, and bwrap is not on PATH: %w", err)
		}
		bwrap = filepath.Join(bin, "bwrap")
	}
	return os.Symlink(bwrap, filepath.Join(dir, "bwrap"))
}
