package task

import (
	"cmp"
	"context"
	"slices"
	"time"

	"dshbridge/tools/limit"
	"dshbridge/tools/remedy"
	"dshbridge/tools/store"
)

// sendToSession sends a prompt to a session that is no task. Only one with limits involves the supervisor.
func (m *Manager) sendToSession(ctx context.Context, p Prompt) (*Waiter, error) {
	prompt := p.forDSH()
	state, wasCopy := m.Store.DeletedCopy(p.Session)
	limits := p.Limits.Within(m.Bridge.Ceiling)
	asking, cancel := context.WithTimeout(ctx, sendWithin)
	defer cancel()
	switch {
	case state == store.Discarded:
		return nil, discarded(p.Session, remedy.Redo)
	case wasCopy:
		prompt.Refusal = folderGone(p.Session)
	case p.Refresh:
		return nil, noCopyToRefresh(p.Session)
	default:
		prompt.Refusal = m.requirePrice(asking, p.Session, limits)
	}
	if limits != (limit.Limits{}) && prompt.Refusal == nil {
		return m.sendWithLimits(ctx, p, limits)
	}
	sent, err := m.DSH.Send(asking, prompt)
	if err != nil {
		return nil, err
	}
	return m.waiterFor(sent)
}

// sendWithLimits records the limits before it sends, so that no kill leaves a prompt without them.
func (m *Manager) sendWithLimits(ctx context.Context, p Prompt, limits limit.Limits) (*Waiter, error) {
	if err := m.Launcher.Ensure(ctx); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, sendWithin)
	defer cancel()
	if r, _ := m.Store.Find(p.Session); r == nil { // a mistyped id must leave no record
		if err := m.DSH.Load(ctx, p.Session); err != nil {
			return nil, err
		}
	}
	held, err := m.Store.HoldLimits(ctx, p.Session)
	if err != nil {
		return nil, err
	}
	defer held.Release()
	m.adopt(held)
	p.ID = cmp.Or(p.ID, newPromptID())
	before := slices.Clone(held.Prompts)
	held.Prompts = slices.DeleteFunc(held.Prompts, func(old store.Prompt) bool { return old.Has(p.ID) && old.Ending != nil && old.Ending.Lost })
	open := held.OpenPrompt()
	switch {
	case held.Prompt(p.ID) != nil:
	case p.Steer && open != nil:
		open.Steers = append(open.Steers, p.ID)
	default:
		held.Prompts = append(held.Prompts, store.Prompt{Messages: []store.Message{{ID: p.ID, Sent: true}}, Limits: limits, At: time.Now()})
	}
	if err := held.SaveWork(); err != nil {
		return nil, err
	}

	sent, err := m.DSH.Send(ctx, p.forDSH())
	if err != nil {
		held.Prompts = before
	}
	// Saved again, since the supervisor must not act on a log that it read before the prompt was there.
	if err := held.SaveWork(); err != nil {
		m.Log.Warn().Err(err).Str("session", p.Session).Msg("the prompt's limits may not be kept to")
	}
	if err != nil {
		return nil, err
	}
	waiter := m.waiter(held.Record, p.ID)
	waiter.logs.Adopt(sent)
	return waiter, nil
}
