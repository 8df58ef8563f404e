package supervise

import (
	"testing"
	"time"

	"dshbridge/tools/store"
)

func TestAQueueLetsTheOldestGoFirst(t *testing.T) {
	var q queue
	enter := func(age int) (*worker, bool) {
		w := &worker{woken: make(chan struct{}, 1)}
		at := noon.Add(-time.Duration(age) * time.Minute)
		return w, q.enter(claim{worker: w, at: at, fits: func(ahead []claim) bool { return len(ahead) == 0 }})
	}
	first, firstGoes := enter(1)
	young, youngGoes := enter(2)
	old, oldGoes := enter(3)
	if !firstGoes || youngGoes || oldGoes {
		t.Fatalf("with one place, these go ahead: %v %v %v", firstGoes, youngGoes, oldGoes)
	}
	q.leave(first)
	if len(old.woken) != 1 || len(young.woken) != 0 {
		t.Fatal("the free place did not go to the oldest alone")
	}
	q.leave(old)
	if len(young.woken) != 1 {
		t.Fatal("the last was never woken")
	}
}

func TestADSHThatIsGoneHoldsUpOnlyItsOwnTasks(t *testing.T) {
	var places queue
	enter := func(url string) *worker {
		bridge := store.Bridge{Jobs: 1, Address: store.Address{URL: url}}
		w := &worker{woken: make(chan struct{}, 1), record: &store.Record{Bridge: bridge}}
		places.enter(placeFor(w, &store.Prompt{}, true))
		return w
	}
	stranded := enter("gone")
	sameDSH := enter("gone")
	otherDSH := enter("there")
	places.markAway(stranded)
	if len(sameDSH.woken) != 0 || len(otherDSH.woken) != 1 {
		t.Errorf("the place went to its own DSH %d times, and to the other %d times", len(sameDSH.woken), len(otherDSH.woken))
	}
}
