package rig

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
)

// A Result is a tool's result, with the keys that many tests read. At reads any other.
type Result struct {
	OK                            bool
	Status, Error, Code, Next     string
	SessionID, PromptID           string
	AssistantText, WorkspacePath  string
	Text, Diff, NextCursor        string
	Turn, OmittedChars            int
	CacheHitRate                  float64
	Usage, SubagentUsage          Usage
	UsageChunks                   []Usage
	PendingApprovals              []Approval
	PendingQuestions              []Questionnaire
	Background                    []struct{ Kind, ID, Label string }
	Sessions                      []struct{ ID, Status string }
	Files                         []File
	Changes                       struct{ Files []File }
	ArchivedSessionIDs, NotCopied []string

	Raw string `json:"-"` // the text as it came
	t   *testing.T
}

// Usage counts tokens.
type Usage struct{ InputTokens, OutputTokens, CacheReadTokens, CacheWriteTokens int }

// Approval is a pending one.
type Approval struct {
	SessionID, ApprovalID, RPCID string
	Arguments                    json.RawMessage
}

// Questionnaire is a pending one.
type Questionnaire struct{ SessionID, QuestionID string }

// File is one that a task changed.
type File struct {
	Path, Status   string
	Added, Removed int
}

// ParseResult reads a result's text.
func ParseResult(t *testing.T, text string) Result {
	t.Helper()
	r := Result{Raw: text, t: t}
	if err := json.Unmarshal([]byte(text), &r); err != nil {
		t.Fatalf("%v in the result %.2000s", err, text)
	}
	return r
}

// resultOf also holds each result to the rules that are common to all.
func resultOf(t *testing.T, raw json.RawMessage) Result {
	t.Helper()
	var envelope struct {
		Content           []struct{ Text string }
		StructuredContent any
		IsError           bool
	}
	if json.Unmarshal(raw, &envelope) != nil || len(envelope.Content) != 1 {
		t.Fatalf("want one piece of content: %.2000s", raw)
	}
	r := ParseResult(t, envelope.Content[0].Text)
	Same(t, "structuredContent", envelope.StructuredContent, r.At(""))
	isError := !r.OK
	briefTurn := r.Status != "" && r.At("turnPending") == nil && r.Code == "" && !r.OK
	if briefTurn {
		return r.require(envelope.IsError == (r.Status == "failed" || r.Status == "interrupted") && r.Next != "", "isError by the status, and next")
	}
	if r.At("turnPending") != nil {
		isError = r.Status == "failed" || r.Status == "interrupted"
		r.Has("ok", r.Status == "completed").Has("turnPending", r.Status == "running" || strings.HasPrefix(r.Status, "awaiting-"))
		r.require(r.OK || r.Next != "", "next")
	}
	isLanding := r.At("turnPending") == nil && (r.Status != "" && r.Status == r.Code || r.Code == "not-landed")
	if isLanding {
		isError = false
		r.require(r.Next != "", "next")
	}
	r.require(envelope.IsError == isError, "isError to be "+strconv.FormatBool(isError))
	return r.require(r.OK || r.Error != "" && r.Code != "", "error and code")
}

func (r Result) require(holds bool, what string) Result {
	r.t.Helper()
	if !holds {
		r.t.Fatalf("want %s, got %.3000s", what, r.Raw)
	}
	return r
}

// At is the value at a path of exact keys and indexes, such as others.0.status, or nil.
// A # is a list's length.
func (r Result) At(path string) (value any) {
	_ = json.Unmarshal([]byte(r.Raw), &value) // ParseResult has checked it.
	for key := range strings.FieldsFuncSeq(path, func(c rune) bool { return c == '.' }) {
		list, isList := value.([]any)
		object, _ := value.(map[string]any)
		value = object[key]
		if i, err := strconv.Atoi(key); err == nil && i < len(list) {
			value = list[i]
		} else if key == "#" && isList {
			value = len(list)
		}
	}
	return value
}

// Has checks the value at a path.
func (r Result) Has(path string, want any) Result {
	r.t.Helper()
	if got := JSON(r.At(path)); got != JSON(want) {
		r.t.Errorf("%s is %.500s, want %s, in %.2000s", path, got, JSON(want), r.Raw)
	}
	return r
}

// HasKeys checks that paths, separated by spaces, have values.
func (r Result) HasKeys(paths string) Result {
	r.t.Helper()
	for path := range strings.FieldsSeq(paths) {
		r.require(r.At(path) != nil, path)
	}
	return r
}

// Succeeds requires ok.
func (r Result) Succeeds() Result {
	r.t.Helper()
	return r.require(r.OK, "ok")
}

// Fails requires an error that has all the words.
func (r Result) Fails(words ...string) Result {
	r.t.Helper()
	Mentions(r.t, r.require(!r.OK, "a failure").Error, words...)
	return r
}

// Is requires a turn's status.
func (r Result) Is(status string) Result {
	r.t.Helper()
	return r.require(r.Status == status, "status "+status)
}

// Says requires a completed turn with this answer.
func (r Result) Says(text string) Result {
	r.t.Helper()
	return r.Is("completed").Has("assistantText", text)
}

// Fits checks the size of the result's text.
func (r Result) Fits(limit int) Result {
	r.t.Helper()
	if len(r.Raw) > limit {
		r.t.Errorf("%d bytes, want at most %d: %.3000s", len(r.Raw), limit, r.Raw)
	}
	return r
}

// Approval requires a turn that waits for one, and returns the first.
func (r Result) Approval() Approval {
	r.t.Helper()
	return r.Is("awaiting-approval").require(len(r.PendingApprovals) > 0, "an approval").PendingApprovals[0]
}

// Question requires a pending questionnaire, and returns the first.
func (r Result) Question() Questionnaire {
	r.t.Helper()
	return r.require(len(r.PendingQuestions) > 0, "a question").PendingQuestions[0]
}
