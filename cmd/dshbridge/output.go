package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/mattn/go-runewidth"
	"golang.org/x/term"
)

// Commands print through these two, so that no text of an agent's, a plugin's or a server's can drive a terminal.
// They escape as JSON does, so JSON that passes through them stays valid and keeps its value.
var stdout, stderr io.Writer = escapingWriter{os.Stdout}, escapingWriter{os.Stderr}

// warn prints each warning in a line of its own.
func warn(warnings ...string) {
	for _, warning := range warnings {
		if warning != "" {
			fmt.Fprintln(stderr, "Warning:", oneLine(warning))
		}
	}
}

// dataOut is standard output for an answer or a patch: a pipe or a file gets the exact bytes.
func dataOut() io.Writer {
	if stdoutIsTerminal() {
		return stdout
	}
	return os.Stdout
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func stdoutIsTerminal() bool { return isTerminal(os.Stdout) }

func showsColour() bool {
	return stdoutIsTerminal() && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && enableColour(os.Stdout)
}

func stderrIsTerminal() bool { return isTerminal(os.Stderr) }

// screenSize is that of standard error, or the smallest common one if it is no terminal.
func screenSize() (columns, rows int) {
	columns, rows, err := term.GetSize(int(os.Stderr.Fd()))
	if err != nil || columns == 0 || rows == 0 {
		return 80, 24
	}
	return columns, rows
}

// eraseLine overwrites the start of the cursor's line with spaces, which an old Windows console understands too.
func eraseLine(columns int) { fmt.Fprint(os.Stderr, "\r"+strings.Repeat(" ", columns)+"\r") }

type escapingWriter struct{ to io.Writer }

func (w escapingWriter) Write(text []byte) (int, error) {
	if _, err := io.WriteString(w.to, escapeControls(string(text))); err != nil {
		return 0, err
	}
	return len(text), nil
}

// escapeControls spells out the characters that move a cursor, hide text or reorder it, and replaces invalid UTF-8.
// It keeps the two joiners, which emoji and some scripts need.
func escapeControls(text string) string {
	var out strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if strings.ContainsRune("\n\t\u200c\u200d", r) || !unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

// oneLine keeps the agent's words, or a file's name, from starting a line that could pass for ours.
func oneLine(text string) string { return escapeControls(strings.Join(strings.Fields(text), " ")) }

// fitLine makes any text into one line of at most that many columns, for a cell of a table or a line of progress.
func fitLine(text string, columns int) string {
	return runewidth.Truncate(oneLine(text), columns, "...")
}

func textColumns(line string) int { return runewidth.StringWidth(line) }

// cutAtColumn splits a line where it could pass that many columns. The head has at least one character.
// It assumes the widest terminal, which joins no emoji, so that no agent's text can make a row wrap.
func cutAtColumn(line string, columns int) (head, rest string) {
	const tabColumns = 8
	widest := runewidth.Condition{EastAsianWidth: true}
	for i, r := range line {
		if r == '\t' {
			columns -= tabColumns
		} else {
			columns -= max(1, widest.RuneWidth(r))
		}
		if columns < 0 && i > 0 {
			return line[:i], line[i:]
		}
	}
	return line, ""
}

// printColoured prints a line of a patch. Only the colour, an SGR parameter of ours, is not escaped.
func printColoured(colour, line string) {
	fmt.Fprintf(os.Stdout, "\x1b[%sm%s\x1b[m\n", colour, escapeControls(line))
}
