package setup

import (
	"errors"
	"io/fs"
	"strings"

	"dshbridge/cmd/dshbridge/internal/configfile"
	"dshbridge/internal/textfile"
)

// hermesTokenVariable is the name that Hermes derives from the server's.
const hermesTokenVariable = "MCP_DSH_API_KEY"

// storeToken replaces the token's line in a .env file. An empty token deletes it.
func storeToken(path, token string) error {
	before, err := textfile.Read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var after strings.Builder
	if token != "" {
		after.WriteString(hermesTokenVariable + "='" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(token) + "'\n")
	}
	for _, line := range configfile.Lines(string(before)) {
		if name, _, _ := strings.Cut(line, "="); strings.TrimSpace(strings.TrimPrefix(name, "export ")) != hermesTokenVariable {
			after.WriteString(line)
		}
	}
	if after.String() == string(before) {
		return nil
	}
	return configfile.Replace(path, after.String(), true)
}
