package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

var recordAs = flag.String("record", "", "write this build's record, under the name of its release")

// The rest of a release's record is checked where it is kept. This part needs the parser.
func TestReleasedCommandsAreKept(t *testing.T) {
	const records, file = "../../conformance/released/testdata", "commands.txt"
	lines := commandFacts("dshbridge", newParser(new(commandLine)).Model.Node)
	if *recordAs != "" {
		if err := os.WriteFile(filepath.Join(records, *recordAs, file), []byte(strings.Join(lines, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	releases, err := os.ReadDir(records)
	if err != nil {
		t.Fatal(err)
	}
	for _, release := range releases {
		recorded, err := os.ReadFile(filepath.Join(records, release.Name(), file))
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(recorded)) {
			if line = strings.TrimSpace(line); !slices.Contains(lines, line) && !takesAnyWordNow(lines, line) && !requiresNothingNow(lines, line) {
				t.Errorf("gone or changed since %s: %s", release.Name(), line)
			}
		}
	}
}

// takesAnyWordNow reports whether a recorded word of an enum is still taken, because there is no enum any more.
func takesAnyWordNow(lines []string, recorded string) bool {
	name, word, _ := strings.Cut(recorded, " takes ")
	return word != "several" && slices.Contains(lines, name+" takes any word")
}

func requiresNothingNow(lines []string, recorded string) bool {
	name, _, _ := strings.Cut(recorded, " requires ")
	return slices.Contains(lines, name+" requires []")
}

// commandFacts gives a line for each thing that a script may rely on, of a command and those below it.
func commandFacts(command string, node *kong.Node) []string {
	var required []string
	for _, value := range slices.Concat(node.Positional, flagValues(node.Flags)) {
		if value.Required {
			required = append(required, value.Name)
		}
	}
	lines := []string{fmt.Sprintf("%s requires %v", command, required)}
	if node.DefaultCmd != nil {
		lines = append(lines, command+" defaults to "+node.DefaultCmd.Name)
	}
	for i, argument := range node.Positional {
		lines = append(lines, valueFacts(fmt.Sprint(command, " argument ", i+1), argument)...)
	}
	for _, f := range node.Flags {
		name := command + " --" + f.Name
		lines = append(lines, valueFacts(name, f.Value)...)
		if f.Short != 0 {
			lines = append(lines, fmt.Sprintf("%s is also -%c", name, f.Short))
		}
		for _, variable := range f.Envs {
			lines = append(lines, name+" is also $"+variable)
		}
	}
	for _, child := range node.Children {
		lines = append(lines, commandFacts(command+" "+child.Name, child)...)
	}
	return lines
}

func flagValues(flags []*kong.Flag) (values []*kong.Value) {
	for _, f := range flags {
		values = append(values, f.Value)
	}
	return values
}

func valueFacts(name string, value *kong.Value) []string {
	lines := []string{name + " takes a value"}
	switch {
	case value.IsBool():
		lines[0] = name + " is a switch"
	case value.IsSlice():
		lines = append(lines, name+" takes several")
		if value.Tag.Sep == -1 { // a comma is part of the word
			lines = append(lines, name+" takes any word")
		}
	case value.Enum == "" && value.Target.Type() == reflect.TypeFor[string]():
		lines = append(lines, name+" takes any word")
	}
	if value.Default != "" {
		lines = append(lines, name+" defaults to "+value.Default)
	}
	for word := range strings.FieldsFuncSeq(value.Enum, func(r rune) bool { return r == ',' }) {
		lines = append(lines, name+" takes "+word)
	}
	return lines
}
