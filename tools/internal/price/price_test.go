package price

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dshbridge/dsh"
)

func load(t *testing.T, text string) (Table, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "prices.json")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

func TestCost(t *testing.T) {
	table, err := load(t, "\ufeff"+`{"models": {"Local": {"cacheHit": 0, "cacheMiss": 0, "output": 0}, "deepseek-v4-pro": {"cacheHit": 1, "cacheMiss": 2, "output": 4}}}`)
	if err != nil {
		t.Fatal(err)
	}
	usage := dsh.Usage{CacheRead: 1e6, Input: 1e5, CacheWrite: 1e5, Output: 1e4}
	for _, test := range []struct {
		models []string
		want   float64
		known  bool
	}{
		{nil, 0, true},
		{[]string{"deepseek-v4-flash"}, 0.078, true},
		{[]string{"", "deepseek-v4-flash"}, 0.156, true},
		{[]string{"deepseek-flash", "deepseek-v4-pro", "local"}, 1.518, true},
		{[]string{"deepseek-flash", "other"}, 0.078, false},
		{[]string{""}, 0, false},
	} {
		var turn dsh.TurnLog
		for _, model := range test.models {
			turn.Charges = append(turn.Charges, dsh.Charge{Model: model, Usage: usage})
		}
		if got, known := table.Cost([]dsh.TurnLog{turn}); Round(got) != test.want || known != test.known {
			t.Errorf("%q: %v, %v; want %v, %v", test.models, got, known, test.want, test.known)
		}
	}
	if got := Round(1e-8); got != 1e-6 {
		t.Errorf("a tiny cost is rounded to %v", got)
	}
}

func TestNoFileGivesTheListPrices(t *testing.T) {
	if table, err := Load(filepath.Join(t.TempDir(), "none")); err != nil || table["deepseek-v4-pro"] != (Price{0.044, 1.32, 3.96}) {
		t.Errorf("got %v, %v", table, err)
	}
}

func TestAnEmptyFileGivesTheListPrices(t *testing.T) {
	if table, err := load(t, "\r\n"); err != nil || !table.Has("deepseek-v4-pro") {
		t.Errorf("got %v, %v", table, err)
	}
}

func TestAFaultyFileGivesNoPrice(t *testing.T) {
	for text, want := range map[string]string{
		`{} {"models": {}}`:                  "after top-level value",
		`{"version": 2}`:                     "version 2",
		`{"m": {"output": 1}}`:               `unknown field "m"`,
		`{"models": {"m": {"output": 1}}}`:   `"m" needs`,
		`{"models": {"m": {"outputs": 1}}}`:  `unknown field "outputs"`,
		`{"models": {"m": {"output": 1},,}}`: "invalid character",
	} {
		if table, err := load(t, text); len(table) > 0 || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, %v; want %s", text, table, err, want)
		}
	}
}
