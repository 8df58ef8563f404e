package setup

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"dshbridge/cmd/dshbridge/internal/configfile"
)

const (
	bridge   = "/bin/dshbridge"
	endpoint = "http://127.0.0.1:8090/mcp"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newHome(t *testing.T) string {
	home := t.TempDir()
	for _, name := range []string{"HOME", "APPDATA", "LOCALAPPDATA"} {
		t.Setenv(name, home)
	}
	for _, name := range []string{"PATH", "XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "HERMES_HOME", "GEMINI_CLI_HOME"} {
		t.Setenv(name, "")
	}
	return home
}

// request is for a client whose configuration holds the text.
func request(t *testing.T, home, client, text string) Request {
	t.Helper()
	r := Request{Client: Named(client, home), Home: home, Bridge: bridge, Out: &strings.Builder{}}
	must(t, configfile.Replace(r.Client.file(), text, false))
	return r
}

func register(t *testing.T, r Request) {
	t.Helper()
	_, err := r.Register()
	must(t, err)
}

func read(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

func TestEveryClientIsRegisteredOnceAndRemoved(t *testing.T) {
	for client, flags := range map[string]string{
		"claude": "3000", "codex": `3000", "--text-only`, "gemini": "3000", "opencode": "3000", "vscode": `3000", "--approvals", "human`,
		"hermes": `280", "--soft-errors", "--text-only`, "cursor": "50", "Claude Desktop": "50",
	} {
		t.Run(client, func(t *testing.T) {
			r := request(t, newHome(t), client, "")
			register(t, r)
			first := read(r.Client.file())
			if !strings.Contains(first, `"stdio", "--brief", "--wait", "`+flags+`"]`) || exists(r.Client.skillPath()) != (r.Client.skills != "") {
				t.Errorf("%s\n%s", r.Out, first)
			}
			if register(t, r); read(r.Client.file()) != first {
				t.Errorf("a second setup wrote %s", read(r.Client.file()))
			}
			must(t, r.Remove())
			must(t, r.Remove())
			if text := read(r.Client.file()); strings.Contains(text, "dsh") || exists(r.Client.skillPath()) {
				t.Errorf("%s\n%s", r.Out, text)
			}
		})
	}
}

func TestTheUsersOwnSettingsStay(t *testing.T) {
	codex := func(command, args, more string) string {
		return fmt.Sprintf("# mine\n[mcp_servers.dsh]\ncommand = %q\nargs = [\"%s\"]\n%s", command, strings.ReplaceAll(args, " ", `", "`), more)
	}
	const raised = "tool_timeout_sec = 3660\n"
	for name, c := range map[string]struct {
		before, after string
		flags         []string
		says          string
	}{
		"an earlier release's entry": {
			before: codex("/old/dshbridge", "stdio --wait 240 --approvals human", "disabled_tools = ['x'] # why\n"),
			after:  codex(bridge, "stdio --wait 240 --approvals human --brief", "disabled_tools = ['x'] # why\n"+raised)},
		"a lower limit": {
			before: codex(bridge, "stdio --brief --wait 3000", "tool_timeout_sec = 120.0\n"),
			after:  codex(bridge, "stdio --brief --wait 100", "tool_timeout_sec = 120.0\n")},
		"flags": {
			before: codex("/renamed", "stdio --wait=4m --brief=false --later x --log debug", raised), flags: []string{"--log", "error"},
			after: codex(bridge, "stdio --wait=4m --brief=false --later x --log error", raised)},
		"variables": {
			before: codex(bridge, "stdio", raised+"env = { DSH_MCP_WAIT_S = '9', DSH_MCP_BRIEF = 'off' }\n"),
			after:  codex(bridge, "stdio", raised+"env = { DSH_MCP_WAIT_S = '9', DSH_MCP_BRIEF = 'off' }\n")},
		"a wrapper": {
			before: codex("ssh", "host dshbridge stdio", raised), after: codex("ssh", "host dshbridge stdio --brief --wait 3000", raised), says: "through ssh"},
		"a wrapper, and flags before stdio": {
			before: codex("env", "dshbridge --log debug --wait 9 stdio", raised), flags: []string{"--log", "error"},
			after: codex("env", "dshbridge --log error --wait 9 stdio --brief", raised), says: "through env"},
		"a wrapper that names something else dshbridge": {
			before: codex("docker", "run --name dshbridge --rm image stdio", raised), after: codex("docker", "run --name dshbridge --rm image stdio --brief --wait 3000", raised)},
		"a wrapper, and no stdio": {
			before: codex("env", "DSH_MCP_HOME=/dshbridge dshbridge", raised), after: codex("env", "DSH_MCP_HOME=/dshbridge dshbridge stdio --brief --wait 3000", raised)},
		"another server": {
			before: codex("uvx", "dsh-mcp --x", raised), after: codex(bridge, "stdio --brief --wait 3000", raised), says: "old file is kept"},
		"too long a wait": {
			before: codex(bridge, "stdio --brief", "tool_timeout_sec = 60\n"), flags: []string{"--wait", "90"},
			after: codex(bridge, "stdio --brief --wait 90", "tool_timeout_sec = 60\n"), says: "after 60 s"},
	} {
		t.Run(name, func(t *testing.T) {
			r := request(t, newHome(t), "codex", c.before)
			r.Flags = parseFlags(c.flags)
			r.Client.flags = nil // TestEveryClientIsRegisteredOnceAndRemoved has them.
			register(t, r)
			if diff := cmp.Diff(c.after, read(r.Client.file())); diff != "" || !strings.Contains(fmt.Sprint(r.Out), c.says) {
				t.Errorf("%s(-want +got):\n%s", r.Out, diff)
			}
		})
	}
}

func TestAChangeOfTransportKeepsTheOldFile(t *testing.T) {
	const before = "[mcp_servers.dsh]\ncommand = 'dshbridge'\ntool_timeout_sec = 9\n[mcp_servers.dsh.env]\nA = 'b'\n"
	r := request(t, newHome(t), "codex", before)
	r.Endpoint = endpoint
	const kept = "[mcp_servers.dsh]\ntool_timeout_sec = 9\nurl = \"" + endpoint + "\"\n"
	for _, step := range [][2]string{
		{"", `bearer_token_env_var = "DSH_MCP_TOKEN"`},
		{"first", `http_headers.Authorization = "Bearer first"`},
		{`sec"ond\`, `http_headers.Authorization = "Bearer sec\"ond\\"`},
		{"", `http_headers.Authorization = "Bearer sec\"ond\\"`},
	} {
		r.Token = step[0]
		register(t, r)
		if diff := cmp.Diff(kept+step[1]+"\n", read(r.Client.file())); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
	if backups, _ := filepath.Glob(r.Client.file() + ".*"); len(backups) != 1 || read(backups[0]) != before {
		t.Errorf("backups: %v", backups)
	}
}

func TestHermesGetsTheCurrentToken(t *testing.T) {
	r := request(t, newHome(t), "hermes", "model: mine\n")
	must(t, configfile.Replace(r.Client.tokenFile, "export MCP_DSH_API_KEY=old\nOTHER=1", false))
	r.Endpoint, r.Token = endpoint, "it's-new"
	register(t, r)
	if env, config := read(r.Client.tokenFile), read(r.Client.file()); env != "MCP_DSH_API_KEY='it\\'s-new'\nOTHER=1" || !strings.Contains(config, "Bearer ${MCP_DSH_API_KEY}") {
		t.Errorf("%s\n%s", env, config)
	}
	if must(t, r.Remove()); read(r.Client.tokenFile) != "OTHER=1" {
		t.Errorf("left: %s", read(r.Client.tokenFile))
	}
}

func TestNothingIsWrittenAndNoSecretShown(t *testing.T) {
	const config = `{"mcpServers": {"dsh": {"command": "dshbridge", "args": ["--base-url", "h/?token=secret"], "env": {"A": "secret"}}}}`
	for name, c := range map[string]struct {
		client, text string
		change       func(*Request)
		says         string
	}{
		"a dry run":           {"claude", config, func(r *Request) { r.DryRun = true }, `"--brief"`},
		"a dry run, token":    {"claude", config, func(r *Request) { r.DryRun, r.Endpoint, r.Token = true, endpoint, "secret" }, "Bearer TOKEN"},
		"an unknown client":   {"claude", config, func(r *Request) { r.Client = Named("zed", r.Home) }, `"mcpServers"`},
		"a missing client":    {"claude", config, func(r *Request) { r.Client = Named("codex", r.Home) }, "Codex was not found"},
		"a broken file":       {"claude", config + "}", func(*Request) {}, "syntax error"},
		"a token to expand":   {"gemini", config, func(r *Request) { r.Endpoint, r.Token = endpoint, "a$secret" }, "token rotate"},
		"a path to expand":    {"gemini", config, func(r *Request) { r.Bridge = "/$x/dshbridge" }, "for a variable"},
		"HTTP, where none is": {"claude-desktop", config, func(r *Request) { r.Endpoint = endpoint }, "only stdio"},
	} {
		t.Run(name, func(t *testing.T) {
			r := request(t, newHome(t), c.client, c.text)
			path := r.Client.file()
			c.change(&r)
			serverArgs, err := r.Register()
			if said := fmt.Sprint(r.Out, serverArgs, err); !strings.Contains(said, c.says) || strings.Contains(said, "secret") || read(path) != c.text || exists(r.Client.skillPath()) {
				t.Errorf("%s\n%s", said, read(path))
			}
		})
	}
}

func TestTheSkillIsSharedUpdatedAndNeverTakenFromItsEditor(t *testing.T) {
	home := newHome(t)
	codex, gemini := request(t, home, "codex", ""), request(t, home, "gemini", "")
	path := codex.Client.skillPath()
	must(t, configfile.Replace(path, withChecksum("an earlier release's\n"), false))
	register(t, codex)
	register(t, gemini)
	if must(t, codex.Remove()); !strings.HasPrefix(read(path), skill) {
		t.Errorf("Gemini's skill is now %q", read(path))
	}
	edited := read(path) + "Mine.\n"
	must(t, configfile.Replace(path, edited, false))
	register(t, gemini)
	if must(t, gemini.Remove()); read(path) != edited {
		t.Errorf("the edited skill is now %q", read(path))
	}
}

func TestThePackagedClaudeDesktopHasItsOwnFile(t *testing.T) {
	home := newHome(t)
	dir := filepath.Join(home, "Packages", "Claude_abc", "LocalCache", "Roaming", "Claude")
	must(t, os.MkdirAll(dir, 0o700))
	if got := Named("claude-desktop", home).file(); filepath.Dir(got) != dir {
		t.Error(got)
	}
}

func TestALinkToTheBinaryIsRegistered(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs links")
	}
	self, err := os.Executable()
	must(t, err)
	link := filepath.Join(t.TempDir(), "dshbridge")
	must(t, os.Symlink(self, link))
	for invokedAs, path := range map[string]string{link: "", self: filepath.Dir(link)} {
		t.Setenv("PATH", path)
		if got, err := StablePath(invokedAs); got != link {
			t.Errorf("run as %s: %s, %v", invokedAs, got, err)
		}
	}
}
