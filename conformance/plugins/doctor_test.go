package plugins_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dshbridge/conformance/internal/rig"
	"dshbridge/dsh/dshtest"
)

func TestDoctorProvesTheSandboxInOneSessionAndInstallsNothing(t *testing.T) {
	host := dshtest.New(t)
	countSessions := func() int {
		var listed struct{ Items []any }
		rig.Must(t, host.RPC(t.Context(), "session.list", object{}, &listed))
		return len(listed.Items)
	}
	out := command(t, host, "doctor")
	patch, err := os.ReadFile(filepath.Join(host.Home, "profiles", "web", "cordis.patch.yml"))
	rig.Must(t, err)
	if strings.Contains(out, "is denied") || strings.Contains(string(patch), "dshbridge") || countSessions() != 0 {
		t.Fatalf("without a companion:\n%s\n%s", out, patch)
	}

	command(t, host, "install")
	const proved = `ok +sandbox +a command runs, and a write outside its folder is denied`
	matches(t, command(t, host, "doctor"), proved)
	matches(t, command(t, host, "doctor"), proved)
	rig.Must(t, host.Restart(t.Context()))
	matches(t, command(t, host, "doctor"), proved)
	if count := countSessions(); count != 1 {
		t.Errorf("DSH has %d sessions", count)
	}
}
