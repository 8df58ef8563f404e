package check

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
)

const maxOutput = 16 << 10

// escapes matches the sequences of ECMA-48: control sequences, control strings such as titles and links, and short ones.
var escapes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:\x1b\[|\x{9b})[0-?]*[ -/]*[@-~]?|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|\x1b[ -/]*[0-~]`)
})

// plainTail gives the end of a command's output as a terminal would leave it, without colours.
func plainTail(output string) string {
	lines := strings.Split(escapes().ReplaceAllString(output, ""), "\n")
	for i, line := range lines {
		// A progress bar writes over its line after each carriage return.
		line = strings.TrimRight(line, "\r")
		line = line[strings.LastIndexByte(line, '\r')+1:]
		lines[i] = strings.Map(dropControl, line)
	}
	text := strings.Join(lines, "\n")
	if len(text) <= maxOutput {
		return text
	}
	return strings.ToValidUTF8(text[len(text)-maxOutput:], "")
}

func dropControl(r rune) rune {
	if unicode.IsControl(r) && r != '\t' {
		return -1
	}
	return r
}
