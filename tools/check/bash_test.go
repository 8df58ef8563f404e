package check

import (
	"os/exec"
	"runtime"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A verdict is what a script must give.
type verdict struct {
	text     string
	exitCode int
	output   string
}

func (v verdict) wantFrom(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	cmd.Dir = t.TempDir()
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	output := strings.Join(strings.Fields(string(out)), " ")
	if cmd.ProcessState.ExitCode() != v.exitCode || v.output != "*" && output != v.output {
		t.Errorf("%s\ngave %d and %q, want %d and %q", v.text, cmd.ProcessState.ExitCode(), output, v.exitCode, v.output)
	}
}

func TestWhatPassesInBash(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("DSH uses PowerShell here")
	}
	for _, v := range []verdict{
		{"echo a; echo b >&2; echo 'c' # done", 0, "a b c"},
		{"\uFEFF#!/bin/bash\r\necho a\r\necho b\r\n", 0, "a b"},
		{"echo é; (exit 3)\necho never", 3, "é"},
		{"cd /; x=1\necho $PWD $x $0 $#", 0, "/ 1 bash 0"},
		{"true\nno-such-command", 127, "bash: line 2: no-such-command: command not found"},
		{"set -eu\nf() { false; echo never; }\nf\necho never", 1, ""},
		{"cat; read -r line", 1, ""},

		{"(exit 3) | cat", 3, ""},
		{"true | (exit 4) |& cat\necho never", 4, ""},
		{"true | (exit 141)", 141, ""},
		{"yes | cat | head -1; echo b", 0, "y b"},
		{"time false | cat", 1, "*"},
		{"cat <<EOF | cat\na\nEOF\nfalse <<-'EOF' | cat\n\tb\n\tEOF\necho never", 1, "a"},
		{"cat <<EOF\na\nEOF\n>file\n2>&1 echo b | cat >&2", 0, "a b"},
		{"false \\\n | cat # why\necho never", 1, ""},
		{"echo a |\n cat\necho b \\\n\necho c", 0, "a b c"},

		{"false && true\necho never", 1, ""},
		{"true && false | cat && echo never", 1, ""},
		{"false | cat || exit 5", 5, ""},
		{"false || false | cat", 1, ""},
		{"false | cat || true\necho a", 0, "a"},
		{"(false; echo never)", 1, ""},
		{"{ false; echo never; } | cat", 1, ""},
		{"{ false | cat; } >log; echo never", 1, ""},
		{"(false; echo never) || true; echo a", 0, "a"},
		{"{ (exit 3); echo never & echo never; } || echo $?", 0, "3"},
		{"{ true; echo a & wait; cat <<EOF\nb\nEOF\n} || echo never", 0, "a b"},

		{"! true\necho never", 1, ""},
		{"! false | true", 1, ""},
		{"! yes | grep -q y", 1, ""},
		{"! echo a | grep b; echo c", 0, "c"},
		{"if false | true; then echo a; fi", 0, "a"},
		{"if false; then :; elif false; then :; else false; echo never; fi", 1, ""},
		{"while false | true; do echo a; break; done", 0, "a"},
		{"case a in a) false | cat; echo never;; esac", 1, ""},
		{"echo $(false | echo a)", 0, "a"},
		{"f() { false; echo a; }; f; if f; then trap g EXIT; fi; g() { false; echo b; }", 0, "a a b"},
		{"f() { false && return; (exit 3) | cat; echo never; }; g() { f; echo never; }; g || echo $?; g", 3, "3"},
		{"false & echo a", 0, "a"},

		{"for n in 1 2; do echo $n; [ $n = 2 ]; done", 1, "1"},
		{"for n in 1 2; do echo $n; [ $n = 2 ]; done >&2 || echo failed $?", 0, "1 failed 1"},
		{"printf '1\\n2\\n' | while read -r n; do [ $n = 2 ]; done", 1, ""},
		{"for n in 1 2; do [ $n = 2 ] && break; echo $n; done; echo a", 0, "1 a"},
		{"grep -q a /dev/null && { echo found; exit 1; }\necho a", 0, "a"},
		{"echo a | grep -q a && exit 7\necho never", 7, ""},
		{"false && exit 0\necho never", 1, ""},
		{"[[ a = a ]]\n((1))\nexport a=1 b\nlet a=2\nc=(1 2)\ndeclare -a d=(1)\ne=\necho $a", 0, "2"},
	} {
		script, err := scriptFor("bash", v.text)
		must(t, err)
		v.wantFrom(t, exec.CommandContext(t.Context(), "bash", "-c", script))
	}
}

func TestWhatCannotBeReadIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		" \n":                          "no command",
		"# make test":                  "no command",
		"true\necho 'a":                "2:6",
		"make &&":                      "must be followed",
		"a\x00":                        "NUL",
		strings.Repeat("a", maxText+1): "put it in a script",
	} {
		if _, err := scriptFor("bash", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q gave %v, want %q", text, err, want)
		}
	}
}
