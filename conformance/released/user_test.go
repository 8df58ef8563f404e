package released

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"dshbridge/conformance/internal/rig"
	"dshbridge/dsh/dshtest"
	"dshbridge/dsh/dshtest/remotehost"
)

// A user has a home of their own, and an imitated DSH.
type user struct {
	*testing.T
	home string
	host *remotehost.Host
	env  []string
}

func newUser(t *testing.T) user {
	home, err := filepath.EvalSymlinks(t.TempDir())
	rig.Must(t, err)
	u := user{T: t, home: home, host: remotehost.New(t, remotehost.Options{Release: remotehost.V021})}
	return u.with(dshtest.HomeEnv(home)...).with("PATH="+os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1",
		"DSH_MCP_HOME="+u.path("state"), "DSH_HOME="+u.path("dsh"), "DSH_BASE_URL="+u.host.URL)
}

func (u user) with(env ...string) user {
	u.env = slices.Concat(u.env, env)
	return u
}

// loggedIn has the launch URL in DSH_BASE_URL.
func (u user) loggedIn() user { return u.with("DSH_BASE_URL=" + u.host.LaunchURL()) }

func (u user) path(name string) string { return filepath.Join(u.home, name) }

func (u user) write(dir, name, text string) {
	u.Helper()
	path := filepath.Join(dir, name)
	rig.Must(u.T, os.MkdirAll(filepath.Dir(path), 0o700))
	rig.Must(u.T, os.WriteFile(path, []byte(text), 0o600))
}

func (u user) read(path ...string) string {
	u.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	rig.Must(u.T, err)
	return string(text)
}

func (u user) decode(text []byte, out any) {
	u.Helper()
	if err := json.Unmarshal(text, out); err != nil {
		u.Fatalf("%v in %s", err, text)
	}
}

func (u user) binary() string {
	u.Helper()
	binary, err := dshtest.Binary(u.Context())
	rig.Must(u.T, err)
	return binary
}

// exec returns the standard output of a program that must succeed.
func (u user) exec(program string, args ...string) string {
	u.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(u.Context(), program, args...)
	cmd.Env, cmd.Dir, cmd.Stderr = u.env, u.home, &stderr
	out, err := cmd.Output()
	if err != nil {
		u.Fatalf("%v: %v\n%s%s", args, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func (u user) run(args ...string) string {
	u.Helper()
	return u.exec(u.binary(), args...)
}

// project makes a git checkout of the files, with one commit.
func (u user) project(files map[string]string) string {
	u.Helper()
	dir := u.path("project")
	u.checkout(dir, files)
	return dir
}

func (u user) checkout(dir string, files map[string]string) {
	u.Helper()
	for name, text := range files {
		u.write(dir, name, text)
	}
	for _, args := range []string{"init --quiet --template= --initial-branch=main", "add .", "commit --quiet --message=Begin"} {
		settings := []string{"-C", dir, "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "core.logAllRefUpdates=false"}
		u.exec("git", append(settings, strings.Fields(args)...)...)
	}
}

// A client makes an MCP request, and returns its result.
type client func(method string, params rig.Args) json.RawMessage

func (u user) stdio(flags ...string) client {
	u.Helper()
	bridge, err := dshtest.StartBridge(u.Context(), dshtest.BridgeOptions{Env: u.env, Args: flags, Dir: u.home})
	rig.Must(u.T, err)
	u.Cleanup(bridge.Close)
	return func(method string, params rig.Args) json.RawMessage {
		u.Helper()
		ctx, cancel := context.WithTimeout(u.Context(), rig.WaitLimit)
		defer cancel()
		result, err := bridge.Request(ctx, method, params)
		rig.Must(u.T, err)
		return result
	}
}

// serve starts `dshbridge http`, and returns its origin.
func (u user) serve() (origin string) {
	u.Helper()
	var log dshtest.Transcript
	cmd := exec.CommandContext(u.Context(), u.binary(), "http", "--listen", "127.0.0.1:0")
	cmd.Env, cmd.Stderr = u.env, &log
	rig.Must(u.T, cmd.Start())
	u.Cleanup(func() { _ = cmd.Wait() }) // The test's end kills it.
	rig.Until(u.T, "the server's address", func() bool {
		_, ready, _ := strings.Cut(log.String(), "MCP endpoint ready")
		origin = regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(ready)
		return origin != ""
	})
	return origin
}

// fetch sends one request, and follows no redirect.
func (u user) fetch(method, url string, header http.Header, body string) (*http.Response, string) {
	u.Helper()
	ctx, cancel := context.WithTimeout(u.Context(), rig.WaitLimit)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	rig.Must(u.T, err)
	request.Header = header
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	rig.Must(u.T, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	rig.Must(u.T, err)
	return response, string(text)
}

func bearer(token string) http.Header {
	return http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"application/json"}}
}

// http serves with a token that is generated at this first use.
func (u user) http() client {
	endpoint := u.serve() + "/mcp"
	header := bearer(u.run("token", "show"))
	request := func(method string, params rig.Args) json.RawMessage {
		u.Helper()
		response, text := u.fetch(http.MethodPost, endpoint, header, rig.JSON(rig.Args{"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
		header.Set("Mcp-Session-Id", cmp.Or(header.Get("Mcp-Session-Id"), response.Header.Get("Mcp-Session-Id")))
		var reply struct{ Result json.RawMessage }
		if u.decode([]byte(text), &reply); reply.Result == nil {
			u.Fatalf("%s: %s: %s", method, response.Status, text)
		}
		return reply.Result
	}
	request("initialize", rig.Args{"protocolVersion": "2025-11-25", "capabilities": rig.Args{}, "clientInfo": rig.Args{"name": "test", "version": "1"}})
	return request
}

// A result is the text of a tool's result, and the keys of it that these tests act on.
type result struct {
	text string

	OK                                                    bool
	SessionID, WorkspacePath, Status, AssistantText, Diff string
	PendingApprovals                                      []struct{ ApprovalID string }
	PendingQuestions                                      []struct{ QuestionID string }
}

func (u user) call(c client, tool string, args rig.Args) result {
	u.Helper()
	var reply struct{ StructuredContent json.RawMessage }
	u.decode(c("tools/call", rig.Args{"name": tool, "arguments": rig.Merge(args)}), &reply)
	r := result{text: string(reply.StructuredContent)}
	u.decode(reply.StructuredContent, &r)
	return r
}

// do calls a tool that must succeed.
func (u user) do(c client, tool string, args rig.Args) result {
	u.Helper()
	r := u.call(c, tool, args)
	if !r.OK {
		u.Fatalf("%s %v: %s", tool, args, r.text)
	}
	return r
}
