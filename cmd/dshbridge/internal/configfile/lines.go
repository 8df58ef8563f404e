package configfile

import (
	"slices"
	"strings"
)

// Lines splits text after each LF, CRLF or CR.
func Lines(text string) []string { return splitAfter(text, "\r\n") }

// splitAfter splits text after each of the characters in breaks, but never inside a CRLF.
func splitAfter(text, breaks string) (lines []string) {
	start := 0
	for i, r := range text {
		if strings.ContainsRune(breaks, r) && !strings.HasPrefix(text[i:], "\r\n") {
			end := i + len(string(r))
			lines = append(lines, text[start:end])
			start = end
		}
	}
	if start < len(text) {
		lines = append(lines, text[start:])
	}
	return lines
}

func withLF(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

// withEndsOf gives each line of edited, which has only LF, the end that it has in the original.
// A new line ends as the original's first one does.
func withEndsOf(original, edited string) string {
	before := Lines(original)
	after := Lines(edited)
	newEnd := "\n"
	if len(before) > 0 && strings.Contains(before[0], "\r") {
		newEnd = before[0][strings.IndexByte(before[0], '\r'):]
	}
	// The common tail is set aside first, or a new "}" would take the end of a later one.
	tail := len(original)
	for len(before) > 0 && len(after) > 0 && withLF(before[len(before)-1]) == after[len(after)-1] {
		tail -= len(before[len(before)-1])
		before = before[:len(before)-1]
		after = after[:len(after)-1]
	}
	for i, line := range after {
		at := slices.IndexFunc(before, func(old string) bool { return withLF(old) == line })
		if at < 0 {
			after[i] = strings.Replace(line, "\n", newEnd, 1)
			continue
		}
		after[i] = before[at]
		before = before[at+1:]
	}
	return strings.Join(after, "") + original[tail:]
}
