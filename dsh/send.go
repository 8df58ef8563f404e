package dsh

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"
)

const (
	// lostAfter is how long a prompt whose request broke off may take to show in the log of a loaded session.
	lostAfter = 3 * time.Second
	// firstRequestWithin bounds how long a session's first prompt holds the default model still.
	firstRequestWithin = 5 * time.Second
)

// Prompt is work for a session.
type Prompt struct {
	Session string
	Text    string
	Steer   bool // join the running turn, if there is one
	// ID is the caller's name for the prompt. A repeat joins the first and sends nothing.
	ID string
	// Refusal, if set, is returned in place of sending. A repeat still joins its first.
	Refusal error
	// Note is sent after the text. A repeat is known by its text alone.
	Note string
}

// noteHeading tells the agent, and a reader of the log, where a prompt's note begins.
const noteHeading = "\n\n[Note from dshbridge]\n"

func (p Prompt) withNote() string {
	if p.Note == "" {
		return p.Text
	}
	return p.Text + noteHeading + p.Note
}

// Send sends a prompt at most once, and returns the waiter for the turn that takes it. An error
// means that this call sent nothing that could run; doubt is left to the waiter.
func (c *Client) Send(ctx context.Context, prompt Prompt) (*Waiter, error) {
	if prompt.Refusal != nil {
		w, err := c.Join(ctx, prompt)
		if CodeOf(err) == CodePromptNotFound {
			err = prompt.Refusal
		}
		return w, err
	}
	if prompt.ID == "" {
		prompt.ID = "p-" + strings.ToLower(rand.Text()[:16])
		return c.newWaiter(ctx, prompt, (*Waiter).send)
	}
	return c.newWaiter(ctx, prompt, (*Waiter).sendUnlessLogged)
}

// Join is Send for a repeat alone, and never sends. Unless a prompt with this ID has been sent, it
// fails with CodePromptNotFound.
func (c *Client) Join(ctx context.Context, prompt Prompt) (*Waiter, error) {
	if prompt.ID == "" {
		return nil, noSuchPrompt(prompt.Session, "")
	}
	return c.newWaiter(ctx, prompt, func(w *Waiter, ctx context.Context, prompt Prompt) error {
		return w.joinOr(ctx, prompt, func(Lock) error { return noSuchPrompt(prompt.Session, prompt.ID) })
	})
}

// newWaiter may begin again, since an error of begin means that nothing was sent.
func (c *Client) newWaiter(ctx context.Context, prompt Prompt, begin func(*Waiter, context.Context, Prompt) error) (*Waiter, error) {
	return repeatable(ctx, c, func(conn *connection) (*Waiter, error) {
		w := &Waiter{client: c, session: prompt.Session, watch: conn.watch(prompt.Session), target: target{promptID: prompt.ID}}
		if err := begin(w, ctx, prompt); err != nil {
			w.Close()
			return nil, err
		}
		return w, nil
	})
}

func (w *Waiter) sendUnlessLogged(ctx context.Context, prompt Prompt) error {
	return w.joinOr(ctx, prompt, func(lock Lock) error {
		lock.mark(true)
		if err := w.send(ctx, prompt); err != nil {
			lock.mark(false)
			return err
		}
		if w.accepted {
			lock.Retire()
		}
		return nil
	})
}

// joinOr looks for the prompt's ID in the log, and calls absent under the same lock if it is not there.
func (w *Waiter) joinOr(ctx context.Context, prompt Prompt, absent func(Lock) error) error {
	lock, err := w.client.Lock(ctx, keyOf(w.session, prompt.ID))
	if err != nil {
		return err
	}
	defer lock.Release()
	if err := w.watch.catchUp(ctx); err != nil {
		return err
	}
	first, err := w.findLogged(ctx, prompt.ID, 0)
	// A mark is left by an attempt that got no answer. Its request may still be on the way.
	if err == nil && first == nil && lock.marked() {
		if err := w.awaitLoad(ctx); err != nil {
			return err
		}
		first, err = w.findLogged(ctx, prompt.ID, lostAfter)
	}
	if err != nil {
		return err
	}
	if first == nil {
		return absent(lock)
	}
	lock.Retire()
	if sum := digest(prompt.Text); sum != first.digest && sum != first.unnoted {
		return Errorf(CodePromptIDTaken, "prompt_id %q already names another prompt in session %s, so nothing was sent.", prompt.ID, w.session)
	}
	return nil
}

