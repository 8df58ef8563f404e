package dshtest

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

// A Host is a real `dsh web` on a scripted model, in a throwaway home.
// Stop, Kill, Restart and Close must not overlap one another.
type Host struct {
	Release   Release  // empty after Attach
	URL       string   // such as http://127.0.0.1:41463
	LaunchURL string   // as DSH last printed it: with a token, if it has a login
	Remote    bool     // whether it speaks the remote wire, of DSH 0.1.2 and later
	Root      string   // the throwaway HOME
	Home      string   // DSH_HOME
	Env       []string // DSH's whole environment; its PATH has node and dsh
	Flags     []string // more flags of `dsh web`, from the next Restart on
	Model     *Model

	command []string
	port    string
	cookie  string
	process *process
	output  *Transcript
}

// New is Chosen().New.
func New(t testing.TB) *Host {
	t.Helper()
	return Chosen().New(t)
}

// Start is Chosen().Start.
func Start(ctx context.Context) (*Host, error) { return Chosen().Start(ctx) }

// New starts a Host that lasts as long as the test. See Require.
func (r Release) New(t testing.TB) *Host {
	t.Helper()
	r.Require(t)
	h, err := r.Start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(h.Close)
	return h
}

// Start installs DSH if need be, and returns once it answers. The context
// bounds the start alone.
func (r Release) Start(ctx context.Context) (*Host, error) {
	node, err := Node(ctx)
	if err != nil {
		return nil, err
	}
	bin, err := r.install(ctx)
	if err != nil {
		return nil, err
	}
	root, err := scratchDir()
	if err != nil {
		return nil, err
	}
	h := &Host{Release: r, Root: root, Home: filepath.Join(root, ".dsh"), Model: startModel()}
	h.command = []string{filepath.Join(bin, "dsh")}
	h.Env = append(HomeEnv(root), pathWith(bin, node),
		"DSH_HOME="+h.Home, "DSH_TELEMETRY_MODE=DISABLED",
		"DEEPSEEK_API_KEY=scripted", "DEEPSEEK_BASE_URL="+h.Model.URL, "DEEPSEEK_SEARCH_BASE_URL="+h.Model.URL)
	if runtime.GOOS == "windows" {
		// Killing dsh.cmd would leave its Node running.
		h.command = []string{filepath.Join(node, "node"), filepath.Join(bin, "..", "@deepseek-ai", "dsh", "lib", "bin.js")}
	}
	if err := h.boot(ctx); err != nil {
		h.Close()
		return nil, err
	}
	h.URL = "http://127.0.0.1:" + h.port
	h.Remote = h.cookie != ""
	return h, nil
}

// Attach stands for a host on the remote wire that the caller runs, such as the imitation. It has a
// Root and an Env for bridges, but no process to stop or restart, and no Model.
func Attach(ctx context.Context, launchURL string) (*Host, error) {
	cookie, err := logIn(ctx, launchURL)
	if err != nil {
		return nil, err
	}
	root, err := scratchDir()
	if err != nil {
		return nil, err
	}
	address, _, _ := strings.Cut(launchURL, "/?")
	h := &Host{URL: address, LaunchURL: launchURL, Remote: true, Root: root, Home: filepath.Join(root, ".dsh"), cookie: cookie}
	h.Env = append(HomeEnv(root), pathWith(), "DSH_HOME="+h.Home)
	return h, nil
}

// HomeEnv is the least environment in which a program takes home for the user's folder.
func HomeEnv(home string) []string {
	if runtime.GOOS != "windows" {
		return []string{"HOME=" + home}
	}
	env := []string{"HOME=" + home, "USERPROFILE=" + home, "APPDATA=" + home, "LOCALAPPDATA=" + home}
	for _, name := range []string{"SystemRoot", "ComSpec", "PATHEXT", "TEMP", "TMP"} {
		env = append(env, name+"="+os.Getenv(name))
	}
	return env
}

// scratchDir avoids /tmp, where DSH's sandbox allows writes that it refuses elsewhere.
func scratchDir() (string, error) {
	parent := "/var/tmp"
	if runtime.GOOS == "windows" || !exists(parent) {
		parent = os.TempDir()
	}
	dir, err := os.MkdirTemp(parent, "dshtest-")
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

func (h *Host) boot(ctx context.Context) error {
	args := []string{"web", "--port", cmp.Or(h.port, "0"), "--no-open"}
	launch, err := h.launch(ctx, args)
	if err != nil && strings.Contains(err.Error(), "unknown option '--no-open'") {
		launch, err = h.launch(ctx, args[:len(args)-1])
	}
	if err != nil {
		return err
	}
	if launch.String() != h.LaunchURL { // An unchanged one may be read during a restart.
		h.LaunchURL = launch.String()
	}
	if h.port != "" {
		return nil // A login outlasts a restart.
	}
	h.port = launch.Port()
	if launch.Query().Has("token") {
		h.cookie, err = logIn(ctx, h.LaunchURL)
	}
	return err
}

// launch runs DSH until it prints its address.
func (h *Host) launch(ctx context.Context, args []string) (*url.URL, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	h.output = &Transcript{}
	cmd := exec.Command(h.command[0], slices.Concat(h.command[1:], args, h.Flags)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = h.Root, h.Env, h.output, h.output
	p, err := spawn(cmd)
	if err != nil {
		return nil, err
	}
	h.process = p
	ready := regexp.MustCompile(`dsh web: (https?://\S+)\s`)
	for {
		select {
		case <-time.After(20 * time.Millisecond):
			if found := ready.FindStringSubmatch(h.Output()); found != nil {
				return url.Parse(found[1])
			}
		case <-p.exited:
			return nil, fmt.Errorf("dsh web ended with %s:\n%s", cmd.ProcessState, h.Output())
		case <-ctx.Done():
			p.kill()
			return nil, fmt.Errorf("dsh web printed no address: %w\n%s", ctx.Err(), h.Output())
		}
	}
}

// Output is what DSH has printed since it last started.
func (h *Host) Output() string { return h.output.String() }

// Pid is the id of DSH's process.
func (h *Host) Pid() int { return h.process.cmd.Process.Pid }

// Stop asks DSH to exit, and waits until it has.
func (h *Host) Stop() { h.process.terminate() }

// Kill ends DSH as a crash would.
func (h *Host) Kill() { h.process.kill() }

// Restart stops DSH if it still runs, and starts it on the same port and home.
func (h *Host) Restart(ctx context.Context) error {
	h.Stop()
	return h.boot(ctx)
}

// Close ends DSH and the model, and removes Root.
func (h *Host) Close() {
	if h.process != nil {
		h.Kill()
	}
	if h.Model != nil {
		h.Model.Close()
	}
	_ = os.RemoveAll(h.Root) // A command that DSH left running may still write there.
}

// Folder makes a new empty folder in Root.
func (h *Host) Folder() string {
	dir, err := os.MkdirTemp(h.Root, "folder-")
	if err != nil {
		panic(err)
	}
	return dir
}

// BridgeEnv is Env for a bridge to this host, with a state folder in Root.
// Entries of extra override the others.
func (h *Host) BridgeEnv(extra ...string) []string {
	return slices.Concat(h.Env, []string{"DSH_BASE_URL=" + h.LaunchURL, "DSH_MCP_HOME=" + filepath.Join(h.Root, "state")}, extra)
}
