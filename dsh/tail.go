package dsh

import (
	"cmp"
	"slices"
	"time"
)

// An entry is an event's place in the log and what it tells, if anything.
type entry struct {
	seq  int
	fact fact
	time int64 // epoch milliseconds; 0 for what is no event
}

func entryOf(event Event) entry { return entry{event.Seq, factOf(event), int64(event.Time)} }

func entriesOf(page Page) []entry {
	entries := make([]entry, len(page.Events))
	for i, event := range page.Events {
		entries[i] = entryOf(event)
	}
	return entries
}

// A tail is the end of a session's log, from first up to next, without a gap. It grows forward by
// live events and backward by pages, and its ledger is the same however it came together.
type tail struct {
	*ledger
	entries     []entry // those that tell something
	first, next int
	more        bool // the log has events before first
}

func newTail(session string, entries []entry, more bool) *tail {
	t := &tail{ledger: newLedger(session), more: more}
	if len(entries) > 0 {
		t.first, t.next = entries[0].seq, entries[0].seq
	}
	for _, e := range entries {
		t.extend(e)
	}
	return t
}

// whole reports whether there is nothing of the session's own further back.
func (t *tail) whole() bool { return !t.more || t.forked }

// A logPosition changes with each event, and when the log is read afresh.
type logPosition struct {
	tail *tail
	next int
}

func (t *tail) position() logPosition { return logPosition{t, t.next} }

// recent reports whether the last fact is so new that DSH may yet act on it.
func (t *tail) recent() bool { return time.Since(time.UnixMilli(t.now)) < wakeWithin }

// awaitsModel reports whether the last event began a step.
func (t *tail) awaitsModel() bool {
	if t.open() == nil || len(t.entries) == 0 {
		return false
	}
	last := t.entries[len(t.entries)-1]
	_, beganStep := last.fact.(stepStarted)
	return beganStep && last.seq == t.next-1
}

// usage adds up the turns.
func (t *tail) usage() (total Usage) {
	for _, turn := range t.turns {
		total.add(turn.Usage)
	}
	return total
}

func (t *tail) extend(e entry) {
	t.record(e)
	t.next = e.seq + 1
}

func (t *tail) record(e entry) {
	if e.fact != nil {
		t.entries = append(t.entries, e)
		t.now = cmp.Or(e.time, t.now)
		t.add(e.fact)
	}
}

// prepend takes the page that ends just before first.
func (t *tail) prepend(older []entry, more bool) {
	t.more = more
	if len(older) > 0 {
		t.first = older[0].seq
	}
	t.refold(slices.Concat(older, t.entries))
}

// trim forgets all but the last turn's end, if DSH has nothing under way. The rest can be read again.
func (t *tail) trim() {
	if !t.last().queueAdvanced() || len(t.queue()) > 0 {
		return
	}
	for i, e := range slices.Backward(t.entries) {
		if _, ok := e.fact.(turnEnded); ok {
			t.first, t.more = e.seq, true
			t.refold(t.entries[i:])
			return
		}
	}
}

func (t *tail) refold(entries []entry) {
	t.ledger, t.entries = newLedger(t.session), nil
	for _, e := range entries {
		t.record(e)
	}
}
