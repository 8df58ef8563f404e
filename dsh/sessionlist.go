package dsh

import (
	"context"
	"time"
)

// eachSession lists the sessions, and learns from the list whose subagent each one is.
func (c *connection) eachSession(ctx context.Context, visit func(Session)) error {
	learn := func(s Session) {
		if s.Parent != "" {
			c.mu.Lock()
			c.parents[s.ID] = s.Parent
			c.mu.Unlock()
		}
		c.notePreset(s.ID, s.Preset)
		visit(s)
	}
	err := c.EachSession(ctx, learn)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.allParents = c.allParents || err == nil
	return err
}

// liveSessions is DSH's session list, reduced to which sessions are live and which of those run.
type liveSessions struct {
	taken   time.Time
	running map[string]bool
}

// listLive returns a list that was asked for after the call.
func (c *connection) listLive(ctx context.Context) (liveSessions, error) {
	return c.listLiveAfter(ctx, time.Now())
}

// listLiveAfter returns a list that was asked for after a time. Listing is costly, so callers share one.
func (c *connection) listLiveAfter(ctx context.Context, since time.Time) (result liveSessions, err error) {
	err = c.withLock(ctx, c.listing, func() error {
		if !c.live.taken.After(since) {
			fresh := liveSessions{time.Now(), map[string]bool{}}
			if err := c.eachSession(ctx, func(s Session) {
				if s.Live || s.Running {
					fresh.running[s.ID] = s.Running
				}
			}); err != nil {
				return err
			}
			c.live = fresh
		}
		result = c.live
		return nil
	})
	return result, err
}
