package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
)

func (s *snapshot) addUncommitted(ctx context.Context) error {
	if s.baseCommit != "" {
		return nil
	}
	// A file can vanish while it is read, if someone is working in the folder.
	return retry(ctx, func() error {
		uncommitted, nested, others, err := s.task.scan(ctx, s.git, listModified)
		uncommitted = s.withoutGenerated(uncommitted)
		if err := cmp.Or(err, s.refuseUTF16Above(uncommitted), s.refuseTooMuch(uncommitted)); err != nil {
			return err
		}
		for _, path := range nested {
			if !slices.Contains(s.Nested, disk.RawPath(path)) {
				s.Nested = append(s.Nested, disk.RawPath(path))
			}
		}
		if err := capture(ctx, s.git, uncommitted, &s.start); err != nil {
			return err
		}
		if s.task.Isolated {
			return s.pointToUncommittedLFS(ctx, uncommitted)
		}
		s.Ignored = others.ignored
		return s.task.keepOriginals(uncommitted, s.Converts)
	})
}

// The most that a starting point stores of untracked files.
const (
	maxUntrackedFiles = 50_000
	maxUntrackedBytes = 1 << 30
)

var errTooMuch = errors.New("more than 50,000 files or 1 GiB are untracked")

func (s *snapshot) refuseTooMuch(uncommitted []git.Entry) error {
	var files, size int64
	var worst string
	shares := map[string]int64{}
	for _, e := range uncommitted {
		if info, err := os.Lstat(filepath.Join(s.repo.root, e.Path)); err == nil && !e.Present() {
			files, size = files+1, size+info.Size()
			top, _, _ := strings.Cut(strings.TrimPrefix(e.Path, s.task.Prefix), "/")
			if shares[top] += max(info.Size(), maxUntrackedBytes/maxUntrackedFiles); shares[top] > shares[worst] {
				worst = top
			}
		}
		if files > maxUntrackedFiles || size > maxUntrackedBytes {
			return fmt.Errorf("%w, most of it in %s; name that in .gitignore or .git/info/exclude", errTooMuch, worst)
		}
	}
	return nil
}

func retry(ctx context.Context, attempt func() error) (err error) {
	for range 3 {
		if err = attempt(); err == nil || ctx.Err() != nil || errors.Is(err, errTooMuch) {
			break
		}
	}
	return err
}
