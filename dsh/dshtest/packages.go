package dshtest

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"runtime"
)

// Conda installs packages from conda-forge into the cache's folder of that name, once, and returns
// the folder of their commands.
func Conda(ctx context.Context, name string, packages ...string) (string, error) {
	dir, err := cached(ctx, name, func(dir string) error {
		if _, err := exec.LookPath("micromamba"); err != nil {
			return errors.New("micromamba, which would fetch it, is not on PATH")
		}
		args := []string{"create", "--yes", "--quiet", "--prefix", filepath.Join(dir, "env"), "--override-channels", "--channel", "conda-forge"}
		return run(exec.CommandContext(ctx, "micromamba", append(args, packages...)...))
	})
	if runtime.GOOS == "windows" {
		return filepath.Join(dir, "env"), err
	}
	return filepath.Join(dir, "env", "bin"), err
}

// Pip makes a Python environment in the cache's folder of that name, runs `pip install` with args
// in it, once, and returns the folder of its commands.
func Pip(ctx context.Context, name string, args ...string) (string, error) {
	commands := "bin"
	if runtime.GOOS == "windows" {
		commands = "Scripts"
	}
	dir, err := cached(ctx, name, func(dir string) error {
		if err := run(exec.CommandContext(ctx, "python3", "-m", "venv", dir)); err != nil {
			return err
		}
		return run(exec.CommandContext(ctx, filepath.Join(dir, commands, "pip"), append([]string{"install", "--quiet"}, args...)...))
	})
	return filepath.Join(dir, commands), err
}
