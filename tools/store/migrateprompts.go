package store

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"dshbridge/dsh"
	"dshbridge/internal/versioned"
	"dshbridge/tools/limit"
	"dshbridge/tools/worktree"
)

// oldPrompts is what 17c5283 knew of a session's prompts. It names only the last one, and knows the
// others by their turns.
type oldPrompts struct {
	versioned.Header
	Settings struct {
		Check     string
		Optional  bool
		Rounds    int
		Protect   worktree.Protection
		Protected []string
		Limits    limit.Limits
		Note      string // for the agent
	}
	Prompts map[string]struct { // by id, if it had a limit or was cancelled
		Limits    limit.Limits
		OverLimit string
		Cancelled bool
	}
	Endings   map[TurnKey]oldEnding // of checked prompts, by their last turn
	FollowUps map[TurnKey]struct {  // by the turn that called for it
		Verdict  Verdict
		Accepted bool
	}
	Costs map[TurnKey]*float64
	Pass  struct { // the latest
		RanAt       time.Time
		Fingerprint string
	}
	Unlisted map[string]string
	Last     struct {
		PromptID  string
		Status    dsh.Status
		UpdatedAt time.Time // when it was sent, and then when its last turn ended
	}
}

type oldEnding struct {
	Status  dsh.Status
	Reason  string
	At      time.Time
	Verdict *struct {
		Verdict
		RanAt time.Time
	}
}

// Words of that release, which stay as they are whatever this one comes to use.
const (
	oldRounds                  = 3
	oldOverLimit    dsh.Status = "over-limit"
	oldUnknown      dsh.Status = "unknown"
	oldFollowUpID              = "%s/dshbridge-check-%d"
	oldFollowUpText            = "The task's check has not passed (follow-up %d of %d)."
)

// unknownFiles is the fingerprint of a pass whose files were not recorded, so that it fits none.
const unknownFiles = "unknown"

func readOldPrompts(path string) (*oldPrompts, error) {
	old := &oldPrompts{}
	err := oldFormat.Read(path, old)
	if versioned.IsDamaged(err) {
		err = fmt.Errorf("%w: delete that file to go on without its check and its limits", err)
	}
	return old, err
}

func (r *Record) convertSettings(old *oldPrompts) {
	given := old.Settings
	r.Settings = Settings{
		Check: given.Check, CheckOptional: given.Optional, Rounds: given.Rounds,
		Protect: given.Protect, Protected: given.Protected, Limits: given.Limits,
	}
	r.conversion.digests = old.Unlisted
	if !r.Settings.IsChecked() {
		r.Settings.Rounds = oldRounds
	}
	// A landing runs the check in a fresh copy, which needs what the first one got.
	if r.Tree.Isolated && given.Check != "" {
		r.Settings.Copy.Include = r.Tree.IncludedPatterns()
		copyTop := filepath.Join(r.Tree.Dir, "copy", filepath.Base(r.Tree.Root))
		r.Settings.Setup = strings.ReplaceAll(setupIn(given.Note), copyTop, r.Tree.Root)
	}
}

// oldSetupStart matches the fence of a note's setup, and the variables that were put before that in either shell.
var oldSetupStart = regexp.MustCompile("(?m)^(```+)setup\n" + `\$?c="\$PWD/\.dshbridge-cache";` +
	`(?: export(?: \w+="[^"]*")+;|(?: \$env:\w+="[^"]*"(?:\.TrimEnd\(';'\))?;)+)` +
	`(?: set -e\n| \$ErrorActionPreference=.*\n| )`)

// setupIn finds a task's setup in the note for its agent, the only place that has it.
func setupIn(note string) string {
	start := oldSetupStart.FindStringSubmatch(note)
	if start == nil {
		return ""
	}
	_, rest, _ := strings.Cut(note, start[0])
	setup, _, _ := strings.Cut(rest, "\n"+start[1])
	return setup
}

// convertPrompts makes a Prompt of the last one, and keeps how the others ended.
func (r *Record) convertPrompts(old *oldPrompts) {
	var turns []TurnKey // the last prompt's, as far as they are known
	switch {
	case old.Last.PromptID == "":
	case old.Last.Status.Ended():
		turns = old.endedTurns()
		r.Prompts = []Prompt{old.endedPrompt(turns)}
	case !r.IsClosed(): // a closed task has no work left, and DSH's log says how that ended
		turns = old.unendedTurns()
		r.Prompts = []Prompt{old.lastPrompt(turns)}
		r.Seen.Status = oldUnknown
	}
	r.Earlier = old.earlier(turns)
	if len(old.Endings) > 0 {
		r.Verdict = old.ending(slices.Max(slices.Collect(maps.Keys(old.Endings)))).Verdict
	}
	if !r.IsClosed() {
		return
	}
	if prompt := r.LastPrompt(); prompt != nil {
		r.Closing.Verdict = prompt.Ending.Verdict
	}
	wasUndone := !r.Tree.Isolated && r.Closing.State == Discarded
	if wasUndone && r.Closing.Verdict.HasPassed() {
		r.Closing.Verdict = &Verdict{Status: NotRun, Reason: "an undo has changed the files since the check ran"}
	}
}

func (k TurnKey) began() time.Time { return time.UnixMilli(int64(k) / 1000) }

func (k TurnKey) follows(other TurnKey) bool { return k > other && k%1000 == (other+1)%1000 }

