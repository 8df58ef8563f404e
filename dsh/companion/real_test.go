package companion

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"dshbridge/dsh/dshtest"
)

func liveInstaller(host *dshtest.Host) Installer {
	in := installer(host.Home, "web")
	in.BaseURL = host.URL
	return in
}

func wantStatus(t *testing.T, in Installer, want Status) {
	t.Helper()
	if got := in.State(t.Context(), in.BaseURL); got.Status != want {
		t.Fatalf("got %v, want %s\n%s", got, want, in.Out)
	}
}

// startPlugin runs a host half in a new session.
func startPlugin(t *testing.T, host *dshtest.Host, code string) (session string) {
	var created struct{ SessionID string }
	must(t, host.RPC(t.Context(), "session.create", map[string]string{"cwd": host.Folder()}, &created))
	conn, err := liveInstaller(host).Connect(t.Context(), host.URL)
	must(t, err)
	d, err := conn.Define(t.Context(), created.SessionID, Definition{Target{Kind: "new", IDPrefix: "test"}, "Test", "A test", Code{Host: code}})
	must(t, err)
	_, err = conn.Run(t.Context(), created.SessionID, d.PluginID, d.PackageID, "run")
	must(t, err)
	return created.SessionID
}

func TestARunningDSHFollowsTheInstaller(t *testing.T) {
	host := dshtest.New(t)
	in, ctx := liveInstaller(host), t.Context()
	must(t, in.install(ctx, earlier))
	wantStatus(t, in, Outdated)
	session := startPlugin(t, host, "return { apply() {} }")

	conn, err := in.ConnectFull(ctx, host.URL)
	must(t, err)
	wantStatus(t, in, Answering)
	if _, err := conn.CallTool(ctx, session, "bash", nil); !HasCode(err, "not-a-plugin-tool") {
		t.Errorf("after the upgrade: %v", err)
	}
	if plugins, err := conn.Plugins(ctx, session); err != nil || len(plugins) != 1 || plugins[0].State() != "running" {
		t.Errorf("after the upgrade: %v, %v", plugins, err)
	}
	for range 2 { // DSH 0.1 misses a write that closely follows another.
		must(t, in.Uninstall(ctx))
		wantStatus(t, in, NotInstalled)
		must(t, in.Install(ctx))
		wantStatus(t, in, Answering)
	}
	if _, err := conn.Sessions(ctx); !HasCode(err, CodeUnavailable) {
		t.Errorf("an old secret gave %v", err)
	}

	t.Log("with the module deleted, DSH boots and the installer mends it")
	host.Stop()
	if records := readRecords(host.Home); len(records) != 0 && runtime.GOOS != "windows" {
		t.Errorf("%s outlived DSH", records[0].path)
	}
	must(t, os.RemoveAll(filepath.Join(modulesDir(host.Home), current.name)))
	must(t, host.Restart(ctx))
	wantStatus(t, in, NotAnswering)
	must(t, in.Install(ctx))
	wantStatus(t, in, Answering)

	host.Kill()
	if hosts := Discover(ctx, host.Home); len(hosts) != 0 || len(readRecords(host.Home)) != 1 {
		t.Errorf("a killed DSH gave %v", hosts)
	}
}

func TestInstallingBeforeTheFirstStartAndSwitchingOff(t *testing.T) {
	host := dshtest.New(t)
	in, ctx := liveInstaller(host), t.Context()
	host.Stop()
	must(t, os.RemoveAll(host.Home))
	must(t, in.Install(ctx))
	must(t, host.Restart(ctx))
	must(t, in.Install(ctx))
	wantStatus(t, in, Answering)

	host.Stop()
	path := patchPath(host.Home, "web")
	must(t, writeFile(path, read(t, path)+"- id: "+rowID+"\n  disabled: true\n"))
	must(t, host.Restart(ctx))
	must(t, in.install(ctx, earlier))
	wantStatus(t, in, Disabled)
	_, err := in.Ensure(ctx, host.URL)
	wantError(t, err, "remove `disabled: true`")
}

// TestTheCompanionOnAnImitatedDSH covers what the pinned DSH cannot show.
func TestTheCompanionOnAnImitatedDSH(t *testing.T) {
	dshtest.Require(t)
	node, err := dshtest.Node(t.Context())
	must(t, err)
	home := t.TempDir()
	must(t, installer(home, "web").Install(t.Context()))
	script := exec.CommandContext(t.Context(), filepath.Join(node, "node"), "testdata/imitation.mjs",
		filepath.Join(modulesDir(home), current.name, "index.js"), home)
	if out, err := script.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestDSHLoadsAnOddAndLinkedPatchFile(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs links")
	}
	host := dshtest.New(t)
	in, ctx := liveInstaller(host), t.Context()
	link, target := patchPath(host.Home, "web"), filepath.Join(host.Folder(), "dotfiles.yml")
	host.Stop()
	must(t, writeFile(target, byteOrderMark+crlf("# \xd6\xd0\n- id: "+rowID+"-none\n  disabled: true")))
	must(t, os.Remove(link))
	must(t, os.Symlink(target, link))
	must(t, host.Restart(ctx))
	// DSH 0.2.1 can stop following a linked file that is replaced while it starts.
	time.Sleep(hearingTime)
	text := read(t, target)
	_, err := in.Ensure(ctx, host.URL)
	must(t, err)
	wantStatus(t, in, CommandsOnly)
	must(t, in.Install(ctx))
	wantStatus(t, in, Answering)
	must(t, in.Uninstall(ctx))
	wantStatus(t, in, NotInstalled)
	if to, _ := os.Readlink(link); to != target || read(t, target) != text {
		t.Errorf("a link to %q, and the text %q", to, read(t, target))
	}
}

