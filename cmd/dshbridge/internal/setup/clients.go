package setup

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"dshbridge/cmd/dshbridge/internal/configfile"
	"dshbridge/internal/textfile"
)

const (
	// TokenVariable holds the HTTP token, for the server and for most clients.
	TokenVariable = "DSH_MCP_TOKEN"

	// raisedLimit outlasts the longest timeout_s that a model may ask for.
	raisedLimit = 61 * time.Minute
)

// A Client is what setup knows of one MCP client.
type Client struct {
	Name, Title string
	aliases     []string
	program     string   // on PATH
	files       []string // where its configuration may be, the usual place first
	locksFile   bool     // while it writes, it holds a folder named after the file
	skills      string   // the folder of its skills, if it has one
	fault       error    // why the client does not start

	projectFiles []string                                      // from a project's folder; an entry there wins over the user's
	obstacle     func(config *configfile.File) (remedy string) // finds a setting that keeps it from using the entry
	laterForm    func(Client) Client                           // of the entry, which later versions read beside this one

	servers             string // the key that holds its servers; a dot separates two keys
	stdioType, httpType string // an entry's type, if it has one
	commandHoldsArgs    bool
	envKey, headersKey  string
	limit               time.Duration // on a call, by default; 0 for none
	limitKey            string        // in an entry
	limitUnit           time.Duration
	raiseLimit          bool
	flags               []Flag   // beside --brief and --wait
	tokenReference      string   // how a header names the token's variable
	tokenVariableKey    string   // or the key that names it
	tokenFile           string   // where the client keeps that variable, if not in its environment
	expands             []string // what it takes for the start of a variable
}

// Clients are the known ones, with the paths that they have for this user.
func Clients(home string) []Client {
	in := filepath.Join
	config, _ := os.UserConfigDir() // It fails only where there is no home either.
	sharedSkills := in(home, ".agents", "skills")
	claudeHome := cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), in(home, ".claude"))
	opencodeHome := in(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), in(home, ".config")), "opencode")
	hermesHome, hermesFault := hermesProfile(hermesRoot(home))
	softErrors := Flag{"soft-errors", "DSH_MCP_SOFT_ERRORS", []string{"--soft-errors"}}
	textOnly := Flag{"text-only", "DSH_MCP_TEXT_ONLY", []string{"--text-only"}}
	return []Client{{
		Name: "claude", Title: "Claude Code", aliases: []string{"claude-code"}, program: "claude",
		files: []string{claudeFile(home, claudeHome)}, locksFile: true, skills: in(claudeHome, "skills"),
		projectFiles: []string{".mcp.json"}, obstacle: func(config *configfile.File) string { return claudeObstacle(config, claudeHome) },
		servers: "mcpServers", stdioType: "stdio", httpType: "http", envKey: "env", headersKey: "headers",
		limitKey: "timeout", limitUnit: time.Millisecond,
		tokenReference: "${" + TokenVariable + "}", expands: []string{"${"},
	}, {
		Name: "codex", Title: "Codex", program: "codex",
		files: []string{in(cmp.Or(os.Getenv("CODEX_HOME"), in(home, ".codex")), "config.toml")}, skills: sharedSkills,
		projectFiles: []string{".codex/config.toml"},
		servers:      "mcp_servers", envKey: "env", headersKey: "http_headers",
		limit: 300 * time.Second, limitKey: "tool_timeout_sec", limitUnit: time.Second, raiseLimit: true,
		flags:            []Flag{textOnly}, // In code mode its model gets the whole result.
		tokenVariableKey: "bearer_token_env_var",
	}, {
		Name: "hermes", Title: "Hermes", program: "hermes",
		files: []string{in(hermesHome, "config.yaml")}, skills: in(hermesHome, "skills"),
		fault: hermesFault, obstacle: hermesObstacle,
		servers: "mcp_servers", envKey: "env", headersKey: "headers",
		limit: 300 * time.Second, limitKey: "timeout", limitUnit: time.Second,
		flags:          []Flag{softErrors, textOnly}, // Three errors in a row would block all tools, and its model gets both forms.
		tokenReference: "${" + hermesTokenVariable + "}", tokenFile: in(hermesHome, ".env"), expands: []string{"${"},
	}, {
		Name: "gemini", Title: "Gemini CLI", aliases: []string{"gemini-cli"}, program: "gemini",
		files: []string{in(cmp.Or(os.Getenv("GEMINI_CLI_HOME"), home), ".gemini", "settings.json")}, skills: sharedSkills,
		projectFiles: []string{".gemini/settings.json"}, obstacle: geminiObstacle,
		servers: "mcpServers", httpType: "http", envKey: "env", headersKey: "headers",
		limit: 600 * time.Second, limitKey: "timeout", limitUnit: time.Millisecond, raiseLimit: true,
		tokenReference: "${" + TokenVariable + "}", expands: []string{"$"},
	}, {
		Name: "vscode", Title: "VS Code", aliases: []string{"code", "vs-code"}, program: "code",
		files: []string{in(config, "Code", "User", "mcp.json"), in(config, "Code - Insiders", "User", "mcp.json")}, skills: sharedSkills,
		projectFiles: []string{".vscode/mcp.json"}, obstacle: vscodeObstacle,
		servers: "servers", stdioType: "stdio", httpType: "http", envKey: "env", headersKey: "headers",
		flags:          []Flag{{"approvals", "DSH_MCP_APPROVALS", []string{"--approvals", "human"}}}, // A person is always at hand.
		tokenReference: "${env:" + TokenVariable + "}", expands: []string{"${"},
	}, {
		Name: "cursor", Title: "Cursor", program: "cursor",
		files: []string{in(home, ".cursor", "mcp.json")}, skills: sharedSkills,
		projectFiles: []string{".cursor/mcp.json"},
		servers:      "mcpServers", stdioType: "stdio", envKey: "env", headersKey: "headers",
		limit:          time.Minute,
		tokenReference: "${env:" + TokenVariable + "}", expands: []string{"${"},
	}, {
		Name: "opencode", Title: "OpenCode", program: "opencode",
		files: opencodeFiles(opencodeHome), skills: sharedSkills,
		projectFiles: []string{"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"},
		obstacle:     opencodeObstacle, laterForm: opencode2,
		servers: "mcp", stdioType: "local", httpType: "remote", commandHoldsArgs: true, envKey: "environment", headersKey: "headers",
		limit: time.Minute, limitKey: "timeout", limitUnit: time.Millisecond, raiseLimit: true,
		tokenReference: "{env:" + TokenVariable + "}", expands: []string{"{env:", "{file:"},
	}, {
		Name: "claude-desktop", Title: "Claude Desktop",
		files: claudeDesktopFiles(config), obstacle: plainJSONObstacle,
		servers: "mcpServers", envKey: "env",
		limit: time.Minute,
	}}
}

