package supervise

import (
	"testing"
	"time"

	"dshbridge/dsh"
)

func TestAFollowUpCountsThoughAnotherPromptCameBetween(t *testing.T) {
	var line dsh.Timeline
	// Each turn has one subagent. Those without a prompt were woken by the turn before.
	for i, promptID := range []string{"ours", "other", "", "ours", ""} {
		turn := dsh.TurnLog{Turn: dsh.Turn{Number: i, PromptID: promptID}, Started: noon.Add(time.Duration(i) * time.Minute)}
		line.Turns = append(line.Turns, turn)
		line.Subagents = append(line.Subagents, turn)
	}
	log := cut(line, 0, func(turn dsh.TurnLog) bool { return turn.PromptID != "other" })
	for _, turns := range [][]dsh.TurnLog{log.Turns, log.Subagents} {
		if len(turns) != 3 || turns[1].Number != 3 || log.Superseded {
			t.Errorf("superseded: %v, turns: %+v", log.Superseded, turns)
		}
	}
}
