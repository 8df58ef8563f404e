package released

import (
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"dshbridge/conformance/internal/rig"
)

var recordAs = flag.String("record", "", "write this build's record, under the name of its release")

// eachRelease checks a file of each release's record that has it. With -record, it first adds this
// build's, unless record is nil.
func eachRelease(t *testing.T, file string, record func() []byte, check func(t *testing.T, recorded []byte)) {
	t.Helper()
	dependOnSources(t)
	if *recordAs != "" && record != nil {
		writeRecord(t, file, record())
	}
	paths, err := filepath.Glob(filepath.Join("testdata", "*", file))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no release has a record named %s (%v)", file, err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			recorded, err := os.ReadFile(path)
			rig.Must(t, err)
			check(t, recorded)
		})
	}
}

func writeRecord(t *testing.T, file string, content []byte) {
	t.Helper()
	if t.Failed() {
		t.Fatalf("%s is not recorded from a run that failed", file)
	}
	rig.Must(t, os.MkdirAll(filepath.Join("testdata", *recordAs), 0o755))
	rig.Must(t, os.WriteFile(filepath.Join("testdata", *recordAs, file), content, 0o644))
}

// dependOnSources makes go test run a test again after any edit. Its cache notices the folders
// that a test reads, but not what a go command reads for it.
func dependOnSources(t *testing.T) {
	for _, top := range []string{"cmd", "dsh", "jsonrpc", "mcp", "tools", "transport"} {
		rig.Must(t, filepath.WalkDir(filepath.Join("..", "..", top), func(_ string, _ fs.DirEntry, err error) error { return err }))
	}
}

// keepsLines fails for each line of a release's file that this build no longer gives. It may add
// words to a line, such as the type of a key that was null.
func keepsLines(t *testing.T, file string, lines []string) {
	t.Helper()
	slices.Sort(lines)
	lines = slices.Compact(lines)
	eachRelease(t, file, func() []byte { return []byte(strings.Join(lines, "\n") + "\n") }, func(t *testing.T, recorded []byte) {
		for line := range strings.Lines(string(recorded)) {
			line = strings.TrimSpace(line)
			if !slices.ContainsFunc(lines, func(now string) bool { return strings.HasPrefix(now+" ", line+" ") }) {
				t.Errorf("gone or changed: %s", line)
			}
		}
	})
}
