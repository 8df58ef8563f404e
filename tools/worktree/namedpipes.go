package worktree

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

// releasePipes keeps git from waiting for ever on a named pipe that stands in for an ignore or
// attributes file. If git is slow, it looks for such pipes, and lets each read as empty until stop.
func releasePipes(tree string) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	pause := func(d time.Duration) bool {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(d):
			return true
		}
	}
	var running sync.WaitGroup
	running.Go(func() {
		for wait := time.Second; pause(wait); wait *= 2 {
			for pipes := findPipes(ctx, tree); len(pipes) > 0 && pause(2*time.Millisecond); {
				for _, name := range pipes {
					if info, err := os.Lstat(name); err != nil || info.Mode().Type() != fs.ModeNamedPipe {
						continue
					}
					if pipe, err := os.OpenFile(name, os.O_WRONLY|syscall.O_NONBLOCK, 0); err == nil {
						_ = pipe.Close()
					}
				}
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

func findPipes(ctx context.Context, tree string) (pipes []string) {
	_ = filepath.WalkDir(tree, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type() == fs.ModeNamedPipe {
			switch entry.Name() {
			case ".gitignore", ".gitattributes", ".gitmodules", "HEAD", "commondir", "config", "packed-refs":
				pipes = append(pipes, name)
			}
		}
		return ctx.Err()
	})
	return pipes
}
