package worktree

import (
	"fmt"
	"strings"
	"testing"
)

func TestDiffByFile(t *testing.T) {
	f := setUp(t, `git init -q; mkdir sub; seq 30 > sub/long; echo top > top; echo file > sub/link; echo gone > sub/gone; git add .; git commit -qm one`)
	task := f.begin("sub", true)
	_, files, err := task.DiffByFile(f.Context())
	must(t, err)
	equal(t, 0, len(files))

	f.sh(task.Workdir, `mv long 'long "er'; echo 31 >> 'long "er'; rm gone link; ln -s x link; echo more >> ../top
		printf '\0\0' > zeros; echo 'diff --git a/x b/x' > header`)
	id, files, err := task.DiffByFile(f.Context())
	must(t, err)
	var got []string
	for _, file := range files {
		lines := strings.Split(strings.TrimSpace(file.Patch), "\n")
		got = append(got, fmt.Sprintf("%s %s>%s +%d -%d: %.12s", file.Status, file.From, file.Path, file.Added, file.Removed, lines[len(lines)-1]))
	}
	equal(t, []string{
		"deleted >gone +0 -1: -gone",
		"added >header +1 -0: +diff --git ",
		`modified >link +1 -1: \ No newline`,
		`renamed long>long "er +1 -0: +31`,
		"added >zeros +0 -0: Binary files",
		"modified >../top +1 -0: +more",
	}, got)
	seen, err := task.Inspect(f.Context())
	must(t, err)
	equal(t, seen.ID, id)
}
