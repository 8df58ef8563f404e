package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// pause is longer than the bridge follows a session that nobody waits for.
const pause = 6 * time.Second

func everydayRows() []row {
	rounds := func(n int) []size { return []size{{rounds: n}} }
	anyServer := []string{"tools/list"}
	return []row{
		{name: "start to tool list, ms", sizes: rounds(15), needs: anyServer, measure: func(t *trial) error {
			t.value = milliseconds(t.startup)
			return nil
		}},
		{name: "memory when idle, MiB", sizes: rounds(5), needs: anyServer, measure: func(t *trial) error {
			t.value = t.idleMiB
			return nil
		}},
		{name: "pings a second, one at a time", sizes: rounds(5), needs: anyServer, measure: pings},
		{name: "a turn of a 100 ms model, ms", sizes: rounds(15), needs: forTurns, measure: secondTurn(0)},
		{name: "a turn after a pause of 6 s, ms", sizes: rounds(7), needs: forTurns, measure: secondTurn(pause)},
		{name: "prompt to approval in hand, ms", sizes: rounds(9), needs: forTurns, measure: promptToApproval},
		{
			name: "list pending approvals from a new bridge, ms", sizes: rounds(5), needs: []string{"dsh_list_pending_approvals"},
			prepare: (*bench).awaitingApproval, measure: listApprovals,
		},
		{name: "30 sessions of 3 turns at once, ms", sizes: []size{{amount: 30, rounds: 3}}, needs: forTurns, measure: sessionsAtOnce(3)},
	}
}

// growthRows has the many sessions last, since they slow DSH down for good.
func growthRows() []row {
	logs := func(rounds int) []size { return []size{{25_000, "25,000", rounds}, {250_000, "250,000", rounds}} }
	answers := []size{{megabyte, "1 MB", 3}, {10 * megabyte, "10 MB", 3}}
	history := []string{"dsh_read_history"}
	return []row{
		{name: "a turn after %s pieces, ms", sizes: logs(5), needs: forTurns, prepare: (*bench).longLog, measure: secondTurn(0)},
		{
			name: "a new prompt_id after %s pieces, ms", sizes: logs(3), needs: []string{"dsh_send_message.prompt_id"},
			prepare: (*bench).longLog, measure: namedTurn,
		},
		{
			name: "first wait of a new bridge after %s pieces, ms", sizes: logs(3), needs: []string{"dsh_wait_turn"},
			prepare: (*bench).longLog, readsOnly: true, measure: firstWait,
		},
		{
			name: "read a transcript of %s pieces, ms", sizes: logs(1), needs: history,
			prepare: (*bench).longLog, readsOnly: true, measure: readHistory(1),
		},
		{name: "a turn with an answer of %s, ms", sizes: answers, needs: forTurns, measure: longTurn},
		{
			name: "page through an answer of %s, ms", sizes: answers, needs: history,
			prepare: (*bench).answeredAtLength, readsOnly: true, measure: readHistory(len(piece)),
		},
		{name: "%s sessions of one turn at once, ms", sizes: []size{{30, "30", 3}, {300, "300", 1}}, needs: forTurns, measure: sessionsAtOnce(1)},
	}
}

func pings(t *trial) error {
	const count = 2000
	err := t.time(func() (err error) {
		for i := 0; err == nil && i < count; i++ {
			_, err = t.server.Request(t.ctx, "ping", nil)
		}
		return err
	})
	t.value = count * 1000 / t.value
	return err
}

// secondTurn leaves out the first, which connects. It is in the prepared session, or else in a new one.
func secondTurn(after time.Duration) func(*trial) error {
	return func(t *trial) (err error) {
		if t.session == "" {
			if t.session, err = t.create(t.ctx); err != nil {
				return err
			}
		}
		if err := t.complete(shortTurn()); err != nil {
			return err
		}
		sleep(t.ctx, after)
		return t.time(func() error { return t.complete(shortTurn()) })
	}
}

func (t *trial) complete(prompt string) error {
	blocked, err := t.turn(t.ctx, t.session, prompt)
	if blocked {
		return errors.New("DSH asked for an approval")
	}
	return err
}

func promptToApproval(t *trial) error {
	session, err := t.create(t.ctx)
	if err != nil {
		return err
	}
	return t.time(func() error {
		blocked, err := t.turn(t.ctx, session, riskyTurn())
		if err == nil && !blocked {
			return errors.New("no approval came")
		}
		return err
	})
}

func listApprovals(t *trial) error {
	return t.time(func() error {
		r, err := t.server.call(t.ctx, "dsh_list_pending_approvals", object{})
		if err == nil && r.Count == 0 {
			return errors.New("the pending approval was not listed")
		}
		return err
	})
}

func sessionsAtOnce(turns int) func(*trial) error {
	return func(t *trial) error {
		return t.time(func() error {
			var sessions errgroup.Group
			for range t.amount {
				sessions.Go(func() error {
					_, err := newSessionWith(t.ctx, t.driver, turns, shortTurn())
					return err
				})
			}
			return sessions.Wait()
		})
	}
}

// namedTurn has the bridge make sure that the id is nowhere in the log.
func namedTurn(t *trial) error {
	return t.timeCall("dsh_send_message", object{"session_id": t.session, "prompt": shortTurn(), "prompt_id": rand.Text(), "timeout_s": trialLimit.Seconds()})
}

func firstWait(t *trial) error { return t.timeCall("dsh_wait_turn", object{"session_id": t.session}) }

func (t *trial) timeCall(tool string, args object) error {
	return t.time(func() error {
		_, err := t.server.call(t.ctx, tool, args)
		return err
	})
}

func longTurn(t *trial) (err error) {
	if t.session, err = t.create(t.ctx); err != nil {
		return err
	}
	return t.time(func() error { return t.complete(longAnswer(t.amount)) })
}

// readHistory reads all pages. They must hold one piece for each so much of the trial's amount.
func readHistory(amountPerPiece int) func(*trial) error {
	return func(t *trial) error {
		var text strings.Builder
		err := t.time(func() error {
			for args := (object{"session_id": t.session}); ; {
				page, err := t.server.call(t.ctx, "dsh_read_history", args)
				text.WriteString(page.Text)
				if args["cursor"] = page.NextCursor; err != nil || page.NextCursor == "" {
					return err
				}
			}
		})
		if got, want := strings.Count(text.String(), strings.TrimSpace(piece)), t.amount/amountPerPiece; err == nil && got < want {
			return fmt.Errorf("the transcript has %d of %d words", got, want)
		}
		return err
	}
}
