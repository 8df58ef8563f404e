package dsh

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// These tests run on a fake clock, so their times are exact and cost nothing.
func inBubble(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

func wantTurn(t *testing.T, got Turn, want outline) {
	t.Helper()
	if outlineOf(got) != want {
		t.Errorf("got %+v (%s), want %+v", outlineOf(got), got.Reason, want)
	}
}

func brokenRequest() error {
	err := Unreachable("fake", "reset")
	err.InDoubt = true
	return err
}

// inSecondTurn sends a prompt whose turn DSH starts, and leaves the rest of that turn to the test.
func inSecondTurn(t *testing.T) (*fakeHost, *Waiter, func() Turn) {
	t.Helper()
	c, h := newFakeClient(t, answers(1, "old", "O"))
	h.onPrompt = func(key string) error {
		h.emit(inserts("next-turn", 0, keyedJSON("m", key, "hi")), starts(2))
		return nil
	}
	waiter, err := c.Send(t.Context(), Prompt{Session: testSession, Text: "hi"})
	return h, waiter, ended(t, waiter, err)
}

func TestSend(t *testing.T) {
	inBubble(t, "a healthy turn costs no list and no second read", func(t *testing.T) {
		h, waiter, result := inSecondTurn(t)
		time.Sleep(idleCheckAfter / 2)
		h.stop() // DSH's notice passes the last events
		time.Sleep(lastEventsDelay / 2)
		h.emit(says(2, "A"), completes(2))
		wantTurn(t, result(), outline{Completed, 2, waiter.PromptID(), "A"})
		time.Sleep(unfollowDelay + time.Second)
		if got := []int{h.count("page"), h.count("list"), h.count("unfollow")}; !slices.Equal(got, []int{1, 0, 1}) {
			t.Errorf("pages, lists and unfollows = %v", got)
		}
	})

	inBubble(t, "an answer that is slow to arrive is not read a second time", func(t *testing.T) {
		h, waiter, result := inSecondTurn(t)
		late := h.store(says(2, "A"), completes(2))
		h.set(func() { h.unsent = late })
		h.stop()
		wantTurn(t, result(), outline{Completed, 2, waiter.PromptID(), "A"})
		if n := h.count("page"); n != 1 {
			t.Errorf("read %d pages", n)
		}
	})

	inBubble(t, "a broken request that arrived is found, not repeated", func(t *testing.T) {
		c, h := newFakeClient(t)
		h.onPrompt = func(string) error {
			h.disconnect()
			h.store(answers(1, "a", "A"))
			return brokenRequest()
		}
		wantTurn(t, sent(t, c, "a")(), outline{Completed, 1, "a", "A"})
		wantTurn(t, sent(t, c, "a")(), outline{Completed, 1, "a", "A"})
		if n := h.count("prompt"); n != 1 {
			t.Errorf("sent %d times", n)
		}
	})

	inBubble(t, "one that never arrived is interrupted, not repeated", func(t *testing.T) {
		c, h := newFakeClient(t)
		h.onPrompt = func(string) error { return brokenRequest() }
		wantTurn(t, sent(t, c, "a")(), outline{Interrupted, 0, "a", ""})
		if n := h.count("prompt"); n != 1 {
			t.Errorf("sent %d times", n)
		}
	})

	inBubble(t, "one that was accepted and cannot be found is not said to be lost", func(t *testing.T) {
		c, h := newFakeClient(t, answers(1, "old", "O"))
		h.onPrompt = func(string) error { h.emit(event("agent/inbox/spliced", `{"inserted":"a new shape"}`)); return nil }
		waiter, err := c.Send(t.Context(), Prompt{Session: testSession, Text: "hi"})
		if err != nil {
			t.Fatal(err)
		}
		defer waiter.Close()
		if turn, err := waiter.Wait(t.Context(), t.Context(), func(Turn) bool { return false }); CodeOf(err) != CodeProtocol {
			t.Errorf("got %+v, error %v", turn, err)
		}
	})

	inBubble(t, "a repeat waits for a first attempt that may still be on the way", func(t *testing.T) {
		c, h := newFakeClient(t)
		h.onPrompt = func(string) error {
			time.AfterFunc(lostAfter/2, func() { h.emit(answers(1, "a", "A")) })
			return brokenRequest()
		}
		abandoned, err := c.Send(t.Context(), Prompt{Session: testSession, Text: "a", ID: "a"})
		if err != nil {
			t.Fatal(err)
		}
		abandoned.Close()
		wantTurn(t, sent(t, c, "a")(), outline{Completed, 1, "a", "A"})
		if n := h.count("prompt"); n != 1 {
			t.Errorf("sent %d times", n)
		}
	})

	for name, repeats := range map[string]bool{"its waiter": false, "a repeat": true} {
		inBubble(t, name+" waits for a broken request while DSH loads the session", func(t *testing.T) {
			c, h := newFakeClient(t)
			loaded := make(chan struct{})
			h.onLoad = func() error { <-loaded; return nil }
			h.onPrompt = func(string) error {
				time.AfterFunc(3*lostAfter, func() { h.emit(answers(1, "a", "A")); close(loaded) })
				h.onPrompt = func(string) error { return nil }
				return brokenRequest()
			}
			waiter, err := c.Send(t.Context(), Prompt{Session: testSession, Text: "a", ID: "a"})
			if repeats && err == nil {
				waiter.Close()
				waiter, err = c.Send(t.Context(), Prompt{Session: testSession, Text: "a", ID: "a"})
			}
			wantTurn(t, ended(t, waiter, err)(), outline{Completed, 1, "a", "A"})
			if n := h.count("prompt"); n != 1 {
				t.Errorf("sent %d times", n)
			}
		})
	}

	inBubble(t, "a broken request to a session that DSH will not load is interrupted", func(t *testing.T) {
		c, h := newFakeClient(t)
		h.onLoad = func() error { return Errorf("session/agent-busy", "no") }
		h.onPrompt = func(string) error { return brokenRequest() }
		wantTurn(t, sent(t, c, "a")(), outline{Interrupted, 0, "a", ""})
		h.emit(answers(1, "a", "A"))
		wantTurn(t, sent(t, c, "a")(), outline{Completed, 1, "a", "A"})
	})

	inBubble(t, "a name far back in the log is not given to another prompt", func(t *testing.T) {
		log := answers(1, "a", "A")
		for turn := 2; turn < 200; turn++ {
			log = append(log, answers(turn, strings.Repeat("x", turn), "X")...)
		}
		c, h := newFakeClient(t, log)
		_, err := c.Send(t.Context(), Prompt{Session: testSession, Text: "other words", ID: "a"})
		if CodeOf(err) != "prompt-id-taken" || h.count("prompt") != 0 {
			t.Errorf("error %v after %d sends", err, h.count("prompt"))
		}

		// The log is read whole once. After that a new name costs its end alone, and an old one is still found.
		h.onPrompt = func(string) error { h.emit(answers(200, "b", "B")); return nil }
		wantTurn(t, sent(t, c, "b")(), outline{Completed, 200, "b", "B"})
		time.Sleep(2 * unfollowDelay)
		before := h.count("page")
		h.onPrompt = func(string) error { h.emit(answers(201, "c", "C")); return nil }
		wantTurn(t, sent(t, c, "c")(), outline{Completed, 201, "c", "C"})
		if reads := h.count("page") - before; reads > 2 {
			t.Errorf("%d reads for a new name", reads)
		}
		wantTurn(t, sent(t, c, "a")(), outline{Completed, 1, "a", "A"})
		wantTurn(t, sent(t, c, "b")(), outline{Completed, 200, "b", "B"})
	})

	inBubble(t, "a join finds a repeat, and sends nothing", func(t *testing.T) {
		c, h := newFakeClient(t, answers(1, "a", "A"))
		waiter, err := c.Join(t.Context(), Prompt{Session: testSession, ID: "a", Text: "a"})
		wantTurn(t, ended(t, waiter, err)(), outline{Completed, 1, "a", "A"})
		for id, code := range map[string]string{"a": CodePromptIDTaken, "b": CodePromptNotFound, "": CodePromptNotFound} {
			if _, err := c.Join(t.Context(), Prompt{Session: testSession, ID: id, Text: "other words"}); CodeOf(err) != code {
				t.Errorf("id %q: %v, want %s", id, err, code)
			}
		}
		refusal := Errorf("refused", "no")
		waiter, err = c.Send(t.Context(), Prompt{Session: testSession, ID: "a", Text: "a", Refusal: refusal})
		wantTurn(t, ended(t, waiter, err)(), outline{Completed, 1, "a", "A"})
		if _, err := c.Send(t.Context(), Prompt{Session: testSession, ID: "b", Refusal: refusal}); CodeOf(err) != "refused" || h.count("prompt") != 0 {
			t.Errorf("error %v after %d sends", err, h.count("prompt"))
		}
	})

	inBubble(t, "a parked prompt is withdrawn although DSH loads the session meanwhile", func(t *testing.T) {
		c, h := newFakeClient(t, queues("a", 0), starts(1), queues("parked", 0), ends(1, `{"kind":"interrupted"}`))
		h.idle = true
		h.onList = sync.OnceFunc(func() { h.emit(event("session/end-seed", `{}`)) })
		h.onPrompt = func(string) error {
			if !slices.Equal(h.removed, []string{"m-parked"}) {
				t.Errorf("withdrawn before the prompt: %v", h.removed)
			}
			h.emit(answers(2, "b", "B"))
			return nil
		}
		wantTurn(t, sent(t, c, "b")(), outline{Completed, 2, "b", "B"})
	})

	inBubble(t, "a parked prompt does not run ahead of a new one", func(t *testing.T) {
		c, h := newFakeClient(t, queues("a", 0), starts(1), queues("parked", 0), says(1, "A"), fails(1))
		h.idle = true
		h.onPrompt = func(string) error { h.emit(answers(2, "b", "B")); return nil }
		wantTurn(t, sent(t, c, "b")(), outline{Completed, 2, "b", "B"})
		wantTurn(t, awaited(t, c, "parked")(), outline{Cancelled, 0, "parked", ""})
	})

	inBubble(t, "a second copy of the prompt is taken out of the queue", func(t *testing.T) {
		c, h := newFakeClient(t)
		h.onPrompt = func(key string) error {
			h.emit(queues("a", 0), starts(1), event("request/header", `{}`), inserts("next-turn", 0, keyedJSON("copy", key, "a")))
			return nil
		}
		result := sent(t, c, "a")
		synctest.Wait()
		h.emit(says(1, "A"), completes(1))
		wantTurn(t, result(), outline{Completed, 1, "a", "A"})
		if !slices.Equal(h.removed, []string{"copy"}) {
			t.Errorf("withdrew %v", h.removed)
		}
	})
}

func TestWait(t *testing.T) {
	running := slices.Concat(queues("a", 0), starts(1), queues("b", 0))

	inBubble(t, "a cancel that logs no end ends the turn, and the prompt behind it", func(t *testing.T) {
		c, h := newFakeClient(t, running)
		a, b := awaited(t, c, "a"), awaited(t, c, "b")
		synctest.Wait()
		start := time.Now()
		h.stop()
		wantTurn(t, a(), outline{Cancelled, 1, "a", ""})
		wantTurn(t, b(), outline{Cancelled, 0, "b", ""})
		if time.Since(start) >= idleCheckAfter {
			t.Error("the notice was not acted on")
		}
	})

	inBubble(t, "the safety timer finds a stop that nobody told of", func(t *testing.T) {
		c, h := newFakeClient(t, running)
		a := awaited(t, c, "a")
		synctest.Wait()
		h.set(func() { h.idle = true })
		wantTurn(t, a(), outline{Cancelled, 1, "a", ""})
	})

	inBubble(t, "a prompt queued behind compaction is not taken for parked", func(t *testing.T) {
		c, h := newFakeClient(t, answers(1, "a", "A"), queues("b", 0))
		h.idle = true
		b := awaited(t, c, "b")
		time.Sleep(3*idleCheckAfter + time.Second)
		h.emit(starts(2), says(2, "B"), completes(2))
		wantTurn(t, b(), outline{Completed, 2, "b", "B"})
	})

	inBubble(t, "a prompt that is being moved is not taken for withdrawn", func(t *testing.T) {
		c, h := newFakeClient(t, running)
		b := awaited(t, c, "b")
		synctest.Wait()
		moved := h.store(drops(0), steers("b", 0))
		h.send(moved[:1])
		synctest.Wait()
		h.send(moved[1:])
		h.emit(takes("next-step", 1), says(1, "B"), completes(1))
		wantTurn(t, b(), outline{Completed, 1, "b", "B"})
	})

	inBubble(t, "the next turn's question is not this one's, however early it comes", func(t *testing.T) {
		c, h := newFakeClient(t, running)
		waiter, err := c.Await(t.Context(), testSession, "a")
		if err != nil {
			t.Fatal(err)
		}
		defer waiter.Close()
		time.AfterFunc(time.Second, func() {
			h.store(says(1, "A"), completes(1), starts(2))
			h.tell(func(l Listener) { l.Asked(Ask{ID: "q", Session: testSession, Questions: []Question{{ID: "colour"}}}) })
		})
		turn, err := waiter.Wait(t.Context(), t.Context(), func(turn Turn) bool { return turn.Status != Running })
		if err != nil || !turn.Pending.empty() {
			t.Errorf("pending %v, error %v", turn.Pending, err)
		}
		wantTurn(t, turn, outline{Completed, 1, "a", "A"})
	})

	inBubble(t, "an open question costs no reads while it is waited on", func(t *testing.T) {
		c, h := newFakeClient(t, running)
		b := awaited(t, c, "b")
		h.tell(func(l Listener) { l.Asked(Ask{ID: "q", Session: testSession, Questions: []Question{{ID: "colour"}}}) })
		time.Sleep(time.Second)
		before := h.count("page")
		time.Sleep(idleCheckAfter / 2)
		if reads := h.count("page") - before; reads > 0 {
			t.Errorf("%d reads", reads)
		}
		h.tell(func(l Listener) { l.Settled("q") })
		h.emit(completes(1), starts(2), says(2, "B"), completes(2))
		wantTurn(t, b(), outline{Completed, 2, "b", "B"})
	})

	inBubble(t, "a subagent's question does not hide that its parent has stopped", func(t *testing.T) {
		c, h := newFakeClient(t, running, fails(1))
		b := awaited(t, c, "b")
		h.tell(func(l Listener) {
			l.Spawned(testSession, "child")
			l.Asked(Ask{ID: "q", Session: "child", Questions: []Question{{ID: "colour"}}})
		})
		synctest.Wait()
		h.stop()
		wantTurn(t, b(), outline{Cancelled, 0, "b", ""})
	})

	inBubble(t, "another client may give all its prompts one key", func(t *testing.T) {
		theirs := func(message string) []Event { return inserts("next-turn", 0, keyedJSON(message, "r1", message)) }
		c, h := newFakeClient(t, theirs("m1"), starts(1), says(1, "ONE"), completes(1), theirs("m2"), starts(2), theirs("m3"))
		current := awaited(t, c, "")
		synctest.Wait()
		h.emit(says(2, "TWO"), completes(2), starts(3))
		wantTurn(t, current(), outline{Completed, 2, "r1", "TWO"})
		if h.removed != nil {
			t.Errorf("withdrew %v", h.removed)
		}
	})

	inBubble(t, "a crash that loses a prompt and reuses its numbers gives no other answer", func(t *testing.T) {
		c, h := newFakeClient(t, answers(1, "old", "O"))
		kept := len(h.log)
		h.store(queues("a", 0), starts(2))
		a := awaited(t, c, "")
		synctest.Wait()
		h.set(func() { h.log = h.log[:kept] })
		h.store(answers(2, "another", "WRONG"))
		h.disconnect()
		wantTurn(t, a(), outline{Interrupted, 0, "a", ""})
	})

	inBubble(t, "a prompt that a crash left queued is withdrawn from the stored session", func(t *testing.T) {
		c, h := newFakeClient(t, running, ends(1, `{"kind":"interrupted"}`))
		h.idle, h.stored = true, true
		wantTurn(t, awaited(t, c, "b")(), outline{Cancelled, 0, "b", ""})
	})

	inBubble(t, "a DSH that stays away is a failure, long before a long wait is over", func(t *testing.T) {
		c, h := newFakeClient(t, running)
		waiter, err := c.Await(t.Context(), testSession, "a")
		if err != nil {
			t.Fatal(err)
		}
		defer waiter.Close()
		h.set(func() { h.down = true })
		h.disconnect()
		waitCtx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		if _, err := waiter.Wait(t.Context(), waitCtx, func(Turn) bool { return false }); CodeOf(err) != CodeUnreachable || waitCtx.Err() != nil {
			t.Errorf("error %v, waitCtx %v", err, waitCtx.Err())
		}
	})
}

func TestFinishedTurnsAreForgotten(t *testing.T) {
	log := tailOf(numbered(answers(1, "a", "A"), answers(2, "b", "B")))
	log.trim()
	if len(log.entries) != 1 || len(log.byKey) != 0 || log.whole() {
		t.Errorf("%d entries and %d prompts are kept; whole: %v", len(log.entries), len(log.byKey), log.whole())
	}
}
