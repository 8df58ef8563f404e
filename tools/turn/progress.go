package turn

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"dshbridge/dsh"
	"dshbridge/tools/internal/clip"
)

// heartbeat repeats unchanged progress, since clients abandon a call that is silent.
const heartbeat = 10 * time.Second

// progress tells the caller of one turn's changes.
type progress struct {
	send   func(message string)
	prefix string
	last   string
	sentAt time.Time
}

func (p *progress) show(turn dsh.Turn, waitingFor string) {
	message := "queued"
	if turn.Number > 0 {
		message = fmt.Sprintf("turn %d, step %d", turn.Number, max(1, turn.Step))
	}
	if n := len(turn.Calls); n > 0 {
		message += ": " + CallLine(turn.Calls[n-1])
	}
	if waitingFor != "" {
		message = "waiting for " + waitingFor
	}
	if message != p.last || time.Since(p.sentAt) > heartbeat {
		p.last, p.sentAt = message, time.Now()
		p.send(p.prefix + message)
	}
}

// CallLine is a tool call in a few words.
func CallLine(call dsh.ToolCall) string {
	var arguments struct {
		Command, Pattern, Path, Description string
		FilePath                            string `json:"file_path"`
	}
	_ = json.Unmarshal(call.Arguments, &arguments)
	return clip.OneLine(call.Name + " " + cmp.Or(arguments.Command, arguments.FilePath, arguments.Pattern, arguments.Path, arguments.Description))
}
