package worktree

import (
	"path/filepath"
	"strings"
	"testing"

	"dshbridge/dsh/dshtest/need"
)

func TestProtectionPatterns(t *testing.T) {
	f := setUp(t, `git init -q; mkdir -p pkg 'app/[id]'`)
	files := strings.Fields("a.txt a_test.go app/[id]/p.ts f1.txt pkg/a.txt pkg/b_test.go pkg/tests/t.js tests/t.py tests/new/u.py")
	for _, c := range []struct{ folder, patterns, want string }{
		{"", "a.*", "a.txt pkg/a.txt"},
		{"", "/a.txt", "a.txt"},
		{"", "./a.txt", "a.txt"},
		{"", f.dir + "/a.txt", "a.txt"},
		{"", "*_test.go", "a_test.go pkg/b_test.go"},
		{"", "**/*_test.go", "a_test.go pkg/b_test.go"},
		{"", "tests/", "pkg/tests/t.js tests/t.py tests/new/u.py"},
		{"", "tests/**", "tests/t.py tests/new/u.py"},
		{"", "tests/*.py", "tests/t.py"},
		{"", "/tests\n!tests/new", "tests/t.py"},
		{"", "t.{js,py}", "pkg/tests/t.js tests/t.py"},
		{"", "f1.txt, t.py", "f1.txt tests/t.py"},
		{"", "[!a]_test.go", "pkg/b_test.go"},
		{"", "f[[:digit:]].txt", "f1.txt"},
		{"", "app/[id]/p.ts", "app/[id]/p.ts"},
		{"pkg", "a.txt\ntests", "pkg/a.txt pkg/tests/t.js"},
		{"pkg", "../a.txt", "a.txt"},
		{"pkg", "pkg/tests", "pkg/tests/t.js"},
		{"app/[id]", "*", "app/[id]/p.ts"},
	} {
		patterns, err := ParseProtection(filepath.Join(f.dir, c.folder), []string{c.patterns})
		must(t, err)
		got, err := (&Tree{Dir: t.TempDir()}).protectedAmong(t.Context(), patterns.rules(), files)
		must(t, err)
		if strings.Join(got, " ") != c.want {
			t.Errorf("%q in %q protects %q, want %q", c.patterns, c.folder, got, c.want)
		}
	}
	for _, malformed := range []string{"a[", "f[[:number:]].txt"} {
		_, err := ParseProtection(f.dir, []string{malformed})
		failsWith(t, err, "no pattern")
	}
}

func TestOnlyAPatternThatNamesAnIgnoredFileProtectsIt(t *testing.T) {
	need.Programs(t, "git")
	ignored := strings.Fields(".env node_modules/ tests/__pycache__/ tests/conftest.py")
	task := &Tree{Dir: t.TempDir()}
	for patterns, want := range map[string]string{
		"tests/ tests/** tests/* *":     "",
		".env":                          ".env",
		"*.py":                          "tests/conftest.py",
		"node_modules/**":               "node_modules/",
		"node_modules/jest/ !.env":      "node_modules/jest",
		"node_modules/*/package.json x": "node_modules",
		"node_modules/jest/b*.js":       "node_modules/jest",
		"node_*/jest":                   "",
	} {
		parsed, err := ParseProtection(task.Dir, strings.Fields(patterns))
		must(t, err)
		got, err := task.namedAmong(t.Context(), parsed.rules(), ignored)
		must(t, err)
		if strings.Join(got, " ") != want {
			t.Errorf("%s names %q, want %q", patterns, got, want)
		}
	}
}

func (f *fixture) protect(task *Tree, written ...string) {
	f.Helper()
	patterns, err := ParseProtection(task.Source, written)
	must(f, err)
	must(f, task.Protect(f.Context(), patterns))
}

const protectable = `mkdir tests; seq 9 > tests/t;` + committed + `printf '.env\n*.pyc\n' >> .gitignore; echo key > .env;`

func TestViolationsLastUntilRestored(t *testing.T) {
	inCopyAndInPlace(t, func(t *testing.T, isolate bool) {
		f := setUp(t, protectable)
		task, err := f.start(f.dir, isolate, CopyOptions{Include: []string{".env"}})
		must(t, err)
		f.protect(task, "tests/", ".env")
		f.turn(task, `echo x | tee -a a tests/t tests/t.pyc .env .dshbridge.yaml`)
		want := []string{".dshbridge.yaml", ".env", "tests/t"}
		equal(t, want, f.inspect(task).Violations)
		f.command(task, `:`)
		f.turn(task, `:`)
		equal(t, want, f.inspect(task).Violations)
		f.turn(task, `git checkout -q tests; echo key > .env; rm .dshbridge.yaml`)
		equal(t, nil, f.inspect(task).Violations)

		f.command(task, `echo generated | tee -a .env tests/snapshot`)
		f.turn(task, `echo y >> a`)
		equal(t, nil, f.inspect(task).Violations)
	})
}

func TestTheUsersEditOfAProtectedFileIsNoViolation(t *testing.T) {
	f := setUp(t, protectable)
	task := f.begin("", false)
	f.protect(task, "tests/", ".env")
	f.turn(task, `echo x >> a`)
	f.sh(f.dir, `echo mine | tee -a tests/t tests/new .env`)
	equal(t, nil, f.inspect(task).Violations)
	f.turn(task, `echo y >> a`)
	equal(t, nil, f.inspect(task).Violations)

	f.turn(task, `echo x | tee -a tests/new .env`)
	equal(t, []string{".env", "tests/new"}, f.inspect(task).Violations)
	f.sh(f.dir, `edit /x/d tests/new; edit /x/d .env`)
	equal(t, nil, f.inspect(task).Violations)
}
