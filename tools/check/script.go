package check

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
)

// maxText keeps the script within the length of a command line on Windows.
const maxText = 16 << 10

var errNoCommand = errors.New("it has no command")

// Validate refuses a command that cannot be read as a script of this system's shell.
func Validate(text string) error {
	dialect := "bash"
	if runtime.GOOS == "windows" {
		dialect = "pwsh"
	}
	_, err := scriptFor(dialect, text)
	return err
}

// scriptFor gives the script that runs text, and exits 0 only if all of it passed.
func scriptFor(dialect, text string) (string, error) {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n")
	switch {
	case strings.TrimSpace(text) == "":
		return "", errNoCommand
	case strings.ContainsRune(text, 0):
		return "", errors.New("it has a NUL character")
	case len(text) > maxText:
		return "", fmt.Errorf("it has %d bytes, and the limit is %d: put it in a script, and give the command that runs that", len(text), maxText)
	}
	return bashScript(text)
}
