package supervise

import (
	"context"
	"errors"
	"testing"
	"time"

	"dshbridge/dsh"
)

// A failure that came while DSH was away must not become final because DSH is back a moment later.
func TestAwayIsFoundOutOnce(t *testing.T) {
	dials := 0
	dial := func(context.Context, dsh.Listener) (dsh.Wire, error) {
		dials++
		return nil, dsh.Errorf(dsh.CodeProtocol, "still starting")
	}
	client := dsh.NewClient(dsh.Options{Dial: dial, URL: func() string { return "fake" }, Timeout: time.Second, LockDir: t.TempDir()})
	defer client.Close()
	services := Services{DSH: client}

	failure := errors.New("no companion")
	away := services.ifAway(t.Context(), failure)
	if !errors.Is(away, failure) || dials == 0 {
		t.Fatalf("got %v after %d dials", away, dials)
	}
	dials = 0
	if again := services.ifAway(t.Context(), away); !errors.Is(again, failure) || dials != 0 {
		t.Errorf("asked again, got %v after %d dials", again, dials)
	}
}
