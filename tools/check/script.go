package check

import (
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"runtime"
	"strings"
)

// maxText keeps the script within the length of a command line on Windows.
const maxText = 16 << 10

var errNoCommand = errors.New("it has no command")

// Validate refuses a command that cannot be read as a script of this system's shell.
// Only PowerShell can parse its language, so on Windows a syntax error is found when the command runs.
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
	if dialect == "pwsh" {
		return powerShellScript(text), nil
	}
	return bashScript(text)
}

//go:embed strict.ps1
var strictPowerShell string

// powerShellScript passes the text in base64, which no code page or rule of quoting on the way can change.
func powerShellScript(text string) string {
	return fmt.Sprintf("$__encoded = '%s'\n%s", base64.StdEncoding.EncodeToString([]byte(text)), strictPowerShell)
}
