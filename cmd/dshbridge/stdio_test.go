package main

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTheShortGrammarAgreesWithTheWholeOne(t *testing.T) {
	t.Setenv("DSH_MCP_LOG", "debug")
	for line, want := range map[string]bool{
		"": true, "stdio": true, "stdio --brief --wait 3000": true, "--state-dir ~/x stdio --brief=false": true, "--default-session tasks": true,
		"tasks": false, "--brief tasks": false, "--check": false, "stdio --help": false, "-h": false, "--version": false, "stdio --wait x": false,
	} {
		got, isStdio := parseStdio(strings.Fields(line))
		if isStdio != want {
			t.Errorf("%q is taken for stdio: %v", line, isStdio)
		}
		if !isStdio {
			continue
		}
		var whole commandLine
		parsed, err := newParser(&whole).Parse(strings.Fields(line))
		if err != nil || parsed.Command() != "stdio" || !cmp.Equal(got, whole.flags) {
			t.Errorf("%q: %v\n%s", line, err, cmp.Diff(whole.flags, got))
		}
	}
}
