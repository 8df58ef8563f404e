package dsh

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// timed puts each event at as many seconds as its seq.
func timed(parts ...[]Event) []Event {
	events := numbered(parts...)
	for i := range events {
		events[i].Time = float64(1000 * i)
	}
	return events
}

func TestTurnLogHasTimesChargesAndWaits(t *testing.T) {
	notice := func(plugin string) []Event {
		return inserts("next-step", 0, `{"id":"`+plugin+`","source":{"kind":"plugin","plugin":"`+plugin+`","form":"notice"}}`)
	}
	got := tailOf(timed(queues("a", 0), starts(1),
		calls("c1", "x"), asks("x", "c1"), decides("x", Allowed), notice("tool-jobs"),
		event("tool/call", `{"callId":"c2","name":"ask_user_question","arguments":"{}"}`), notice("repeat-tool-reminder"), takes("next-step", 2),
		event("assistant/message", `{"turn":1,"message":{"source":{"model":"m"}},"usage":{"inputTokens":1}}`),
		event("compaction/summary", `{"model":"n","usage":{"outputTokens":2}}`), completes(1),
	)).turnLogs()[0]
	want := TurnLog{
		Turn: got.Turn, Started: time.Unix(1, 0), Ended: time.Unix(13, 0),
		Charges: []Charge{{"m", Usage{Input: 1}}, {"n", Usage{Output: 2}}},
		Waits:   []Wait{{From: time.Unix(5, 0), To: time.Unix(6, 0)}, {From: time.Unix(8, 0)}},
	}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(Wait{}, TurnLog{})); diff != "" || got.PromptID != "a" {
		t.Errorf("prompt %q (-want +got):\n%s", got.PromptID, diff)
	}
}

func TestForkHasNoTurnsOfItsParent(t *testing.T) {
	inherited := inserts("next-turn", 0, keyedJSON("m", keyOf("parent", "a"), "a"))
	turns := tailOf(timed(inherited, starts(1), completes(1), answers(2, "b", "B"))).turnLogs()
	if len(turns) != 1 || turns[0].PromptID != "b" {
		t.Errorf("turns = %+v, want b's alone", turns)
	}
}
