package main

import (
	"encoding/json"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"dshbridge/dsh"
)

func TestControlCharactersAreSpelledOut(t *testing.T) {
	for text, want := range map[string]string{
		"a\x1b[2J\rb\x07\x7f":      `a\u001b[2J\u000db\u0007\u007f`,
		"\u009b\u202e\u2066\u2028": `\u009b\u202e\u2066\u2028`,
		"\U000e0041":               `\udb40\udc41`,
		"\x9b2K":                   "\ufffd2K",
		"修 é\t👩\u200d💻\r\nnext\n":  "修 é\t👩\u200d💻\nnext\n",
	} {
		if got := escapeControls(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestEscapedJSONKeepsItsValue(t *testing.T) {
	characters := rapid.OneOf(rapid.Rune(), rapid.RuneFrom([]rune("\\\"u\r\n\x7f\u0085\u009b\u202e\ufeff\U000e0041")))
	rapid.Check(t, func(t *rapid.T) {
		want, got := rapid.StringOf(characters).Draw(t, "text"), ""
		encoded, _ := json.Marshal(want)
		printed := escapeControls(string(encoded))
		if err := json.Unmarshal([]byte(printed), &got); err != nil || got != want || strings.ContainsAny(printed, "\x7f\u009b\u202e") {
			t.Fatalf("printed %q: %v", printed, err)
		}
	})
}

func TestFitLine(t *testing.T) {
	for text, want := range map[string]string{
		"ten  chars\n!": "ten cha...",
		" a\n\tb ":      "a b",
		"0123456789":    "0123456789",
		"宽宽宽宽宽宽":        "宽宽宽...",
		"\u202eabcde":   `\u202ea...`,
	} {
		if got := fitLine(text, 10); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestAMarkTakesNoColumnAndAJoinedEmojiTwo(t *testing.T) {
	for text, want := range map[string]int{"cafe\u0301": 4, "👩\u200d💻": 2, "宽a": 3} {
		if got := textColumns(text); got != want {
			t.Errorf("%q takes %d columns, want %d", text, got, want)
		}
	}
}

func TestARowFitsATerminalWithWideLettersAndUnjoinedEmoji(t *testing.T) {
	for text, want := range map[string]string{"ωωωω": "ωω", "👩\u200d💻a": "👩\u200d💻"} {
		if head, _ := cutAtColumn(text, 5); head != want {
			t.Errorf("%q is cut after %q", text, head)
		}
	}
}

func TestEveryRowOfTheAgentsWordsIsMarked(t *testing.T) {
	got := wrapRows("Reason:\n| a      Tool:\n| 宽宽宽宽\n| \t\t!\nour own words", 10)
	want := []string{"Reason:", "| a      ", "|+Tool:", "| 宽宽宽", "|+宽", "| ", "|+\t", "|+\t", "|+!", "our own w", "  ords"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestALogOfProgressNamesEachCallOnce(t *testing.T) {
	var log strings.Builder
	defer func(was io.Writer) { stderr = was }(stderr)
	stderr = &log
	screen := terminal{logged: map[string]string{}}
	calls := []dsh.ToolCall{{Name: "bash", Arguments: []byte(`{"command":"ls"}`)}, {Name: "read", Arguments: []byte(`{"path":"a"}`)}}
	for _, turn := range []dsh.Turn{{}, {}, {Number: 1, Calls: calls[:1]}, {Number: 1, Step: 2, Calls: calls[:1]}, {Number: 1, Step: 2, Calls: calls}} {
		screen.showTurn("", turn, "")
	}
	screen.showTurn("", dsh.Turn{Number: 1, Step: 2, Calls: calls}, "the check")
	screen.showTurn("", dsh.Turn{Number: 1, Step: 2, Calls: calls}, "")
	if want := "queued\nturn 1, step 1: bash ls\nturn 1, step 2: read a\nwaiting for the check\n"; log.String() != want {
		t.Errorf("got %q", &log)
	}
}
