package tools

import (
	"dshbridge/dsh"
	"dshbridge/tools/internal/clip"
)

// largestRunning bounds a brief result of a running turn, which a caller may read many times.
const largestRunning = 500

// largestEnded bounds that of an ended turn, beside its answer, its files and its check's output.
const largestEnded = 600

// briefResult is a turn's result under --brief: what the caller acts on, and no empty key.
type briefResult struct {
	OK     bool       `json:"ok"`
	Status dsh.Status `json:"status"`
	Error  string     `json:"error,omitempty"`
	Next   string     `json:"next,omitempty"`

	SessionID  string   `json:"sessionId"`
	PromptID   string   `json:"promptId,omitempty"`
	WaitingFor string   `json:"waitingFor,omitempty"`
	Turn       int      `json:"turn,omitempty"`
	Step       int      `json:"step,omitempty"`
	Activity   []string `json:"activity,omitempty"`

	PendingApprovals []dsh.Approval      `json:"pendingApprovals,omitempty"`
	PendingQuestions []dsh.Questionnaire `json:"pendingQuestions,omitempty"`
	Others           []otherSession      `json:"others,omitempty"`
	Background       []dsh.Work          `json:"background,omitempty"`
	Warning          string              `json:"warning,omitempty"`

	Changes      *fileList    `json:"changes,omitempty"`
	Check        *checkResult `json:"check,omitempty"`
	NotCopied    []string     `json:"notCopied,omitempty"`
	CostUSD      *float64     `json:"costUsd,omitempty"`
	CacheHitRate *float64     `json:"cacheHitRate,omitempty"`
	OmittedChars int          `json:"omittedChars,omitempty"`
	FinalText    string       `json:"finalText,omitempty"`
}

// makeBrief has a result shown as a briefResult, which has a text only once its turn has ended.
func (r *turnResult) makeBrief(finalText string) {
	r.brief, r.AssistantText = true, ""
	if r.Status.Ended() {
		r.AssistantText = finalText
	}
}

// shown is the form of a result that its caller gets.
func (r *turnResult) shown() any {
	if !r.brief {
		return r
	}
	b := briefResult{OK: r.OK, Status: r.Status, Next: r.Next, SessionID: r.SessionID, WaitingFor: r.WaitingFor, CostUSD: r.CostUSD}
	if r.Status == dsh.Running {
		b.PromptID, b.Step = r.PromptID, r.Step
		if len(r.Others) == 0 {
			b.Next = "Call dsh_wait_turn with these ids. Do not resend the prompt."
		}
		if r.Step == 0 { // as in the first result, which is the only one that a caller of dsh_land reads
			b.Warning = clip.Shorten(r.Warning, 200)
		}
		const forActivity = len(`,"activity":["…"]`)
		if left := largestRunning - clip.Size(b) - forActivity; len(r.Activity) > 0 && left > 0 {
			b.Activity = []string{clip.Shorten(r.Activity[len(r.Activity)-1], left)}
		}
		return b
	}
	b.PendingApprovals, b.PendingQuestions, b.Others, b.Background, b.Warning = r.PendingApprovals, r.PendingQuestions, r.Others, r.Background, r.Warning
	if r.Status.Ended() || r.Turn == 0 {
		b.Error = r.Error
	}
	if !r.Status.Ended() {
		b.PromptID = r.PromptID
		return b
	}
	b.Turn, b.Changes, b.CacheHitRate, b.OmittedChars, b.FinalText = r.Turn, r.Changes, &r.CacheHitRate, r.OmittedChars, r.AssistantText
	if isolated := r.NotCopied != nil; isolated && r.OK && r.Next == "" && len(r.Changes.Files) > 0 { // nothing else here says that
		b.Next = "The changes are in a copy until dsh_close_session applies them."
	}
	if r.Check != nil {
		b.Check = new(*r.Check)
		b.Check.Command = b.fitted(b.Check.Command, 60) // which the caller knows
	}
	b.Error = b.fitted(b.Error, 200)
	if r.Check != nil && !r.OK { // what the copy lacks is a common reason
		b.NotCopied = clip.List(r.NotCopied, b.room()-len(`,"notCopied":[]`))
	}
	return b
}

// room is how many more bytes the result of an ended turn may take. It does not depend on how the
// answer is cut, since that is fitted to what the rest takes.
func (b briefResult) room() int {
	if b.Check != nil {
		b.Check = new(*b.Check)
		b.Check.Output = ""
	}
	b.FinalText, b.OmittedChars, b.Changes = "", 0, &fileList{}
	return largestEnded - clip.Size(b) - len(`,"finalText":"","output":""`)
}

// fitted shortens one of the result's texts by what the result is too large, but keeps at least that many bytes.
func (b briefResult) fitted(text string, least int) string {
	if b.room() >= 0 {
		return text
	}
	return clip.Shorten(text, max(least, clip.Size(text)+b.room()-len(`"…"`)))
}
