package tools

import (
	"dshbridge/tools/limit"
	"dshbridge/tools/store"
	"dshbridge/tools/task"
)

type checkArgs struct {
	Check           string   `json:"check,omitempty" help:"A command that must exit 0, such as the tests; a failure goes back to the agent"`
	CheckRounds     *int     `json:"check_rounds,omitempty" min:"0" max:"10" help:"Follow-ups; default 3"`
	CheckPermission string   `json:"check_permission,omitempty" enum:"danger-full-access" help:"Runs the check alone unconfined"`
	Protect         []string `json:"protect,omitempty" help:"gitignore patterns of files that must not change"`
}

type limitArgs struct {
	MaxSteps   *int     `json:"max_steps,omitempty" min:"0" help:"Stop after this many model calls"`
	MaxMinutes float64  `json:"max_minutes,omitempty" min:"0" help:"Stop after this long"`
	MaxCostUSD *float64 `json:"max_cost_usd,omitempty" min:"0" help:"Stop at this cost; tasks: 2"`
}

// limits refuses a 0 for a task, whose caller would take it for no limit.
func (a limitArgs) limits(isTask bool) (limit.Limits, error) {
	limits := limit.Limits{Minutes: a.MaxMinutes}
	if a.MaxSteps != nil {
		limits.Steps = *a.MaxSteps
	}
	if a.MaxCostUSD != nil {
		limits.CostUSD = *a.MaxCostUSD
	}
	switch {
	case isTask && a.MaxCostUSD != nil && limits.CostUSD == 0:
		return limits, invalid("max_cost_usd is 0, but a task always has a limit. Give more than 0, or leave it out for $%d.", limit.DefaultCostUSD)
	case isTask && a.MaxSteps != nil && limits.Steps == 0:
		return limits, invalid("max_steps is 0, but a task always has a limit. Give more than 0, or leave it out.")
	}
	return limits, nil
}

type checkResult struct {
	Command  string            `json:"command"`
	Status   store.CheckStatus `json:"status"`
	ExitCode *int              `json:"exitCode,omitempty"`
	Rounds   int               `json:"rounds"`
	Output   string            `json:"output,omitempty"`
}

func checkResultOf(c task.Checked) *checkResult {
	return &checkResult{Command: c.Command, Status: c.Status, ExitCode: c.ExitCode, Rounds: c.Rounds, Output: c.Output}
}

const grantCheckAdvice = "The sandbox denied the check a write. If it needs that, as for Docker, the user can allow a task with check_permission: danger-full-access."
