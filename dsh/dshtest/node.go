package dshtest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Node returns the folder of a Node that DSH runs on: the one on PATH if it is
// new enough, else one that micromamba installs into the cache.
func Node(ctx context.Context) (string, error) {
	if node, err := exec.LookPath("node"); err == nil {
		if version, err := exec.CommandContext(ctx, node, "--version").Output(); err == nil && runsDSH(string(version)) {
			return filepath.Dir(node), nil
		}
	}
	bin, err := Conda(ctx, "node-24", "nodejs=24")
	if err != nil {
		return "", fmt.Errorf("DSH needs Node 22.19 or later (https://nodejs.org), and none is on PATH: %w", err)
	}
	return bin, nil
}

func runsDSH(nodeVersion string) bool {
	var major, minor int
	_, err := fmt.Sscanf(nodeVersion, "v%d.%d", &major, &minor)
	return err == nil && (major > 22 || major == 22 && minor >= 19)
}

// NPM installs packages into the cache's folder of that name, once, and returns
// the folder of their commands.
func NPM(ctx context.Context, name string, packages ...string) (string, error) {
	node, err := Node(ctx)
	if err != nil {
		return "", err
	}
	dir, err := cached(ctx, name, func(dir string) error {
		npm, err := exec.LookPath(filepath.Join(node, "npm"))
		if err != nil {
			npm = "npm"
		}
		cmd := exec.CommandContext(ctx, npm, append([]string{"install", "--prefix", dir, "--no-audit", "--no-fund"}, packages...)...)
		cmd.Env = append(os.Environ(), pathWith(node))
		return run(cmd)
	})
	return filepath.Join(dir, "node_modules", ".bin"), err
}