// Named returns a known client, or else one that has no file and takes the most common form.
func Named(name, home string) Client {
	key := strings.NewReplacer(" ", "-", "_", "-").Replace(strings.ToLower(strings.TrimSpace(name)))
	for _, c := range Clients(home) {
		if c.Name == key || slices.Contains(c.aliases, key) {
			return c
		}
	}
	return Client{
		Name: name, Title: name, servers: "mcpServers", httpType: "http", envKey: "env", headersKey: "headers",
		limit: time.Minute, tokenReference: "TOKEN",
	}
}

// claudeFile prefers the file of Claude Code's early versions, as Claude Code does while it exists.
func claudeFile(home, claudeHome string) string {
	early := filepath.Join(claudeHome, ".config.json")
	if exists(early) {
		return early
	}
	return filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), home), ".claude.json")
}

// opencodeFiles are those that OpenCode merges for every project.
func opencodeFiles(dir string) []string {
	files := []string{filepath.Join(dir, "opencode.json"), filepath.Join(dir, "opencode.jsonc")}
	custom := os.Getenv("OPENCODE_CONFIG")
	if exists(custom) && !slices.Contains(files, custom) {
		files = append(files, custom)
	}
	return files
}

// opencode2 is the form that OpenCode 2 prefers. It reads the first form too, so a new entry has that one.
func opencode2(c Client) Client {
	c.servers = "mcp.servers"
	c.limitKey = "timeout.execution"
	return c
}

// hermesProfile returns the folder of the profile that `hermes profile use` has chosen.
func hermesProfile(root string) (string, error) {
	choice := filepath.Join(root, "active_profile")
	text, _ := textfile.Read(choice) // Hermes too skips a file that it cannot read.
	name := strings.ToLower(strings.TrimSpace(string(text)))
	isProfile := filepath.Base(filepath.Dir(filepath.Clean(root))) == "profiles"
	if isProfile || name == "" || name == "default" {
		return root, nil
	}
	dir := filepath.Join(root, "profiles", name)
	if filepath.Base(dir) != name || !exists(dir) {
		return root, fmt.Errorf("%s names the profile %q, which does not exist. Name another there, or delete that file", choice, name)
	}
	return dir, nil
}

func hermesRoot(home string) string {
	if dir := os.Getenv("HERMES_HOME"); dir != "" {
		return dir
	}
	if dir := filepath.Join(home, ".hermes"); runtime.GOOS != "windows" || exists(dir) && !exists(filepath.Join(os.Getenv("LOCALAPPDATA"), "hermes")) {
		return dir
	}
	return filepath.Join(os.Getenv("LOCALAPPDATA"), "hermes")
}

// claudeDesktopFiles prefers the folder of the packaged Windows build, which reads no other once it has one.
func claudeDesktopFiles(config string) []string {
	const name = "claude_desktop_config.json"
	if packages := filepath.Join(os.Getenv("LOCALAPPDATA"), "Packages"); filepath.IsAbs(packages) {
		entries, _ := os.ReadDir(packages)
		for _, entry := range entries {
			if dir := filepath.Join(packages, entry.Name(), "LocalCache", "Roaming", "Claude"); strings.HasPrefix(entry.Name(), "Claude_") && exists(dir) {
				return []string{filepath.Join(dir, name)}
			}
		}
	}
	return []string{filepath.Join(config, "Claude", name)}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
