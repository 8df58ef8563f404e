package include

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func sh(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// copier runs a script in the folder that holds from and to. It skips from/d/skipped.
func copier(t *testing.T, script string) (*Copier, string) {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("the fixtures are POSIX shell scripts")
	}
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	sh(t, dir, "mkdir -p from/d to;"+script)
	return &Copier{
		From:     dir + "/from",
		To:       dir + "/to",
		Redirect: NewRedirect(dir+"/from", dir+"/from", dir+"/to"),
		Skip:     func(path string) bool { return path == "d/skipped" },
		Latest:   time.Now(),
	}, dir
}

func TestFilesKeepTheirModesAndTimesAndShareNothing(t *testing.T) {
	c, _ := copier(t, `cd from/d; echo text > run; chmod 751 run; touch -t 200102030405 run; mkdir -m 750 empty; mkfifo pipe; touch skipped ../other`)
	if err := c.Copy(t.Context(), []string{"d/run", "d/", "d/empty/", "gone"}); err != nil {
		t.Fatal(err)
	}
	if got := sh(t, c.To, `find . -type f; ls d; cat d/run`); got != "./d/run\nempty\nrun\ntext\n" {
		t.Errorf("got %q", got)
	}
	for _, name := range []string{"/d/run", "/d/empty"} {
		from, _ := os.Stat(c.From + name)
		to, _ := os.Stat(c.To + name)
		if from.Mode() != to.Mode() || os.SameFile(from, to) || !from.ModTime().Equal(to.ModTime()) {
			t.Errorf("%s: %v %v", name, to.Mode(), to.ModTime())
		}
	}
}

func TestALinkIntoTheCheckoutPointsIntoTheCopy(t *testing.T) {
	for target, want := range map[string]string{
		"../src":            "../src",
		"$TOP/from/src/new": "../src/new",
		"$TOP/from":         "..",
		"$TOP/alias/src":    "../src",
		"../../from/src":    "../src",
		"../../outside":     "$TOP/outside",
		"$TOP/outside":      "$TOP/outside",
	} {
		c, dir := copier(t, `TOP=$PWD; mkdir from/src outside; touch outside/x; ln -s from alias; ln -s "`+target+`" from/d/link`)
		if err := c.Copy(t.Context(), []string{"d/"}); err != nil {
			t.Fatal(err)
		}
		if got, err := os.Readlink(c.To + "/d/link"); got != os.Expand(want, func(string) string { return dir }) {
			t.Errorf("%s became %q (%v), want %s", target, got, err, want)
		}
	}
}

func TestNoLinkIsFollowedAndNothingOverwritten(t *testing.T) {
	c, dir := copier(t, `mkdir outside to/d to/other from/e from/env; echo secret > outside/x; ln -s ../outside from/out
		for name in d/kept d/linked e/x env/pyvenv.cfg; do echo new > from/$name; done
		echo old > to/d/kept; ln -s ../other/made to/d/linked; ln -s other to/e`)
	if err := c.Copy(t.Context(), []string{"d/", "e/", "out/x", "env/"}); err != nil {
		t.Fatal(err)
	}
	if got := sh(t, dir, `find to -type f; cat to/d/kept`); got != "to/d/kept\nold\n" {
		t.Errorf("got %q", got)
	}
	if diff := cmp.Diff([][]string{{"e"}, {"env"}}, [][]string{c.Failed, c.Environments}); diff != "" {
		t.Error(diff)
	}
}

func TestACancelledCopyStops(t *testing.T) {
	c, _ := copier(t, `touch from/d/a from/d/b`)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := c.Copy(ctx, []string{"d/"}); !errors.Is(err, context.Canceled) || sh(t, c.To, `ls d`) == "a\nb\n" {
		t.Errorf("got %v", err)
	}
}

func TestPathsIntoTheCheckoutPointIntoTheCopy(t *testing.T) {
	c, dir := copier(t, `mkdir from/.venv; touch from/.venv/pyvenv.cfg; ln -s . alias`)
	for text, want := range map[string]string{
		"@/from":                        "@/to",
		"cc -I@/from/src @/from/a.c\n":  "cc -I@/to/src @/to/a.c\n",
		`"file://@/from/x":@/from:`:     `"file://@/to/x":@/to:`,
		"-Wl,-rpath,@/alias/from/build": "-Wl,-rpath,@/to/build",
		"file://@/alias/from":           "file://@/to",
		"@/from-old @/from.bak":         "@/from-old @/from.bak",
		"/mnt@/from ../from":            "/mnt@/from ../from",
		"@/from/.venv/bin/python":       "@/from/.venv/bin/python",
	} {
		got := string(c.Redirect.Text([]byte(strings.ReplaceAll(text, "@", dir))))
		if got != strings.ReplaceAll(want, "@", dir) {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}

func TestAPathWithASpaceIsFoundHoweverItIsEscaped(t *testing.T) {
	_, dir := copier(t, `mkdir 'my shop'; ln -s 'my shop' short`)
	redirect := NewRedirect(dir+"/my shop", dir+"/short", "/copy")
	text := strings.ReplaceAll(`"@/my shop/a" @/my\ shop/b @/my$ shop/c file://@/my%20shop/d @/short/e`, "@", dir)
	got := string(redirect.Text([]byte(text)))
	if got != `"/copy/a" /copy/b /copy/c file:///copy/d /copy/e` {
		t.Errorf("got %s", got)
	}
}

// Meson keeps the paths of its tests in a pickle.
func TestEachKindOfFileThatNamesTheCheckout(t *testing.T) {
	c, _ := copier(t, `cd from; mkdir -p d/node_modules/addon
		printf '\177ELF\0lib.rs%s/build' "$PWD" | tee d/node_modules/addon/a.node > d/program
		printf '\177ELF\0/usr/lib' > d/other
		printf '\200\4\0X%s/test' "$PWD" > d/pickle
		printf '\200\4\0X%s-old' "$PWD" > d/sibling
		printf 'SQLite format 3\0%s' "$PWD" > d/db
		{ head -c 262140 /dev/zero | tr '\0' ' '; echo "$PWD/src"; } > d/long`)
	if err := c.Copy(t.Context(), []string{"d/"}); err != nil {
		t.Fatal(err)
	}
	got := sh(t, c.To, `for f in db other sibling node_modules/addon/a.node; do cmp d/$f ../from/d/$f; done; ls d; tr -d ' ' < d/long`)
	if diff := cmp.Diff("db\nlong\nnode_modules\nother\nsibling\n"+c.To+"/src\n", got); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]string{"d/pickle", "d/program"}, c.Built); diff != "" {
		t.Error(diff)
	}
}
