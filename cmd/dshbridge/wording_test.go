package main

import (
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"

	"dshbridge/cmd/dshbridge/internal/backlog"
	"dshbridge/dsh"
	"dshbridge/tools/limit"
	"dshbridge/tools/remedy"
	"dshbridge/tools/store"
	"dshbridge/tools/task"
	"dshbridge/tools/worktree"
)

func mentions(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, words := range wanted {
		if !strings.Contains(text, words) {
			t.Errorf("%q is not in:\n%s", words, text)
		}
	}
}

func TestEveryRemedyIsWordedWithCommandsThatExist(t *testing.T) {
	source, err := os.ReadFile("../../tools/remedy/remedy.go")
	must(t, err)
	remedies := regexp.MustCompile(`Remedy = "(.+?)"`).FindAllStringSubmatch(string(source), -1)
	if len(remedies) < 20 {
		t.Fatalf("only %d remedies were found", len(remedies))
	}
	for _, found := range remedies {
		advice := adviceFor(&remedy.Error{Remedy: remedy.Remedy(found[1]), Other: "session-0123456789"}, "9c41")
		if advice == "" {
			t.Errorf("%s has no wording", found[1])
		}
		for _, command := range strings.Split(advice, "\n  dshbridge ")[1:] {
			if _, _, err := parse(strings.Fields(command)); err != nil {
				t.Errorf("%s advises %s: %v", found[1], command, err)
			}
		}
	}
}

func TestAnErrorSpellsArgumentsAsFlagsAndKeepsTheUsersText(t *testing.T) {
	err := remedy.Invalid("{workspace_path} %s, {check}, {prompt_id}.", "/a/{check}/fork_from")
	if got := explain(err, "").Error(); got != "--dir /a/{check}/fork_from, --check-command, --prompt-id." {
		t.Error(got)
	}
}

func TestAReportGivesTheAgentsWordsNoLineOfTheirOwn(t *testing.T) {
	var r followed
	r.Turn = dsh.Turn{Status: dsh.Failed, Reason: "a\nFORGED"}
	r.Turn.Pending.Questions = []dsh.Questionnaire{{Questions: []dsh.Question{{Question: "a\nFORGED"}}}}
	r.Warnings = []string{"a\nFORGED"}
	r.Check = &task.Checked{Verdict: store.Verdict{Output: strings.Repeat(".", 500) + "FORGED\nFORGED"}}
	got := strings.Join(append(findings(r), decisions(r.Turn, true)...), "\n")
	if strings.Count(got, "FORGED") != 5 || strings.Contains(got, "\nFORGED") || strings.Contains(got, strings.Repeat(".", 500)) {
		t.Errorf("got:\n%s", got)
	}
}

func TestRunRefusesFlagsThatContradictEachOther(t *testing.T) {
	for line, want := range map[string]string{
		"run x --in-place --isolate":  "can't be used together",
		"run x --in-place --apply":    "private copy",
		"run x --fork-from a --apply": "private copy",
		"run x --detach --apply":      "dshbridge land",
		"run --each f --apply":        "dshbridge land",
		"run --each f --session a":    "--session",
		"run x --session a --after b": "--session",
		"run --each f --title t":      "--title",
		"run --each f x -":            "--each -",
		"wait a b --prompt-id p":      "one task",
		"run --each - --after a say":  "",
	} {
		_, _, err := parse(strings.Fields(line))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error %v", line, err)
		}
	}
}

func TestAChoreKeepsItsNameWhereverItStands(t *testing.T) {
	first := choresOf(task.Request{}, "", []string{"a", "b", "a"})
	moved := choresOf(task.Request{}, "", []string{"c", "b", "a", "a"})
	if first[0].PromptID == first[2].PromptID || first[0].PromptID != moved[2].PromptID || first[1].PromptID != moved[1].PromptID || first[2].PromptID != moved[3].PromptID {
		t.Errorf("first %+v, then %+v", first, moved)
	}
	named := choresOf(task.Request{PromptID: "again"}, "", []string{"a"})[0]
	prefaced := choresOf(task.Request{}, "Test", []string{"a"})[0]
	if named.PromptID == first[0].PromptID || prefaced.PromptID == first[0].PromptID || prefaced.Prompt != "Test\n\na" || prefaced.Session.Title != "a" {
		t.Errorf("with a name %+v, with a preface %+v", named, prefaced)
	}
}

func TestTheForecastCountsOnlyNewTasks(t *testing.T) {
	list := backlog.Backlog{Items: make([]string, 10), Ticked: 1, Ignored: []int{3, 9}}
	mentions(t, forecast(list, 3, limit.Limits{CostUSD: 0.5}), "Making 7 tasks, for at most $3.50", "Joining 3 tasks", "1 ticked item", "2 lines outside the list, from line 3")
	mentions(t, forecast(list, 0, limit.Limits{}.OrDefault()), "at most $20.00", "500 steps")
	mentions(t, forecast(list, 10, limit.Limits{CostUSD: 1}), "No new task")
}

func TestALandingMarksWhatNobodyHasReadOrTested(t *testing.T) {
	landed := task.Landed{Task: &store.Record{Session: "session-0123456789", Title: "Round", Tree: worktree.Tree{Isolated: true}}}
	landed.Closed = store.Closed{Applied: true, Files: make([]worktree.File, 2), Verdict: &store.Verdict{Status: store.Passed}}
	mentions(t, landedLines(landed), "01234567  Round", "landed · 2 files · NO CHECK") // a pass of protect alone
	landed.Task.Settings.Check = "make test"
	landed.Mended = true
	mentions(t, landedLines(landed), "check passed · CHANGED AGAIN")
	landed.Closed = store.Closed{Verdict: &store.Verdict{Status: store.Failed, Output: "FAIL"}}
	landed.Failure = remedy.From(errors.New("it broke"))
	mentions(t, landedLines(landed), "not landed", "it broke", "| FAIL", "dshbridge discard 01234567")
}

func TestInitNamesDroppedVariablesButNeverTheirValues(t *testing.T) {
	tried := task.Tried{Failure: &store.Verdict{Reason: "setup exited with code 1", Output: "E401", Denied: true}, NotCopied: []string{".env (ignored)"}}
	got := strings.Join(triedLines(tried, []string{"NPM_TOKEN=hush", "DEEPSEEK_API_KEY=hush", "EDITOR=token"}), "\n")
	mentions(t, got, "| E401", ".env (ignored)", "include:", "denied a write", "your NPM_TOKEN.")
	if strings.Contains(got, "hush") {
		t.Error(got)
	}
}
