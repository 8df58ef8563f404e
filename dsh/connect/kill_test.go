package connect

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"dshbridge/internal/pause"
)

func TestGivingUpAStartEndsWhatTheScriptRuns(t *testing.T) {
	user, url := installDSH(t, "silent")
	if runtime.GOOS != "windows" { // Like dsh.cmd, this script is to stay as the parent.
		script, err := exec.LookPath("dsh")
		if err != nil {
			t.Fatal(err)
		}
		text, _ := os.ReadFile(script)
		if err := os.WriteFile(script, []byte(strings.Replace(string(text), "exec ", "", 1)+"exit\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.MkdirAll(user.DSHHome, 0o700); err != nil {
		t.Fatal(err)
	}
	target, err := parseAddress(url)
	if err != nil {
		t.Fatal(err)
	}
	// The stand-in holds a lock for as long as it lives.
	ctx, giveUp := context.WithCancel(t.Context())
	alive := flock.New(filepath.Join(user.DSHHome, "alive"))
	go func() {
		for len(started(user)) == 0 && pause.For(ctx, 10*time.Millisecond) == nil {
		}
		giveUp()
	}()
	if _, err := user.at(t, url).launch(ctx, target, nil); err == nil || !strings.Contains(err.Error(), "was stopped") {
		t.Fatalf("got %v", err)
	}
	limit, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	if _, err := alive.TryLockContext(limit, 10*time.Millisecond); err != nil {
		t.Errorf("the script's child still runs: %v", err)
	}
	_ = alive.Close()
}
