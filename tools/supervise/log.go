package supervise

import (
	"slices"
	"strings"

	"dshbridge/dsh"
	"dshbridge/tools/store"
)

// A Log is the part of DSH's log that belongs to one prompt.
type Log struct {
	Turns     []dsh.TurnLog // the prompt's own, its follow-ups' and those that DSH started after them
	Subagents []dsh.TurnLog // that began in that time
	// Last is the newest of Turns with what it waits for, or a message that no turn has taken.
	Last       dsh.Turn
	Superseded bool          // another prompt has had a turn since
	Activity   *dsh.Activity // nil unless it was asked for, which only the supervisor does
}

func (l *Log) allTurns() []dsh.TurnLog { return slices.Concat(l.Turns, l.Subagents) }

func (l *Log) lastKey() store.TurnKey {
	if len(l.Turns) == 0 {
		return 0
	}
	return store.KeyOf(l.Turns[len(l.Turns)-1])
}

// newestKey is lastKey with the subagents' turns.
func (l *Log) newestKey() (newest store.TurnKey) {
	for _, turn := range l.allTurns() {
		newest = max(newest, store.KeyOf(turn))
	}
	return newest
}

// IsOf reports whether the log's last turn is among those with which a prompt ended.
func (l *Log) IsOf(prompt *store.Prompt) bool {
	if prompt == nil || prompt.Ending == nil {
		return false
	}
	return prompt.Has(l.Last.PromptID) || l.lastKey() <= prompt.Ending.Turn
}

// running is the turns that have not ended, the subagents' too.
func (l *Log) running() []dsh.TurnLog {
	return slices.DeleteFunc(l.allTurns(), func(turn dsh.TurnLog) bool { return turn.Status.Ended() })
}

// isAtWork reports whether a model is working on the prompt, or is known to be about to.
func (l *Log) isAtWork() bool {
	if !l.Last.Status.Ended() || len(l.running()) > 0 {
		return true
	}
	return l.Activity != nil && !l.Superseded && l.Activity.Busy()
}

// isQuiet reports whether it is certain that no turn is to come, unless a job starts one.
func (l *Log) isQuiet() bool { return l.Activity != nil && !l.isAtWork() }

// maySpend is isAtWork, and also true of a job, whose end may start a turn.
func (l *Log) maySpend() bool {
	return l.isAtWork() || l.Activity != nil && !l.Superseded && len(l.Activity.Background) > 0
}

// hasLostSubagent reports whether DSH stopped under a subagent. Its agent never hears of that.
func (l *Log) hasLostSubagent() bool {
	return slices.ContainsFunc(l.Subagents, func(turn dsh.TurnLog) bool { return turn.Status == dsh.Interrupted })
}

// status is that of a prompt which has not ended.
func (l *Log) status() dsh.Status {
	if l.Last.Status.Ended() {
		return l.Last.Pending.Status() // a subagent's
	}
	return l.Last.Status
}

// Merged shows the prompt's turns as one, with all that they said and used.
func (l *Log) Merged() dsh.Turn {
	merged := l.Last
	earlier := l.Turns
	if n := len(earlier); n > 0 && earlier[n-1].Number == merged.Number {
		earlier = earlier[:n-1]
	}
	if len(earlier) == 0 {
		return merged
	}
	if merged.Number == 0 { // a follow-up that no turn has taken
		merged.Number = earlier[len(earlier)-1].Number
		merged.Step = earlier[len(earlier)-1].Step
		merged.Lost = false
	}
	for _, turn := range slices.Backward(earlier) {
		merged.FinalText = strings.TrimSpace(turn.FinalText + "\n\n" + merged.FinalText)
		merged.Texts = slices.Concat(turn.Texts, merged.Texts)
		merged.StepUsage = slices.Concat(turn.StepUsage, merged.StepUsage)
		merged.Calls = slices.Concat(turn.Calls, merged.Calls)
		merged.Usage.Input += turn.Usage.Input
		merged.Usage.Output += turn.Usage.Output
		merged.Usage.CacheRead += turn.Usage.CacheRead
		merged.Usage.CacheWrite += turn.Usage.CacheWrite
	}
	return merged
}

// cut makes the Log of the turn at an index, with the later ones for which belongs is true. A turn
// without a prompt, and a subagent's, goes with the turn before it.
func cut(line dsh.Timeline, from int, belongs func(dsh.TurnLog) bool) *Log {
	log := &Log{}
	turns := line.Turns[from:]
	for i, turn := range turns {
		followsOther := log.Superseded && turn.PromptID == ""
		log.Superseded = i > 0 && (followsOther || !belongs(turn))
		if log.Superseded {
			continue
		}
		wokenByStop := i > 0 && turn.ByJob && turn.Status == dsh.Cancelled && len(turn.Calls) == 0
		if !wokenByStop {
			log.Turns = append(log.Turns, turn)
		}
		for _, subagent := range line.Subagents {
			isLater := i+1 < len(turns) && !subagent.Started.Before(turns[i+1].Started)
			if !subagent.Started.Before(turn.Started) && !isLater {
				log.Subagents = append(log.Subagents, subagent)
			}
		}
	}
	return log
}
