package task

import (
	"context"
	"slices"
	"time"

	"dshbridge/tools/store"
)

// catchUpWithin bounds the wait for the supervisor to record an end that an earlier release did not see.
const catchUpWithin = 30 * time.Second

// adopt points a held task at this bridge's DSH, which the caller has seen to have its session.
// A task of an earlier release has no settings of a bridge, and gets all of this one's.
func (m *Manager) adopt(held *store.Held) {
	if !held.IsAdopted() {
		held.Bridge = m.Bridge
	}
	if held.Bridge.Address.URL != m.Bridge.Address.URL || held.Bridge.Address.Home != m.Bridge.Address.Home {
		held.Bridge.Address = m.Bridge.Address
	}
	held.Seen.Away = false
}

// handOver has the supervisor see to a task's work, in this bridge's DSH.
func (m *Manager) handOver(ctx context.Context, r *store.Record) error {
	held, err := m.Store.Hold(ctx, r)
	if err != nil {
		return err
	}
	defer held.Release()
	m.adopt(held)
	if err := held.SaveWork(); err != nil {
		return err
	}
	return m.Launcher.Ensure(ctx)
}

// adoptUnended hands over the prompts that an earlier release did not see end, of a task and of the
// others in its folder, which would hold it up. It returns their tasks.
func (m *Manager) adoptUnended(ctx context.Context, r *store.Record) (adopted []*store.Record, err error) {
	if r.Earlier == nil && r.Owner == "" {
		return nil, nil
	}
	for _, session := range slices.Concat([]string{r.Session, r.Owner}, r.Forks) {
		other, _ := m.Store.Find(session)
		if other == nil || other.IsAdopted() || other.OpenPrompt() == nil {
			continue
		}
		if _, err := m.DSH.Reach(ctx); err != nil {
			return nil, err
		}
		if err := m.handOver(ctx, other); err != nil {
			return nil, err
		}
		adopted = append(adopted, other)
	}
	return adopted, nil
}

// catchUp is adoptUnended for a call that needs an idle task. It waits for those that DSH has finished.
func (m *Manager) catchUp(ctx context.Context, r *store.Record) error {
	adopted, err := m.adoptUnended(ctx, r)
	ctx, cancel := context.WithTimeout(ctx, catchUpWithin)
	defer cancel()
	for _, other := range adopted {
		if activity, _ := m.DSH.Activity(ctx, other.Session); activity.Busy() {
			continue
		}
		rounds := other.OpenPrompt().Rounds()
		_, err = m.awaitRecord(ctx, other, func(now *store.Record) bool {
			open := now.OpenPrompt()
			return open == nil || open.Rounds() > rounds
		})
	}
	return err
}

// recordLastTurn gives a task of an earlier release, whose record has no prompt, the last one in DSH's log.
// A landing goes by how that ended.
func (m *Manager) recordLastTurn(ctx context.Context, held *store.Held) error {
	if len(held.Prompts) > 0 {
		return nil
	}
	turn, err := m.DSH.Await(ctx, held.Session, "")
	if err != nil {
		return err
	}
	defer turn.Close()
	held.Prompts = []store.Prompt{{Messages: []store.Message{{ID: turn.PromptID(), Sent: true}}, At: time.Now()}}
	return nil
}
