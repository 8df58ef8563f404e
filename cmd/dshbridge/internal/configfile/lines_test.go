package configfile

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestEachLineKeepsItsEnd(t *testing.T) {
	for name, c := range map[string]struct{ before, after string }{
		"cr.yaml":        {"a: 1\rs:\r  o: 1\rt: 2\r", "a: 1\rs:\r  o: 1\r  k: 1\rt: 2\r"},
		"mixed.yaml":     {"a: 1\r\ns:\n  o: 1\rt: 2\n", "a: 1\r\ns:\n  o: 1\r  k: 1\r\nt: 2\n"},
		"doubled.yaml":   {"s:\r\r\n  o: 1\r\r\n", "s:\r\r\n  o: 1\r  k: 1\r\r\n"},
		"separator.yaml": {"a: \"x\u2028y\u0085z\"\ns:\n  o: \"x\u2029y\"\n", "a: \"x\u2028y\u0085z\"\ns:\n  o: \"x\u2029y\"\n  k: 1\n"},
		"empty.yaml":     {"# top\r\n{} # none\r\n", "# top\r\n# none\r\ns:\r\n  k: 1\r\n"},
		"null.yaml":      {"null", "s:\n  k: 1\n"},
		"markers.yaml":   {"---\r\na:\r\n-\r\n  b: 1\r\n...\r\n", "---\r\na:\r\n-\r\n  b: 1\r\ns:\r\n  k: 1\r\n...\r\n"},
		"mixed.toml":     {"a = '''\nx\r\n'''\r\n[s]\no = 1\r\n", "a = '''\nx\r\n'''\r\n[s]\no = 1\r\nk = 1\n"},
		"cr.json":        {"// top\r{\r  \"s\": {\r    \"k\": 0\r  }\r}\r", "// top\r{\r  \"s\": {\r    \"k\": 1\r  }\r}\r"},
		"mixed.json":     {"{\r\n  \"o\": {\n  },\n  \"t\": 1\r\n}\n", "{\r\n  \"o\": {\n  },\n  \"t\": 1,\r\n  \"s\": {\r\n    \"k\": 1\r\n  }\r\n}\n"},
	} {
		f, err := Read(write(t, name, c.before))
		must(t, err)
		if err := f.Set(1, "s", "k"); err != nil || f.Text() != c.after {
			t.Errorf("%s became %q: %v", name, f.Text(), err)
		}
	}
}

func TestWhatTheClientCannotReadIsRefused(t *testing.T) {
	for name, c := range map[string]struct{ text, says string }{
		"cr.toml":  {"a = 1\rb = 2\r", "CR alone"},
		"two.yaml": {"a: 1\n---\nb: 2\n", "second document"},
	} {
		if _, err := Read(write(t, name, c.text)); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAnyLineEndsGiveTheSameValues(t *testing.T) {
	for name, text := range map[string]string{
		"a.yaml": "# top\nm: |\n  one\n  two\ns:\n  dsh:\n    args:\n    - x # why\n  o: {}\nt: 1\n",
		"a.toml": "m = '''\none\n'''\n[s.dsh]\nargs = [\n 'x', # why\n]\n[o]\n[s.dsh.env]\nA = 1\n",
		"a.json": "// top\n{\n \"s\": {\n  \"dsh\": {\n   \"args\": [\n\"x\" // why\n]\n  }\n }\n}\n",
	} {
		ends := []string{"\n", "\r\n", "\r"}
		if name == "a.toml" {
			ends = ends[:2]
		}
		edit := func(text string) string {
			f, err := Read(write(t, name, text))
			must(t, err)
			must(t, f.Set([]string{"y"}, "s", "dsh", "args"))
			must(t, f.Set(1, "s", "dsh", "new"))
			return withLF(f.Text())
		}
		rapid.Check(t, func(r *rapid.T) {
			var varied strings.Builder
			for line := range strings.Lines(text) {
				varied.WriteString(strings.TrimSuffix(line, "\n") + rapid.SampledFrom(ends).Draw(r, "end"))
			}
			if got := edit(varied.String()); got != edit(text) {
				r.Fatalf("%q became %q", &varied, got)
			}
		})
	}
}
