package include

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestPatternsAsCallersWriteThem(t *testing.T) {
	top := t.TempDir()
	for given, want := range map[string]string{
		" node_modules/ ":                  "node_modules/",
		"!.env\n\n# comment":               "!.env",
		"a,b, c":                           "a,b, c a b c",
		"*.{a,b}[,]":                       "*.{a,b}[,]",
		"./gen/":                           "/pkg/gen/ ./gen/",
		"conf/*.json":                      "/pkg/conf/*.json conf/*.json",
		"../.env":                          "/.env ../.env",
		"..":                               "*",
		filepath.Join(top, "pkg", "build"): "/pkg/build",
	} {
		patterns, err := NewPatterns([]string{"./listed", "# comment"}, []string{given}, filepath.Join(top, "pkg"), "pkg/")
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(patterns[len(instructions):], " "); got != "/listed "+want {
			t.Errorf("%q became %q, want %q", given, got, want)
		}
	}
	for _, given := range []string{"../../x", "a/../../../x", "~/.ssh", filepath.Join(filepath.Dir(top), "other")} {
		if _, err := NewPatterns(nil, []string{given}, filepath.Join(top, "pkg"), "pkg/"); err == nil {
			t.Errorf("%q was taken", given)
		}
	}
}

func TestTheListIsReadAsPowerShellWritesIt(t *testing.T) {
	top := t.TempDir()
	if lines, err := ReadList(top); lines != nil || err != nil {
		t.Errorf("without the file: %q, %v", lines, err)
	}
	if err := os.WriteFile(filepath.Join(top, listFile), []byte("\xff\xfea\x00\r\x00\n\x00b\x00"), 0o600); err != nil {
		t.Fatal(err)
	}
	if lines, err := ReadList(top); strings.Join(lines, " ") != "a b" || err != nil {
		t.Errorf("got %q, %v", lines, err)
	}
}