// leadingTo returns a turn, after those before it that each called for the next as a follow-up.
func (old *oldPrompts) leadingTo(last TurnKey) []TurnKey {
	turns := []TurnKey{last}
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(old.FollowUps))) {
		if _, ended := old.Endings[key]; !ended && turns[0].follows(key) {
			turns = slices.Insert(turns, 0, key)
		}
	}
	return turns
}

// endedTurns relies on the cost that each turn got when its prompt was seen to end.
func (old *oldPrompts) endedTurns() []TurnKey {
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(old.Costs))) {
		if !key.began().After(old.Last.UpdatedAt) {
			return old.leadingTo(key)
		}
	}
	return nil
}

// unendedTurns are those of a prompt that was not seen to end which called for a follow-up.
func (old *oldPrompts) unendedTurns() []TurnKey {
	const recordedWithin = 2 * time.Second // a prompt was recorded after DSH had taken it
	if len(old.FollowUps) == 0 {
		return nil
	}
	last := slices.Max(slices.Collect(maps.Keys(old.FollowUps)))
	_, wasConcluded := old.Costs[last]
	turns := old.leadingTo(last)
	if wasConcluded || turns[0].began().Before(old.Last.UpdatedAt.Add(-recordedWithin)) {
		return nil
	}
	return turns
}

// lastPrompt has a follow-up for each of some turns. One that DSH may not have had keeps its text,
// so that sending it again joins the first.
func (old *oldPrompts) lastPrompt(followedUp []TurnKey) Prompt {
	id := old.Last.PromptID
	prompt := Prompt{
		Messages: []Message{{ID: id, Sent: true}}, At: old.Last.UpdatedAt, CostUSD: new(0.0),
		Limits: old.Prompts[id].Limits.Or(old.Settings.Limits), Cancelled: old.Prompts[id].Cancelled,
	}
	for i, key := range followedUp {
		message := Message{ID: fmt.Sprintf(oldFollowUpID, id, i+1), Sent: true}
		followUp := old.FollowUps[key]
		if !followUp.Accepted && i == len(followedUp)-1 && !old.Last.Status.Ended() {
			message.Sent = false
			message.Text = fmt.Sprintf(oldFollowUpText, i+1, old.Settings.Rounds)
			message.Note = "Why: " + followUp.Verdict.Reason + ". Mend the cause, never the check."
		}
		prompt.Messages = append(prompt.Messages, message)
	}
	return prompt
}

func (old *oldPrompts) endedPrompt(turns []TurnKey) Prompt {
	prompt := old.lastPrompt(turns[:max(len(turns)-1, 0)])
	var ending Ending
	if len(turns) > 0 {
		ending = old.ending(turns[len(turns)-1])
		prompt.At = turns[0].began()
	}
	ending.Status = old.Last.Status
	ending.At = old.Last.UpdatedAt
	if ending.Status == oldOverLimit {
		ending.Reason = old.Prompts[prompt.ID()].OverLimit
	}
	prompt.Ending = &ending
	prompt.CostUSD = old.cost(turns)
	return prompt
}

// ending has only its Turn if the prompt had no check.
func (old *oldPrompts) ending(turn TurnKey) Ending {
	given := old.Endings[turn]
	ending := Ending{Status: given.Status, Reason: given.Reason, At: given.At, Turn: turn}
	if given.Verdict == nil {
		return ending
	}
	ending.Verdict = new(given.Verdict.Verdict)
	ending.Verdict.Files = unknownFiles
	if ending.Verdict.HasPassed() && given.Verdict.RanAt.Equal(old.Pass.RanAt) {
		ending.Verdict.Files = old.Pass.Fingerprint
	}
	return ending
}

// cost is nil if one of the turns had no price.
func (old *oldPrompts) cost(turns []TurnKey) *float64 {
	var total float64
	for _, key := range turns {
		cost := old.Costs[key]
		if cost == nil {
			return nil
		}
		total += *cost
	}
	return &total
}

// Earlier is what an earlier release knew of the prompts before those of a Record.
type Earlier struct {
	CostUSD   *float64           `json:"costUsd,omitempty"`   // nil for want of a price
	Endings   map[TurnKey]Ending `json:"endings,omitempty"`   // of checked prompts, by each of their turns
	OverLimit map[string]string  `json:"overLimit,omitempty"` // why a prompt was stopped, by its id
}

func (old *oldPrompts) earlier(lastTurns []TurnKey) *Earlier {
	isLast := func(key TurnKey) bool { return slices.Contains(lastTurns, key) }
	turns := slices.DeleteFunc(slices.Sorted(maps.Keys(old.Costs)), isLast)
	earlier := &Earlier{CostUSD: old.cost(turns), Endings: map[TurnKey]Ending{}, OverLimit: map[string]string{}}
	for last := range old.Endings {
		for _, key := range slices.DeleteFunc(old.leadingTo(last), isLast) {
			earlier.Endings[key] = old.ending(last)
		}
	}
	for id, prompt := range old.Prompts {
		if prompt.OverLimit != "" {
			earlier.OverLimit[id] = prompt.OverLimit
		}
	}
	return earlier
}

// EndingOf is how the prompt of a turn ended. Its Status is empty if the log alone tells that.
func (e *Earlier) EndingOf(turn dsh.TurnLog) Ending {
	if e == nil || turn.Status == dsh.Failed || turn.Status == dsh.Interrupted {
		return Ending{}
	}
	ending := e.Endings[KeyOf(turn)]
	if why := e.OverLimit[turn.PromptID]; why != "" {
		ending.Status = oldOverLimit
		ending.Reason = why
	}
	return ending
}
