package tools

import (
	"math"

	"dshbridge/mcp"
	"dshbridge/tools/task"
	"dshbridge/tools/turn"
)

// TurnJSON is the result of dsh_wait_turn, uncut, for the shell's --json.
func TurnJSON(tasks *task.Manager, report turn.Report, outcome task.Outcome, brief bool) string {
	b := &bridge{Options: Options{Brief: brief, MaxResult: math.MaxInt32}, Services: tasks.Services}
	return b.turnAsResult(report, outcome, false).Text()
}

// TasksJSON is the result of dsh_tasks, uncut.
func TasksJSON(query task.Query, list task.List) string {
	return mcp.Object(tasksResultOf(query, list, 0, math.MaxInt32), false).Text()
}

// FailureJSON is an error as any tool's result.
func FailureJSON(err error) string { return mcp.Object(failureOf(err), true).Text() }
