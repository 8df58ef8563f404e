package tools

import (
	"strings"

	"dshbridge/tools/internal/chain"
	"dshbridge/tools/internal/check"
	"dshbridge/tools/limit"
	"dshbridge/tools/turn"
)

type checkArgs struct {
	Check       string   `json:"check,omitempty" help:"A command that must exit 0, such as the tests; a failure goes back to the agent"`
	CheckRounds *int     `json:"check_rounds,omitempty" min:"0" max:"10" help:"Follow-ups; default 3"`
	Protect     []string `json:"protect,omitempty" help:"gitignore patterns of files that must not change"`
}

type limitArgs struct {
	MaxSteps   int     `json:"max_steps,omitempty" min:"0" help:"Stop after this many model calls"`
	MaxMinutes float64 `json:"max_minutes,omitempty" min:"0" help:"Stop after this long"`
	MaxCostUSD float64 `json:"max_cost_usd,omitempty" min:"0" help:"Stop at this cost"`
}

func (a limitArgs) limits() limit.Limits {
	return limit.Limits{Steps: a.MaxSteps, Minutes: a.MaxMinutes, CostUSD: a.MaxCostUSD}
}

type checkResult struct {
	Command  string       `json:"command"`
	Status   check.Status `json:"status"`
	ExitCode *int         `json:"exitCode,omitempty"`
	Rounds   int          `json:"rounds"`
	Output   string       `json:"output,omitempty"`
}

func (r *turnResult) addOutcome(outcome chain.Outcome) {
	r.CostUSD, r.Warning = outcome.CostUSD, strings.TrimSpace(r.Warning+" "+outcome.Warning)
	if c := outcome.Check; c != nil {
		r.Check = &checkResult{c.Command, c.Status, c.ExitCode, c.Rounds, c.Output}
	}
}

func outcomeOf(waiters []turn.Waiter, session string) chain.Outcome {
	for _, waiter := range waiters {
		if w, is := waiter.(*chain.Waiter); is && w.Session() == session {
			return w.Outcome()
		}
	}
	return chain.Outcome{}
}