func TestTheCompanionOnARealDSH(t *testing.T) {
	host := dshtest.New(t)
	in := liveInstaller(host)
	must(t, in.Install(t.Context()))
	r := readRecords(host.Home)[0]

	t.Run("its file is private", func(t *testing.T) {
		if info, err := os.Stat(r.path); err != nil || runtime.GOOS != "windows" && info.Mode() != 0o600 {
			t.Errorf("%v, %v", info, err)
		}
	})
	t.Run("it takes signed posts of a bounded size", func(t *testing.T) {
		key, ping := Conn{secret: r.Secret}, []byte(`{"op":"ping","limitMs":60000}`)
		huge := append(bytes.Repeat([]byte(" "), maxBody+1-len(ping)), ping...)
		for _, c := range []struct {
			method, signature string
			body              []byte
			want              int
		}{
			{"POST", key.sign(ping), ping, 200},
			{"POST", "", ping, 401},
			{"POST", r.Secret, ping, 401},
			{"POST", key.sign(huge), ping, 401},
			{"GET", key.sign(nil), nil, 405},
			{"POST", key.sign(huge), huge, 413},
		} {
			req, _ := http.NewRequestWithContext(t.Context(), c.method, host.URL+"/dshbridge/rpc", bytes.NewReader(c.body))
			req.Header.Set(signatureHeader, c.signature)
			res, err := roundTrip(req)
			must(t, err)
			_ = res.Body.Close()
			if res.StatusCode != c.want {
				t.Errorf("got %d, want %d", res.StatusCode, c.want)
			}
		}
	})
	t.Run("it relays its fixed list alone, for live sessions", func(t *testing.T) {
		conn, err := in.Connect(t.Context(), host.URL)
		must(t, err)
		for _, op := range []string{"runHostHalf", "resolveRequestRun", "constructor"} {
			_, err := call[any](t.Context(), conn, op, args{}, operationLimit)
			wantError(t, err, "no operation")
		}
		if _, err := conn.Define(t.Context(), "nobody", Definition{}); !HasCode(err, CodeNotLive) {
			t.Error(err)
		}
	})
	t.Run("it chooses a model without saving it", func(t *testing.T) { testSelectModel(t, host) })
	t.Run("it publishes a launch URL that comes later", func(t *testing.T) {
		want := host.LaunchURL
		if !strings.Contains(want, "token=") { // This DSH has no login, so a plugin plays the part.
			want = host.URL + "/?token=t"
			startPlugin(t, host, `return { apply(ctx) {
				ctx.on('webserver/entry-url', (base, entries) => { entries.push({ url: base + '/help' }, { url: base + '/?token=t' }) }) } }`)
		}
		if hosts := Discover(t.Context(), host.Home); len(hosts) != 1 || hosts[0] != (Host{host.URL, want}) {
			t.Errorf("found %v", hosts)
		}
	})
}

func testSelectModel(t *testing.T, host *dshtest.Host) {
	var created struct{ SessionID string }
	must(t, host.RPC(t.Context(), "session.create", map[string]string{"cwd": host.Folder()}, &created))
	choose := func(s Selection) (Selection, error) {
		return New(host.Home, time.Minute).SelectModel(t.Context(), host.URL, created.SessionID, s.Provider, s.Model, s.Effort)
	}
	want := Selection{"deepseek-official", "deepseek-v4-pro", "max"}
	before := read(t, patchPath(host.Home, "web"))
	got, err := choose(want)
	if !host.Remote {
		if !HasCode(err, CodeUnsupported) {
			t.Errorf("got %v", err)
		}
		return
	}
	if got != want || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
	for _, bad := range []Selection{{"nobody", want.Model, ""}, {want.Provider, "nothing", ""}, {want.Provider, want.Model, "absurd"}} {
		if _, err := choose(bad); !HasCode(err, CodeNoSuchModel) {
			t.Errorf("%v gave %v", bad, err)
		}
	}

	must(t, host.Restart(t.Context()))
	prompt := map[string]any{"sessionId": created.SessionID, "mode": "queue", "content": []any{map[string]string{"type": "text", "text": "hi"}}}
	must(t, host.RPC(t.Context(), "session.prompt", prompt, nil))
	var headers []json.RawMessage
	for range 600 {
		headers, err = host.Logged(t.Context(), created.SessionID, "request/header")
		must(t, err)
		if len(headers) > 0 {
			break
		}
		time.Sleep(50 * time.Millisecond)
	}
	var request struct{ Header struct{ Config Selection } }
	must(t, json.Unmarshal(headers[0], &request))
	if request.Header.Config != want || read(t, patchPath(host.Home, "web")) != before {
		t.Errorf("after a restart DSH asked %v, and its patch file is\n%s", request.Header.Config, read(t, patchPath(host.Home, "web")))
	}
}
