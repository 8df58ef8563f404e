package rig

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"dshbridge/dsh/dshtest"
	"dshbridge/dsh/dshtest/remotehost"
)

// imitated says that Shared is the imitation of the remote wire.
var imitated bool

// MainWithImitation is Main, except that without DSHBRIDGE_TEST_REAL=1 the tests are not skipped
// but run on the imitation of the newest DSH. A test is skipped once it sends a check, or a script
// that the imitation cannot play; for any other need of the real DSH it calls RealOnly.
func MainWithImitation(m *testing.M) {
	imitated = !dshtest.Real()
	Main(m)
}

// Imitated reports whether the shared host is the imitation.
func Imitated() bool { return imitated }

// RealOnly skips a test on the imitation, and says what it needs of the real DSH.
func RealOnly(t *testing.T, what string) {
	t.Helper()
	if imitated {
		t.Skipf("it needs the real DSH, for %.80s", what)
	}
}

// NewImitation starts an imitation for one test, which may crash it or use another release.
func NewImitation(t *testing.T, options remotehost.Options) (*remotehost.Host, *dshtest.Host) {
	t.Helper()
	options.Files = true
	imitation := remotehost.New(t, options)
	host, err := dshtest.Attach(t.Context(), imitation.LaunchURL())
	Must(t, err)
	t.Cleanup(host.Close)
	return imitation, host
}

func startSharedImitation() (host *dshtest.Host, err error) {
	if shared.imitation, err = remotehost.Start(remotehost.Options{Files: true}); err != nil {
		return nil, err
	}
	return dshtest.Attach(context.Background(), shared.imitation.LaunchURL())
}

// requirePlayable takes a prompt, a flag, or a tool's arguments as JSON.
func requirePlayable(t *testing.T, text string) {
	t.Helper()
	if !imitated {
		return
	}
	args := struct{ Prompt, Check, Setup string }{Prompt: text}
	_ = json.Unmarshal([]byte(text), &args)
	if args.Check+args.Setup != "" || strings.HasPrefix(text, "--check-command") {
		RealOnly(t, "the companion, which runs a check")
	}
	if what := remotehost.Unplayable(args.Prompt); what != "" {
		RealOnly(t, what)
	}
}