// findLogged returns nil if the log has no such prompt after maxWait.
func (w *Waiter) findLogged(ctx context.Context, promptID string, maxWait time.Duration) (logged *message, err error) {
	key := keyOf(w.session, promptID)
	_, err = w.watch.expect(ctx, maxWait, func(t *tail) (found, enough bool) {
		logged = t.byKey[key]
		return logged != nil, logged != nil || w.watch.conn.neverUsedLocked(t, key)
	})
	return logged, err
}

// awaitLoad comes before lostAfter is counted. DSH logs a prompt only once it has loaded the
// session, which can take a busy machine far longer.
func (w *Waiter) awaitLoad(ctx context.Context) error {
	err := w.watch.conn.Load(ctx, w.session)
	if ctx.Err() != nil || CodeOf(err) == CodeUnreachable || CodeOf(err) == CodeLogin {
		return err
	}
	return nil // a refusal is an answer too, and the prompt has had the same
}

func (w *Waiter) send(ctx context.Context, prompt Prompt) error {
	conn := w.watch.conn
	var stalled, unused bool
	if err := w.watch.read(ctx, func(t *tail) bool {
		w.sentOn, w.stopsSeen = t, w.watch.stops
		stalled, unused = w.watch.mayHoldStalled(t), !t.more && !t.modelFixed
		return t.queueKnown()
	}); err != nil {
		return err
	}
	// Reading a stored session may load it, which moves its log while it is being checked.
	for stalled {
		sure, err := w.watch.checkIdle(ctx, "", w.watch.mayHoldStalled)
		if err != nil {
			return err
		}
		stalled = !sure
	}
	if unused {
		defer w.client.holdDefaultModel(ctx).Release()
	}
	if ctx.Err() != nil {
		return w.client.contextError(ctx)
	}

	// A request that is under way is not cancelled, since that would only hide whether it arrived.
	sending, cancel := uncancellable(ctx)
	defer cancel()
	err := conn.Prompt(sending, w.session, keyOf(w.session, w.target.promptID), prompt.withNote(), prompt.Steer)
	if err != nil && !inDoubt(err) {
		return err
	}
	w.sent, w.accepted, w.checkAt = true, err == nil, time.Now().Add(idleCheckAfter)
	if unused && w.accepted {
		// The waiter meets any error again.
		_, _ = w.watch.expect(ctx, firstRequestWithin, func(t *tail) (found, enough bool) {
			return t.modelFixed || t.last() != nil && (t.open() == nil || t.open().Step > 1), true
		})
	}
	return nil
}

// mayHoldStalled reports whether prompts of ours may be waiting in a queue that DSH no longer serves.
func (w *watch) mayHoldStalled(t *tail) bool {
	return slices.ContainsFunc(t.queue(), func(m *message) bool {
		return isOurs(w.session, m.key) && (m.stalled || !w.running)
	})
}

// expect reads the log until visit finds what it looks for, or maxWait runs out.
func (w *watch) expect(ctx context.Context, maxWait time.Duration, visit func(*tail) (found, enough bool)) (found bool, err error) {
	for until := time.Now().Add(maxWait); ; {
		var changed <-chan struct{}
		err := w.read(ctx, func(t *tail) (enough bool) {
			changed = w.changed
			found, enough = visit(t)
			return enough
		})
		if err != nil || found || !time.Now().Before(until) {
			return found, err
		}
		if err := w.conn.await(ctx, changed, until); err != nil {
			return false, err
		}
	}
}

// uncancellable keeps a context's deadline and drops its cancellation.
func uncancellable(ctx context.Context) (context.Context, context.CancelFunc) {
	if deadline, ok := ctx.Deadline(); ok {
		return context.WithDeadline(context.WithoutCancel(ctx), deadline)
	}
	return context.WithCancel(context.WithoutCancel(ctx))
}
