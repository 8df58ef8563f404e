package backlog

import (
	"slices"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for name, c := range map[string]struct {
		text string
		want []string
	}{
		"bullets":            {"- a\n* b\n+ c\n• d\n-\te\n-\u00a0f\n-\n", []string{"a", "b", "c", "d", "e", "f"}},
		"numbers":            {" 9. a\n10) b\n(11) c\n12、d", []string{"a", "b", "c", "d"}},
		"boxes":              {"- [ ] a\n- [x] no\n  nor this\n1. [X] no\n-[ ] b\n[] c\n[x] no\n☐ d\n☑ no", []string{"a", "b", "c", "d"}},
		"a link is no box":   {"- [x](https://x.org) is down", []string{"[x](https://x.org) is down"}},
		"headings and rules": {"# Chores\n- a\n## More\n* * *\n- b\n---\nLast\n====\n- c", []string{"a", "b", "c"}},
		"continuations":      {"- a\n  more\n\n  and more\n- b\nwrapped\n\n\n- c", []string{"a\nmore\n\nand more", "b\nwrapped", "c"}},
		"sub-items":          {"1. a\n   - x\n     - y\n2. b\n\t- z", []string{"a\n- x\n  - y", "b\n- z"}},
		"an indented list":   {"    - a\n      more\n    - b", []string{"a\nmore", "b"}},
		"code":               {"- a\n  ```\n  - x\n  # y\n  ```\n- b\n\n~~~go\n- z\n~~~\n- c", []string{"a\n```\n- x\n# y\n```", "b\n\n~~~go\n- z\n~~~", "c"}},
		"tabs in code":       {"- a\n  ```make\n  all:\n  \tcc x\n  ```", []string{"a\n```make\nall:\n\tcc x\n```"}},
		"a pasted list":      {"```markdown\n- a\n- b\n```\n", []string{"a", "b"}},
		"comments":           {"- a\n<!--\n- no\n-->\n<!-- - no -->\n- b", []string{"a", "b"}},
		"front matter":       {"---\ntags:\n- no\n---\n- a", []string{"a"}},
		"Windows":            {"\ufeff- a  \r\n  more\r\n\r\n- b\r\n\x1a", []string{"a\nmore", "b"}},
		"from a web page":    {"-\u00a0[\u00a0]\u00a0a", []string{"a"}},
		"from grep":          {"\x1b[32m\x1b[K- a\x1b[m\n- b", []string{"a", "b"}},
		"old Mac":            {"- a\r- b\r", []string{"a", "b"}},
		"twins":              {"- a\n- a", []string{"a", "a"}},
		"lines":              {"# Chores\na\n\n#12 b\n--force c\n1.5 d\n**e**", []string{"a", "#12 b", "--force c", "1.5 d", "**e**"}},
		"lines with details": {"a\n  more\n  - x\nb", []string{"a\nmore\n- x", "b"}},
		"lines and a rule":   {"a\nb\n---\nc", []string{"a", "b", "c"}},
		"introduced lists":   {"To do:\n  - a\n  - b\nLater:\n  - c", []string{"a", "b", "c"}},
		"nothing":            {"\n# Chores\n", nil},
	} {
		got, err := Parse(c.text)
		if err != nil || !slices.Equal(got.Items, c.want) {
			t.Errorf("%s: %q, error %v", name, got.Items, err)
		}
	}
}

func TestWhatIsSkippedIsCounted(t *testing.T) {
	got, err := Parse("For Monday.\n\n- a\n- [x] b\n\nThanks!")
	if err != nil || len(got.Items) != 1 || got.Ticked != 1 || !slices.Equal(got.Ignored, []int{1, 6}) {
		t.Errorf("%+v, error %v", got, err)
	}
}

func TestRefusals(t *testing.T) {
	most := strings.Repeat("- a\n- [x] b\n", MostItems)
	if got, err := Parse(most); err != nil || len(got.Items) != MostItems {
		t.Errorf("%d items, error %v", len(got.Items), err)
	}
	for text, want := range map[string]string{most + "- a": "more than 1000", "- a\n```\n- b": "line 2", "- a\n\n<!-- - b": "line 3"} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want %s", err, want)
		}
	}
}
