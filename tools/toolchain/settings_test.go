package toolchain

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"dshbridge/dsh/dshtest/need"
)

func checkout(t *testing.T, name, text string) string {
	t.Helper()
	top := t.TempDir()
	if err := os.WriteFile(filepath.Join(top, name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return top
}

func utf16(order unicode.Endianness, text string) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

const clean = "setup: npm ci\ncheck: npm test -- café\ncheck_rounds: 0\nprotect:\n  - test/\n  - '*.snap'\nmax_steps: 80\nmax_minutes: 20\nmax_cost_usd: 0.5\ncheck_minutes: 45\ninclude: [.env]\n"

func TestSettingsReadTheSameHoweverTheyWereSaved(t *testing.T) {
	want := Settings{"npm ci", "npm test -- café", new(0), 45, []string{"test/", "*.snap"}, []string{".env"}, 80, 20, 0.5}
	for name, text := range map[string]string{
		"clean":             clean,
		"CRLF":              strings.ReplaceAll(clean, "\n", "\r\n"),
		"byte order mark":   "\ufeff" + clean,
		"UTF-16LE":          utf16(unicode.LittleEndian, clean),
		"UTF-16BE":          utf16(unicode.BigEndian, clean),
		"no-break spaces":   strings.ReplaceAll(clean, " ", "\u00a0"),
		"Latin-1 comment":   "# caf\xe9\n" + clean,
		"document markers":  "---\n" + clean + "---\n",
		"quoted numbers":    strings.NewReplacer("80", `"80"`, "0.5", "'0.50'").Replace(clean),
		"block of patterns": strings.Replace(clean, "\n  - test/\n  - '*.snap'", " |\n  test/\n\n  *.snap", 1),
		"command below":     strings.Replace(clean, "npm test --", ">\n  npm test --", 1),
	} {
		got, err := Read(checkout(t, SettingsFile, text))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestWhatIsLeftOutIsUnset(t *testing.T) {
	for _, top := range []string{
		t.TempDir(), checkout(t, SettingsFile, ""), checkout(t, SettingsFile, "# nothing yet\n"),
		checkout(t, SettingsFile, "check:\ncheck_rounds:\nprotect: []\nmax_steps: ~\nmax_minutes: null\n"),
	} {
		if got, err := Read(top); err != nil || !cmp.Equal(got, Settings{}) {
			t.Errorf("got %+v, %v", got, err)
		}
	}
}

func TestMistakesAreNamedWithTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"check: a\npermission: danger-full-access": `line 2: permission cannot be set here: anyone who can commit`,
		"isolate: false":                               "line 1: isolate cannot be set here",
		"notify: say":                                  "line 1: notify cannot be set here",
		"check_minutes: 0":                             "line 1: check_minutes must be a number above 0",
		"includes: [.env]":                             `line 1: unknown key "includes"`,
		"check:\n  echo lint\n  false":                 "line 3: YAML would join",
		"setup: a\r\n  b\r\ncheck: c":                  "line 2: YAML would join",
		"check: 'a\n  b'":                              "line 2: YAML would join",
		"check: \"a\n\n  b\n  c\"":                     "YAML would join",
		"check: a # a b\nsetup: >-\n  a\n\n  b\n  c\n": "line 6: YAML would join",
		"check: > # all\n  a\n  b":                     "line 3: YAML would join",
		"protect: &x\n  a\n  b\ncheck: *x":             "YAML would join",
		"check: a\n\ncheck: b":                         "line 3: check is already set in line 1",
		"check:npm test":                               "line 1: expected a key",
		"check: [a, b]":                                "line 1: check must be one command",
		"check: ! grep -r TODO .":                      "line 1: check starts with !",
		"protect:\n  - !keep.go":                       "line 1: protect starts with !",
		"check: caf\xe9":                               "line 1: check has a character that is not UTF-8",
		"check: a\nprotect:\n  - *.go":                 "line 3",
		"protect:\n\t- a":                              "line 2",
		"```yaml\ncheck: a\n```\n":                     "line 1: found character that cannot start any token. Remove the lines of the Markdown fence",
		"check: echo a: b":                             "line 1: mapping values",
		"setup: a\n\nprotect: *go\ncheck: b":           "line 3: unknown anchor",
		"setup: a\ncheck: \"a\" b\nmax_steps: 1":       "line 2: ",
		"setup: a\ncheck: 'a\nmax_steps: 1\n":          "line 2: ",
		"protect: [\n  a,\n]\nsetup:\n  - a\n - b\n#":  "line 6: ",
		"check_rounds: 11":                             "from 0 to 10",
		"max_steps: 1.5":                               "whole number",
		"max_steps: 0":                                 "from 1 to",
		"max_minutes: NaN":                             "above 0",
		"max_cost_usd: 0,5":                            `such as 0.5, not "0,5"`,
		strings.Repeat("#", maxSettingsSize+1):         "larger than 64 KiB",
	} {
		_, err := Read(checkout(t, SettingsFile, text))
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), SettingsFile) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func TestTheOtherExtensionIsNotPassedOver(t *testing.T) {
	if _, err := Read(checkout(t, ".dshbridge.yml", clean)); err == nil || !strings.Contains(err.Error(), "Rename") {
		t.Errorf("got %v", err)
	}
}

func TestALinkOutOfTheCheckoutIsNotRead(t *testing.T) {
	need.Symlinks(t)
	top := t.TempDir()
	if err := os.Symlink(filepath.Join(checkout(t, "other", "private: 1"), "other"), filepath.Join(top, SettingsFile)); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(top); err == nil || !strings.Contains(err.Error(), "inside the checkout") {
		t.Errorf("got %v", err)
	}
}

func TestCommandsThatYAMLKeepsApartAreRead(t *testing.T) {
	for text, want := range map[string]string{
		"check: |\n  a\n  b\n":           "a\nb",
		"check: >\n  a\n\n  b\n":         "a\nb",
		"check:\n  a b # why\n\n# more":  "a b",
		"check: 'it''s' # why":           "it's",
		`check: "a\nb"`:                  "a\nb",
		"{setup: x, check: a b}":         "a b",
		"setup: &same a\ncheck: *same\n": "a",
	} {
		got, err := Read(checkout(t, SettingsFile, text))
		if err != nil || got.Check != want {
			t.Errorf("%q: got %q, %v", text, got.Check, err)
		}
	}
}
