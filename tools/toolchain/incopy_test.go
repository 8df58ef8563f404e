package toolchain

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestCommandsThatNameTheOriginalRunInTheCopy(t *testing.T) {
	home, _ := filepath.EvalSymlinks(t.TempDir())
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	top, copied := filepath.Join(home, "shop"), filepath.FromSlash("/state/copy/shop")
	for _, name := range []string{".git/HEAD", ".venv/pyvenv.cfg", "web/a"} {
		_ = os.MkdirAll(filepath.Dir(filepath.Join(top, name)), 0o700)
		if err := os.WriteFile(filepath.Join(top, name), []byte("x"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	fill := strings.NewReplacer("TOP", top, "COPY", copied, "~/", "~"+string(filepath.Separator)).Replace
	for command, want := range map[string]string{
		"make test":                         "make test",
		"cd TOP && make -C 'TOP/web' X=TOP": "cd COPY && make -C 'COPY/web' X=COPY",
		"cd ~/shop; diff TOP/a TOP/b":       "cd COPY; diff COPY/a COPY/b",
		"TOP/.venv/bin/pytest TOP/tests":    "TOP/.venv/bin/pytest COPY/tests",
		"cat TOP-old/a /backupTOP/a":        "cat TOP-old/a /backupTOP/a",
	} {
		for _, own := range []string{"", "web"} {
			if got, err := InCopy(fill(command), filepath.Join(top, own), filepath.Join(copied, own)); got != fill(want) || err != nil {
				t.Errorf("%s in %q: %s, error %v", command, own, got, err)
			}
		}
	}
	if _, err := InCopy("cd "+top, top, filepath.FromSlash("/my state/shop")); err == nil {
		t.Error("a path that needs quotes was put into the command")
	}
}
