package dsh

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// A subagent is a row of DSH's list, with what its log adds.
type subagent struct {
	Session
	usage     Usage // its own, without what it inherited as a fork
	reportDue bool  // it has stopped, and no turn of its parent's has taken its report yet
}

// A descriptor is how a subagent was started.
type descriptor struct {
	Mode, Label string
	Seq         int // where its log says so, which in a fork is after the parent's events
}

func (s subagent) descriptor() descriptor { return project[descriptor](s.Projections, "subagent") }

// oneShot is true of a subagent that ends with the turn or the job that runs it, and sends no report.
func (s subagent) oneShot() bool { return s.descriptor().Mode == "one-shot" }

// subagents lists the session's descendants. It costs no request if there are known to be none.
func (w *watch) subagents(ctx context.Context) ([]subagent, error) {
	ids, err := w.descendants(ctx)
	if len(ids) == 0 || err != nil {
		return nil, err
	}
	var found []subagent
	if err := w.conn.eachSession(ctx, func(s Session) {
		if slices.Contains(ids, s.ID) {
			found = append(found, subagent{Session: s, usage: s.Projections.usage()})
		}
	}); err != nil {
		return nil, err
	}
	// A report travels upward, so looking in the same direction cannot miss it.
	slices.SortFunc(found, func(a, b subagent) int { return slices.Index(ids, a.ID) - slices.Index(ids, b.ID) })
	for i := range found {
		if err := w.conn.examine(ctx, &found[i]); err != nil && !IsUnknownSession(err) {
			return nil, err
		}
	}
	return found, nil
}

// examine completes a subagent from its log. That is done once for one that DSH has put away.
func (c *connection) examine(ctx context.Context, s *subagent) error {
	c.mu.Lock()
	usage, known := c.restingUsage[s.ID]
	c.mu.Unlock()
	if known && !s.Live {
		s.usage = usage
		return nil
	}
	// A fork's totals include its parent's, and DSH's list can be behind for a session that it has put away.
	needsWholeLog := s.descriptor().Seq > 0 || !s.Live
	if s.Running && !needsWholeLog {
		return nil
	}
	child := c.watch(s.ID)
	defer child.release()
	var stoppedAt int64
	var recent bool
	if err := child.readFresh(ctx, func(t *tail) bool {
		stoppedAt = t.now
		recent = t.recent()
		if needsWholeLog {
			s.usage = t.usage()
		}
		return !needsWholeLog && t.now > 0
	}); err != nil {
		return err
	}
	if recent && !s.Running && !s.oneShot() {
		taken, err := c.reportTaken(ctx, s.Session, stoppedAt)
		if err != nil {
			return err
		}
		s.reportDue = !taken
	}
	if !s.Live && !s.reportDue {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.restingUsage[s.ID] = s.usage
	}
	return nil
}

// reportTaken reports whether the parent is done waiting for the notice of a subagent's end.
func (c *connection) reportTaken(ctx context.Context, s Session, stoppedAt int64) (taken bool, err error) {
	parent := c.watch(s.Parent)
	defer parent.release()
	err = parent.readFresh(ctx, func(t *tail) bool {
		for _, e := range slices.Backward(t.entries) {
			if e.time != 0 && e.time < stoppedAt {
				return true
			}
			splice, _ := e.fact.(spliced)
			if slices.ContainsFunc(splice.inserted, func(q queued) bool { return q.endOf == s.ID }) {
				taken = !slices.ContainsFunc(t.queue(), func(m *message) bool { return m.endOf == s.ID && !m.stalled })
				return true
			}
		}
		return false
	})
	return taken, err
}

// descendants names the session's subagents and theirs, the deepest first.
func (w *watch) descendants(ctx context.Context) ([]string, error) {
	if err := w.learnSessions(ctx); err != nil {
		return nil, err
	}
	c := w.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	var ids []string
	for id := range c.parents {
		if c.depthLocked(id, w.session) > 0 {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, func(a, b string) int {
		return cmp.Or(c.depthLocked(b, w.session)-c.depthLocked(a, w.session), cmp.Compare(a, b))
	})
	return ids, nil
}

// learnSessions makes sure that the connection has heard of the session's preset and of all its
// subagents. Neither matters in a session that has never called a tool.
func (w *watch) learnSessions(ctx context.Context) error {
	w.conn.mu.Lock()
	neverCalled := w.tail != nil && w.tail.whole() && !slices.ContainsFunc(w.tail.turns, func(t *turnRecord) bool { return len(t.Calls) > 0 })
	known := w.createdHere || w.conn.allParents || neverCalled
	w.conn.mu.Unlock()
	if known {
		return nil
	}
	_, err := w.conn.listLiveAfter(ctx, time.Time{}) // any list will do, since DSH announces later subagents
	return err
}

// depthLocked is 1 for a subagent of the ancestor, 2 for one of those, and 0 for any other session.
func (c *connection) depthLocked(session, ancestor string) int {
	for depth := 1; depth <= len(c.parents) && session != ""; depth++ { // bounded, should DSH ever report a ring
		session = c.parents[session]
		if session == ancestor {
			return depth
		}
	}
	return 0
}
