package dsh

import "encoding/json"

// Projections are the values that DSH derives from a session's log, by key. Plugins add keys of
// their own, so they stay raw; a value that is missing or of another shape reads as zero.
type Projections map[string]json.RawMessage

func project[T any](p Projections, key string) T {
	var value T
	_ = json.Unmarshal(p[key], &value)
	return value
}

// Title is the session's title.
func (p Projections) Title() string { return project[string](p, "title") }

// Preset is the session's preset. It is empty on the classic wire, where only its row tells that.
func (p Projections) Preset() string { return project[string](p, "agentPreset") }

// Turns counts the session's turns that have ended a step, also those that DSH started by itself.
func (p Projections) Turns() int { return project[struct{ Turns int }](p, "sessionStats").Turns }

// Permission is the session's permission level.
func (p Projections) Permission() string {
	return project[struct{ CurrentValue string }](p, "permissions").CurrentValue
}

// WorkingDirectory is where the agent works now. It is empty before DSH 0.2.1, where a session cannot move.
func (p Projections) WorkingDirectory() string { return project[string](p, "workingDirectory") }

// Planning reports whether the session's next step is in plan mode.
func (p Projections) Planning() bool {
	plan := project[struct{ Active, Pending bool }](p, "plan")
	return plan.Active != plan.Pending // pending is a switch that waits for the next step
}

// usage is the session's total.
func (p Projections) usage() Usage {
	total := project[struct {
		Usage
		UncachedInputTokens int
	}](p, "tokenUsage")
	total.Input = total.UncachedInputTokens
	return total.Usage
}

// Usage counts tokens. Input leaves out those read from the cache.
type Usage struct {
	Input      int `json:"inputTokens"`
	Output     int `json:"outputTokens"`
	CacheRead  int `json:"cacheReadTokens"`
	CacheWrite int `json:"cacheWriteTokens"`
}

func (u *Usage) add(more Usage) {
	u.Input += more.Input
	u.Output += more.Output
	u.CacheRead += more.CacheRead
	u.CacheWrite += more.CacheWrite
}

// CacheHitRate is the cached share of the input, from 0 to 1.
func (u Usage) CacheHitRate() float64 {
	return float64(u.CacheRead) / float64(max(1, u.Input+u.CacheRead+u.CacheWrite))
}
