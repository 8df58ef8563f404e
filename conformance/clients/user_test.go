package clients

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"dshbridge/conformance/internal/rig"
	"dshbridge/dsh/dshtest"
)

const (
	claudeVersion   = "2.1.358"
	codexVersion    = "0.177.3"
	geminiVersion   = "0.72.0"
	hermesVersion   = "0.19.0"
	opencodeVersion = "1.19.5"
)

// unattended runs one turn of each client, with the bridge's tools allowed.
var unattended = map[string][]string{
	"claude":   {"--print", "Begin.", "--allowedTools", "mcp__dsh"},
	"gemini":   {"--prompt", "Begin.", "--model", "scripted", "--yolo"},
	"hermes":   {"--oneshot", "Begin."},
	"opencode": {"run", "Begin.", "--model", "anthropic/scripted"},
	"codex": {
		"exec", "Begin.", "--skip-git-repo-check",
		"-c", `mcp_servers.dsh.default_tools_approval_mode="approve"`,
		"-c", "mcp_servers.dsh.required=true", // On a busy machine Codex would start without the tools.
	},
}

const codexConfig = `model = "scripted"
model_provider = "scripted"
chatgpt_base_url = "%s"
check_for_update_on_startup = false
analytics = { enabled = false }
feedback = { enabled = false }
otel = { metrics_exporter = "none" }
features = { apps = false, plugins = false, daemon_auto_start = false, daemon_updates = false, unbounded_connection_retries = false }
model_providers = { scripted = { name = "scripted", base_url = "%[1]s/v1", wire_api = "responses" } }
`

// On a busy machine Hermes would start without the tools after its usual 1.5 s.
const hermesConfig = `model: {provider: custom, default: scripted, base_url: "%s/v1", api_key: scripted, context_length: 1000000}
security: {tirith_enabled: false, allow_lazy_installs: false}
mcp_discovery_timeout: 60
`

const (
	geminiConfig = `{
  // A comment of the user's.
  "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": false}},
  "privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdate": false}
}`
	opencodeConfig = `{"autoupdate": false, "provider": {"anthropic": {"options": {"baseURL": "%s/v1"}, "models": {"scripted": {}}}},}`
)

// A user has a home of their own, and the bridge.
type user struct {
	*testing.T
	home     string
	env      []string
	programs map[string]string
	model    *model
}

func newUser(t *testing.T, home string) *user {
	t.Helper()
	bridge, err := dshtest.Binary(t.Context())
	rig.Must(t, err)
	return &user{T: t, home: home, env: dshtest.HomeEnv(home), programs: map[string]string{"dshbridge": bridge}}
}

// newClientUser also has the real clients.
func newClientUser(t *testing.T, host *dshtest.Host) *user {
	t.Helper()
	node, err := dshtest.Node(t.Context())
	rig.Must(t, err)
	bin, err := dshtest.NPM(t.Context(), "clients-"+claudeVersion+"-"+codexVersion, "@anthropic-ai/claude-code@"+claudeVersion, "@openai/codex@"+codexVersion)
	rig.Must(t, err)
	more, err := dshtest.NPM(t.Context(), "clients-"+geminiVersion+"-"+opencodeVersion, "@google/gemini-cli@"+geminiVersion, "opencode-ai@"+opencodeVersion)
	rig.Must(t, err)
	python, err := dshtest.Pip(t.Context(), "hermes-"+hermesVersion, "hermes-agent[mcp]=="+hermesVersion)
	rig.Must(t, err)
	u := newUser(t, host.Folder())
	u.programs["hermes"] = filepath.Join(python, "hermes")
	u.programs["gemini"], u.programs["opencode"] = filepath.Join(more, "gemini"), filepath.Join(more, "opencode")
	u.model = startModel(t)
	u.programs["claude"], u.programs["codex"] = filepath.Join(bin, "claude"), filepath.Join(bin, "codex")
	u.env = append(u.env,
		"PATH="+strings.Join([]string{node, bin, os.Getenv("PATH")}, string(os.PathListSeparator)), "TMPDIR="+host.Folder(),
		"HTTP_PROXY="+u.model.url, "HTTPS_PROXY="+u.model.url, "NO_PROXY=127.0.0.1,localhost",
		"ANTHROPIC_BASE_URL="+u.model.url, "ANTHROPIC_API_KEY=scripted", "ENABLE_TOOL_SEARCH=false",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1",
		"GOOGLE_GEMINI_BASE_URL="+u.model.url, "GEMINI_API_KEY=scripted",
		"OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1")
	u.write(".codex/config.toml", fmt.Sprintf(codexConfig, u.model.url))
	u.write(".hermes/config.yaml", fmt.Sprintf(hermesConfig, u.model.url))
	u.write(".gemini/settings.json", geminiConfig)
	u.write(".config/opencode/opencode.jsonc", fmt.Sprintf(opencodeConfig, u.model.url))
	return u
}

func (u *user) write(name, text string) {
	path := filepath.Join(u.home, name)
	rig.Must(u.T, os.MkdirAll(filepath.Dir(path), 0o700))
	rig.Must(u.T, os.WriteFile(path, []byte(text), 0o600))
}

func (u *user) read(name string) string {
	text, err := os.ReadFile(filepath.Join(u.home, name))
	rig.Must(u.T, err)
	return string(text)
}

func (u *user) command(program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(u.Context(), 10*time.Minute)
	u.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, u.programs[program], args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = u.home, u.env, 10*time.Second
	return cmd
}

// run returns the standard output of a program that has to succeed.
func (u *user) run(program string, args ...string) string {
	u.Helper()
	var stderr strings.Builder
	cmd := u.command(program, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		u.Fatalf("%s %v: %v\n%s%s", program, args, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// refused returns the output of a bridge command that has to fail.
func (u *user) refused(args ...string) string {
	u.Helper()
	out, err := u.command("dshbridge", args...).CombinedOutput()
	if err == nil {
		u.Errorf("%v succeeded:\n%s", args, out)
	}
	return string(out)
}

type server struct {
	url string
	log func() string
}

// serveHTTP runs `dshbridge http` on a free port until the test ends.
func (u *user) serveHTTP(args ...string) server {
	u.Helper()
	file, err := os.CreateTemp(u.home, "log")
	rig.Must(u.T, err)
	defer file.Close()
	cmd := u.command("dshbridge", append([]string{"http", "--listen", "127.0.0.1:0"}, args...)...)
	cmd.Stdout, cmd.Stderr = file, file
	rig.Must(u.T, cmd.Start())
	u.Cleanup(func() { _ = cmd.Wait() }) // The end of the test's context has killed it.
	log := func() string {
		text, _ := os.ReadFile(file.Name())
		return string(text)
	}
	ready := regexp.MustCompile(`MCP endpoint ready.*(http://\S+)\n`)
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if found := ready.FindStringSubmatch(log()); found != nil {
			return server{found[1], log}
		}
	}
	u.Fatalf("the server never got ready:\n%s", log())
	return server{}
}
