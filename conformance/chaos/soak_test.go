package chaos

import (
	"errors"
	"slices"
	"testing"

	"dshbridge/dsh/dshtest"
	"dshbridge/dsh/dshtest/proc"
)

// A real DSH is slower by far than the imitation. Each takes this share of the turns.
const realPercent = 5

// TestSoak is a long run in which both bridges are the built binary. One lives through all of it,
// and its memory must stay flat.
func TestSoak(t *testing.T) {
	turns := numberIn(t, "DSHBRIDGE_SOAK_TURNS", 0)
	if turns <= 0 {
		t.Skip("`make soak` runs this test (it sets DSHBRIDGE_SOAK_TURNS)")
	}
	seed := chooseSeed(t)
	realTurns := turns * realPercent / 100
	imitatedTurns := turns - 2*realTurns
	t.Logf("%d turns on each real DSH, and %d on the imitation of the newest", realTurns, imitatedTurns)
	dshtest.EachRelease(t, func(t *testing.T, release dshtest.Release) {
		soak(newRun(t, seed, plan{turns: realTurns, callers: 24, promptsPerOutage: 30, faultyShare: 0.15}, startRealHost(t, release)))
	})
	t.Run("newest, imitated", func(t *testing.T) {
		soak(newRun(t, seed, plan{turns: imitatedTurns, callers: 64, promptsPerOutage: 50, faultyShare: 0.15}, startImitatedHost(t)))
	})
}

func soak(r *run) {
	steady := startProcess(r)
	pid := steady.now().Pid()
	if _, err := proc.Read(pid); errors.Is(err, errors.ErrUnsupported) {
		r.t.Skip(err)
	}
	var samples []float64
	r.onTurn = func(count int) {
		if count%max(1, r.turns/200) == 0 {
			usage, err := proc.Read(pid)
			if err != nil {
				r.t.Error(err)
			}
			samples = append(samples, usage.ResidentMiB)
		}
	}
	r.play(steady)
	if !r.t.Failed() {
		requireFlat(r.t, samples)
	}
}

// requireFlat compares medians, since memory rises and falls with each collection. The first quarter is the warm-up.
func requireFlat(t *testing.T, samples []float64) {
	const slackMiB = 2
	var quarters [4]float64
	for i := range quarters {
		quarter := slices.Sorted(slices.Values(samples[i*len(samples)/4 : (i+1)*len(samples)/4]))
		quarters[i] = quarter[len(quarter)/2]
	}
	t.Logf("the bridge's resident memory in each quarter of the run: %.1f MiB", quarters)
	if growth := quarters[3] - quarters[1]; growth > slackMiB {
		t.Errorf("it grew by %.1f MiB from the second quarter to the last", growth)
	}
}
