// Package limit measures what a prompt has used against what it may.
package limit

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"dshbridge/dsh"
	"dshbridge/tools/internal/price"
)

// Limits bound one prompt with its follow-ups and subagents. A zero is no limit.
type Limits struct {
	Steps   int     `json:"steps,omitempty"`
	Minutes float64 `json:"minutes,omitempty"`
	CostUSD float64 `json:"costUsd,omitempty"`
	// UnpricedSteps, if set, stands in for CostUSD on a model without a price.
	UnpricedSteps int `json:"unpricedSteps,omitempty"`
}

// What a delegated prompt may use, unless it is given a limit on cost.
const (
	DefaultCostUSD       = 2
	DefaultUnpricedSteps = 500
)

// OrDefault adds the default limit on cost to limits that have none.
func (l Limits) OrDefault() Limits {
	if l.CostUSD == 0 {
		l.CostUSD = DefaultCostUSD
		l.UnpricedSteps = cmp.Or(l.Steps, DefaultUnpricedSteps)
	}
	return l
}

// NeedsPrice reports whether the limits cannot be kept to on a model without a price.
func (l Limits) NeedsPrice() bool { return l.CostUSD > 0 && l.UnpricedSteps == 0 }

// Or fills the limits that are not set from defaults.
func (l Limits) Or(defaults Limits) Limits {
	l.Steps = cmp.Or(l.Steps, defaults.Steps)
	l.Minutes = cmp.Or(l.Minutes, defaults.Minutes)
	l.CostUSD = cmp.Or(l.CostUSD, defaults.CostUSD)
	return l
}

// Within lowers the limits to a ceiling, which also stands for those that are not set.
func (l Limits) Within(ceiling Limits) Limits {
	if ceiling.CostUSD > 0 { // no number of steps can stand in for the user's own ceiling
		l.UnpricedSteps = 0
	}
	l = l.Or(ceiling)
	ceiling = ceiling.Or(l)
	l.Steps = min(l.Steps, ceiling.Steps)
	l.Minutes = min(l.Minutes, ceiling.Minutes)
	l.CostUSD = min(l.CostUSD, ceiling.CostUSD)
	return l
}

// Used is what turns have taken.
type Used struct {
	Steps   int
	Time    time.Duration
	CostUSD float64 // of the requests that have a price
	Priced  bool    // no model without one was used
	Working bool    // so that Time grows
}

// Measure sums a session's turns and its subagents'. Time counts while any of them runs and none
// waits for a decision.
func Measure(turns []dsh.TurnLog, prices price.Table, now time.Time) (used Used) {
	cost, known := prices.Cost(turns)
	// A failed request names no model, and gets its price when the retry does.
	used.CostUSD, used.Priced = cost, known || !slices.ContainsFunc(turns, namesModel)
	type edge struct {
		at               time.Time
		running, waiting int
	}
	var edges []edge
	for _, turn := range turns {
		used.Steps += turn.Step
		edges = append(edges, edge{at: turn.Started, running: 1})
		if turn.Status.Ended() {
			edges = append(edges, edge{at: turn.Ended, running: -1})
		}
		for _, wait := range turn.Waits {
			edges = append(edges, edge{at: wait.From, waiting: 1})
			if to := cmp.Or(wait.To, turn.Ended); !to.IsZero() {
				edges = append(edges, edge{at: to, waiting: -1})
			}
		}
	}
	slices.SortFunc(edges, func(a, b edge) int { return a.at.Compare(b.at) })
	var state edge
	for _, e := range append(edges, edge{at: now}) {
		if used.Working = state.running > 0 && state.waiting == 0; used.Working {
			used.Time += max(0, e.at.Sub(state.at))
		}
		state = edge{e.at, state.running + e.running, state.waiting + e.waiting}
	}
	return used
}

func namesModel(turn dsh.TurnLog) bool {
	return slices.ContainsFunc(turn.Charges, func(charge dsh.Charge) bool { return charge.Model != "" })
}

// Exceeded names the limit that is passed and the amount used, or is empty.
func (l Limits) Exceeded(used Used) string {
	switch {
	case l.Steps > 0 && used.Steps > l.Steps:
		return fmt.Sprintf("max_steps is %d, and the prompt began %d steps", l.Steps, used.Steps)
	case l.Minutes > 0 && used.Time.Minutes() > l.Minutes:
		return fmt.Sprintf("max_minutes is %g, and the prompt worked for %v", l.Minutes, used.Time.Round(time.Millisecond))
	case l.CostUSD > 0 && used.CostUSD > l.CostUSD:
		return fmt.Sprintf("max_cost_usd is %g, and the prompt cost $%g", l.CostUSD, price.Round(used.CostUSD))
	case !used.Priced && l.UnpricedSteps > 0 && used.Steps > l.UnpricedSteps:
		return fmt.Sprintf("max_steps is %d for a model without a price, and the prompt began %d steps", l.UnpricedSteps, used.Steps)
	case !used.Priced && l.NeedsPrice():
		return fmt.Sprintf("max_cost_usd is %g, and the prompt used a model that has no price", l.CostUSD)
	}
	return ""
}

// Left is how long things can go on as they are before the limit on time is passed, but at most longest.
func (l Limits) Left(used Used, longest time.Duration) time.Duration {
	if minutes := l.Minutes - used.Time.Minutes(); l.Minutes > 0 && used.Working && minutes < longest.Minutes() {
		return time.Duration(minutes*float64(time.Minute)) + time.Millisecond
	}
	return longest
}
