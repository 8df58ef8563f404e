package supervise

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"dshbridge/dsh"
	"dshbridge/tools/store"
)

func TestTheTasksOfADSHThatIsGoneShareOneWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p patience
		gone := store.Address{URL: "gone"}
		unreachable := dsh.Errorf(dsh.CodeUnreachable, "nothing answers")
		other := errors.New("the disk is full")

		for _, step := range []struct {
			name    string
			after   time.Duration
			address store.Address
			err     error
			waited  time.Duration
			spent   bool
		}{
			{"another failure, after the whole wait", 0, gone, other, giveUpAfter, true},
			{"the first task, before the whole wait", 0, gone, unreachable, giveUpAfter - time.Second, false},
			{"the first task, after it", time.Second, gone, unreachable, giveUpAfter, true},
			{"the next in the queue", goneFor - time.Second, gone, unreachable, 0, true},
			{"the one behind that", goneFor - time.Second, gone, unreachable, 0, true},
			{"a task of another DSH", 0, store.Address{URL: "restarting"}, unreachable, 0, false},
			{"a task with another failure", 0, gone, other, 0, false},
			{"a later outage", goneFor, gone, unreachable, 0, false},
		} {
			time.Sleep(step.after)
			if got := p.isSpent(step.address, step.err, step.waited); got != step.spent {
				t.Errorf("%s: given up %v, want %v", step.name, got, step.spent)
			}
		}
	})
}
