package tools

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"dshbridge/dsh"
	"dshbridge/mcp"
	"dshbridge/tools/turn"
	"dshbridge/tools/worktree"
)

const sampleSession = "session-0b6e2c1a-5a61-46dc-b089-4371426b1055"

func briefOf(t dsh.Turn) string {
	r := new(bridge).turnResultOf(turn.Report{Turn: t}, true)
	r.makeBrief(t.FinalText)
	return mcp.Object(r.shown(), false).Text()
}

func TestBriefRunningResultIsSmallHoweverLongTheTurn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		command, _ := json.Marshal(struct{ Command string }{awkwardText(t, "command")})
		text := briefOf(dsh.Turn{
			Session: sampleSession, PromptID: strings.Repeat("p", rapid.IntRange(1, 200).Draw(t, "id")),
			Number: 1, Step: 12000, Status: dsh.Running, FinalText: awkwardText(t, "text"), StepUsage: make([]dsh.Usage, 40),
			Calls: []dsh.ToolCall{{Name: "read"}, {Name: "bash", Arguments: command}},
		})
		if len(text) > largestRunning || !strings.Contains(text, `"activity":["bash`) || !strings.Contains(text, "dsh_wait_turn") {
			t.Fatalf("%d bytes: %s", len(text), text)
		}
	})
}

func TestBriefResultKeepsWhatIsWrongOrPending(t *testing.T) {
	approval := dsh.Pending{Approvals: []dsh.Approval{{ID: "a", Arguments: []byte(`{"command":"rm x"}`)}}}
	for _, c := range []struct {
		turn       dsh.Turn
		has, lacks string
	}{
		{dsh.Turn{Status: dsh.Completed, Texts: []string{"Let me see.", "42"}, FinalText: "42"}, `"finalText":"42"`, "Let me see"},
		{dsh.Turn{Status: dsh.Completed}, `"cacheHitRate":0`, `"finalText"`},
		{dsh.Turn{Status: dsh.Completed, Pending: approval}, "rm x", `"error"`},
		{dsh.Turn{Status: dsh.Failed, Reason: "no balance"}, `"error":"no balance"`, "[]"},
		{dsh.Turn{Status: dsh.Failed, Reason: strings.Repeat("<bad gateway> ", 200) + "END"}, "bad gateway", "END"},
		{dsh.Turn{Status: dsh.AwaitingApproval, Pending: approval, FinalText: "Let me see."}, "rm x", "Let me see"},
	} {
		c.turn.Session, c.turn.Number = sampleSession, 1
		if text := briefOf(c.turn); !strings.Contains(text, c.has) || strings.Contains(text, c.lacks) || len(text) > 600 {
			t.Errorf("want %s and no %s in %s", c.has, c.lacks, text)
		}
	}
}

func TestBriefResultOfAFailedCheckSaysWhatTheCopyLacks(t *testing.T) {
	r := new(bridge).turnResultOf(turn.Report{Turn: dsh.Turn{Session: sampleSession, Number: 1, Status: dsh.Completed}}, true)
	r.Changes = &fileList{}
	r.brief, r.Check, r.NotCopied = true, &checkResult{Command: "npm test"}, slices.Repeat([]string{"node_modules/ (ignored)"}, 40)
	for _, r.OK = range []bool{true, false} {
		if text := mcp.Object(r.shown(), false).Text(); strings.Contains(text, "node_modules") == r.OK || len(text) > largestEnded {
			t.Errorf("%d bytes: %s", len(text), text)
		}
	}
}

func TestBriefResultShortensALongCheckCommand(t *testing.T) {
	r := new(bridge).turnResultOf(turn.Report{Turn: dsh.Turn{Session: sampleSession, Number: 1, Status: dsh.Completed}}, true)
	command := strings.Repeat(`test -e "a" && `, 100)
	r.brief, r.Check = true, &checkResult{Command: command}
	if text := mcp.Object(r.shown(), false).Text(); !strings.Contains(text, "test -e") || len(text) > largestEnded || r.Check.Command != command {
		t.Errorf("%d bytes: %s", len(text), text)
	}
}

func TestBriefResultSaysWhenChangesAwaitAnApply(t *testing.T) {
	changed := &fileList{Files: []worktree.File{{Path: "a"}}}
	for _, c := range []struct {
		report taskReport
		says   bool
	}{
		{taskReport{NotCopied: []string{}, Changes: changed}, true},
		{taskReport{NotCopied: []string{}, Changes: &fileList{}}, false},
		{taskReport{Changes: changed}, false},
	} {
		r := resultOf(dsh.Turn{Session: sampleSession, Number: 1, Status: dsh.Completed})
		r.brief, r.taskReport = true, c.report
		if text := mcp.Object(r.shown(), false).Text(); strings.Contains(text, "dsh_close_session") != c.says {
			t.Errorf("%+v: %s", c.report, text)
		}
	}
}

func TestBriefResultSaysNothingOfATextThatItDoesNotShow(t *testing.T) {
	r := resultOf(dsh.Turn{Session: sampleSession, Number: 1, Status: dsh.AwaitingAnswer})
	r.makeBrief(strings.Repeat("My plan. ", 1000))
	if r.truncate(2000); r.Next != "" {
		t.Error(r.Next)
	}
}
