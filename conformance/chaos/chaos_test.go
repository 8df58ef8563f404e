package chaos

import (
	"math/rand/v2"
	"os"
	"strconv"
	"testing"

	"go.uber.org/goleak"

	"dshbridge/dsh/dshtest"
)

// TestChaos has one bridge in this process, where the race detector and the count of goroutines
// see it, and one that is the built binary, and is killed. The supervisor is of either kind in turn.
func TestChaos(t *testing.T) {
	seed, before := chooseSeed(t), goleak.IgnoreCurrent()
	t.Cleanup(func() { goleak.VerifyNone(t, before) })
	play := func(t *testing.T, h host, p plan) {
		r := newRun(t, seed, p, h)
		r.play(startInProcess(r))
	}
	dshtest.EachRelease(t, func(t *testing.T, release dshtest.Release) {
		t.Parallel()
		play(t, startRealHost(t, release), plan{turns: 60, callers: 16, promptsPerOutage: 8, faultyShare: 0.3})
	})
	t.Run("newest, imitated", func(t *testing.T) {
		t.Parallel()
		play(t, startImitatedHost(t), plan{turns: 200, callers: 24, promptsPerOutage: 15, faultyShare: 0.3})
	})
}

func chooseSeed(t *testing.T) uint64 {
	seed := uint64(numberIn(t, "DSHBRIDGE_CHAOS_SEED", rand.IntN(1e9)))
	t.Logf("DSHBRIDGE_CHAOS_SEED=%d", seed)
	return seed
}

func numberIn(t *testing.T, variable string, otherwise int) int {
	if os.Getenv(variable) == "" {
		return otherwise
	}
	number, err := strconv.Atoi(os.Getenv(variable))
	if err != nil {
		t.Fatalf("%s must be a whole number: %v", variable, err)
	}
	return number
}
