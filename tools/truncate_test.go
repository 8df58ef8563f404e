package tools

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"dshbridge/dsh"
	"dshbridge/tools/internal/clip"
	"dshbridge/tools/worktree"
)

// awkwardText has characters of every size in JSON, and lengths on both sides of any limit.
func awkwardText(t *rapid.T, label string) string {
	piece := rapid.StringOfN(rapid.RuneFrom([]rune("a \"\\\n\x01<é长😀\u2028")), 0, 20, -1).Draw(t, label)
	return strings.Repeat(piece, rapid.SampledFrom([]int{1, 30, 300, 3000}).Draw(t, label+" times"))
}

// A shorter omittedChars must not leave the error room that the answer has been given.
func TestBriefResultFitsWithALongErrorAndACutAnswer(t *testing.T) {
	const limit = 2000
	for padding := range 12 {
		turn := dsh.Turn{Session: "session-0b6e2c1a-5a61-46dc-b089-4371426b1055", Number: 1, Status: dsh.Failed}
		turn.Texts = []string{strings.Repeat("a长", 3000)}
		turn.Reason = strings.Repeat("a", padding) + strings.Repeat("aa长\x01长", 30)
		r := resultOf(turn)
		r.Changes = &fileList{Files: make([]worktree.File, 2000)}
		r.brief = true
		r.truncate(limit)
		if size := clip.Size(r.shown()); size > limit {
			t.Errorf("with a padding of %d: %d bytes", padding, size)
		}
	}
}

func TestResultFitsWhateverIsLarge(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.SampledFrom([]int{2000, 4000, 20000}).Draw(t, "limit")
		text := "FIRST" + awkwardText(t, "answer") + "LAST"
		turn := dsh.Turn{Session: "session-0b6e2c1a-5a61-46dc-b089-4371426b1055", PromptID: "p-1", Number: 1, Status: dsh.Failed, Texts: []string{text}}
		turn.Reason, turn.StepUsage = awkwardText(t, "reason"), make([]dsh.Usage, rapid.IntRange(0, 40).Draw(t, "steps"))
		switch rapid.IntRange(0, 2).Draw(t, "pending") {
		case 1:
			arguments, _ := json.Marshal(struct{ Command string }{awkwardText(t, "command")})
			turn.Pending.Approvals = []dsh.Approval{{ID: "a", Arguments: arguments, Reason: awkwardText(t, "why")}}
		case 2:
			turn.Pending.Questions = []dsh.Questionnaire{{ID: "q", Questions: []dsh.Question{{ID: "plan", Detail: awkwardText(t, "plan")}}}}
		}
		r := resultOf(turn)
		r.Changes = &fileList{Files: make([]worktree.File, rapid.SampledFrom([]int{0, 3, 2000}).Draw(t, "files"))}
		files := len(r.Changes.Files)

		r.brief = rapid.Bool().Draw(t, "brief")
		r.truncate(limit)
		if size := clip.Size(r.shown()); size > limit {
			t.Fatalf("%d bytes", size)
		}
		start, end, cut := strings.Cut(r.AssistantText, fmt.Sprintf("\n\n[… %d characters cut …]\n\n", r.OmittedChars))
		switch {
		case !cut && r.AssistantText != text, cut && !strings.Contains(r.Next, "dsh_read_history"):
			t.Fatalf("cut without saying so: %q, next %q", r.AssistantText, r.Next)
		case cut && (!strings.HasPrefix(text, start) || !strings.HasSuffix(text, end) || !strings.HasPrefix(start, "FIRST") || !strings.HasSuffix(end, "LAST")):
			t.Fatalf("the ends are lost: %q", r.AssistantText)
		case cut && utf8.RuneCountInString(start+end)+r.OmittedChars != utf8.RuneCountInString(text):
			t.Fatalf("omittedChars = %d", r.OmittedChars)
		case len(r.Changes.Files)+r.Changes.OmittedFiles != files:
			t.Fatalf("%d files and %d omitted", len(r.Changes.Files), r.Changes.OmittedFiles)
		}
		for i, approval := range r.PendingApprovals {
			if string(approval.Arguments) != string(turn.Pending.Approvals[i].Arguments) && !strings.Contains(r.Next, "dsh_list_pending_approvals") {
				t.Fatalf("a command is cut without saying so")
			}
		}
	})
}
