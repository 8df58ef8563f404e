package chain

import (
	"strings"
	"testing"

	"dshbridge/dsh"
	"dshbridge/tools/limit"
)

// A caller who heard that the prompt did not run would send it again.
func TestAFollowUpThatACrashParks(t *testing.T) {
	for name, promptID := range map[string]string{"asked for by its prompt": "p", "asked for by its session": ""} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, checked)
			r.start("p", limit.Limits{}, gate, runIt, claim)
			r.awaitGate()
			r.host.Freeze(r.session)
			r.openGate()
			r.until("the follow-up is queued", func() bool {
				stored, _ := recordOfTask(r.task).read()
				for _, followUp := range stored.FollowUps {
					return followUp.Accepted
				}
				return false
			})
			r.replaceBridge()
			r.must(r.host.Restart())
			r.replaceBridge()
			for range 2 {
				got := r.wait(promptID).is("interrupted failed 0")
				if got.Number != 1 || got.PromptID != "p" || got.Text() != claim.Text || !strings.Contains(got.Reason, "follow-up") {
					t.Errorf("got %+v", got.Turn)
				}
			}
			r.play("next", fix, runIt, done).is("completed passed 0")
			if got := r.followUps(); got != 0 {
				t.Errorf("%d follow-ups ran", got)
			}
		})
	}
}

func TestAnEndingFallsWithTheTurnsEnd(t *testing.T) {
	r := newRig(t, checked)
	r.play("p", fix, runIt, done).is("completed passed 0")
	r.host.Crash()
	r.host.LoseTurnEnd(r.session)
	r.must(r.host.Restart())
	r.replaceBridge()
	r.wait("p").is("interrupted passed 0")
	if got := r.summary().Status; got != dsh.Interrupted {
		t.Errorf("the summary says %s", got)
	}
}
