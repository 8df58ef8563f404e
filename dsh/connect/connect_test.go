package connect

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"dshbridge/dsh"
	"dshbridge/dsh/dshtest"
	"dshbridge/dsh/dshtest/remotehost"
)

type nopListener struct{}

func (nopListener) Event(string, dsh.Event) {}
func (nopListener) Stale(string)            {}
func (nopListener) Running(string, bool)    {}
func (nopListener) Spawned(string, string)  {}
func (nopListener) Asked(dsh.Ask)           {}
func (nopListener) Settled(string)          {}

// newUser gives the options of one user's bridges, which share their folders.
func newUser(t *testing.T) Options {
	return Options{StateDir: filepath.Join(t.TempDir(), "state"), DSHHome: t.TempDir(), Timeout: time.Minute}
}

func (o Options) at(t *testing.T, address string) *Connector {
	t.Helper()
	o.BaseURL = address
	c, err := New(o)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func connects(t *testing.T, c *Connector) {
	t.Helper()
	wire, err := c.Dial(t.Context(), nopListener{})
	if err != nil {
		t.Fatal(err)
	}
	defer wire.Close()
	if _, err := wire.Workspaces(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func fails(t *testing.T, c *Connector, code string, says ...string) (message string) {
	t.Helper()
	wire, err := c.Dial(t.Context(), nopListener{})
	if err == nil {
		wire.Close()
	}
	failure, ok := errors.AsType[*dsh.Error](err)
	if !ok || failure.Code != code || failure.InDoubt {
		t.Fatalf("got %#v, want code %s", err, code)
	}
	for _, words := range says {
		if !strings.Contains(err.Error(), words) {
			t.Fatalf("%q is not in: %v", words, err)
		}
	}
	return err.Error()
}

func tokenOf(host *remotehost.Host) string {
	_, token, _ := strings.Cut(host.LaunchURL(), "token=")
	return token
}

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func TestOneLoginServesEveryBridgeUntilItExpires(t *testing.T) {
	host, user := remotehost.New(t, remotehost.Options{}), newUser(t)
	var log bytes.Buffer
	user.Log = zerolog.New(zerolog.SyncWriter(&log))
	running := user.at(t, host.URL)
	fails(t, running, dsh.CodeLogin, "has none", "dshbridge login")

	first := user.at(t, host.LaunchURL())
	if needed, err := first.Login(t.Context()); !needed || err != nil {
		t.Fatal(needed, err)
	}
	token := tokenOf(host)
	if err := host.Restart(); err != nil {
		t.Fatal(err)
	}
	connects(t, running)
	connects(t, first)
	connects(t, user.at(t, strings.Replace(host.URL, "127.0.0.1", "localhost", 1)))
	if _, err := first.Login(t.Context()); dsh.CodeOf(err) != dsh.CodeLogin {
		t.Fatalf("a stale token logged in: %v", err)
	}
	connects(t, running)

	host.ExpireLogins()
	fails(t, running, dsh.CodeLogin, "no longer valid", "dshbridge login")
	stale := fails(t, first, dsh.CodeLogin, "refused the token", "dshbridge login")
	connects(t, user.at(t, host.LaunchURL()))
	connects(t, running)

	if said := log.String() + stale; log.Len() == 0 || strings.Contains(said, token) || strings.Contains(said, "dsh-auth") {
		t.Fatalf("a secret got out, or nothing was logged: %s", said)
	}
}

func TestALoginThatExpiresUnderAConnection(t *testing.T) {
	host, user := remotehost.New(t, remotehost.Options{}), newUser(t)
	var wires []dsh.Wire
	for _, address := range []string{host.LaunchURL(), host.URL} {
		wire, err := user.at(t, address).Dial(t.Context(), nopListener{})
		if err != nil {
			t.Fatal(err)
		}
		defer wire.Close()
		wires = append(wires, wire)
	}
	host.ExpireLogins()
	for _, wire := range wires { // the first has a token, and the second finds the login that it kept
		if _, _, err := wire.Create(t.Context(), dsh.NewSession{}); err != nil {
			t.Fatal(err)
		}
	}
	host.ExpireLogins()
	if _, _, err := wires[1].Create(t.Context(), dsh.NewSession{}); dsh.CodeOf(err) != dsh.CodeLogin || len(host.Observed().Live) != 2 {
		t.Fatalf("got %v, with the sessions %v", err, host.Observed().Live)
	}
	select {
	case <-wires[1].Lost():
	default:
		t.Fatal("the wire outlived its login")
	}
}

func TestLoginsArePrivateAndPerOrigin(t *testing.T) {
	host, user := remotehost.New(t, remotehost.Options{Prefix: "/behind/proxy"}), newUser(t)
	c := user.at(t, host.LaunchURL())
	connects(t, c)
	if c.URL() != host.URL {
		t.Errorf("the URL is %s", c.URL())
	}
	for path, want := range map[string]os.FileMode{user.StateDir: 0o700, c.loginPath(c.given): 0o600} {
		if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != want {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}
	other := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Cookie") != "" {
			t.Error("the cookie went to another port")
		}
		http.NotFound(w, r)
	})
	fails(t, user.at(t, other.URL), dsh.CodeProtocol)
}

func TestAKeptLoginThatCannotBeUsed(t *testing.T) {
	host, user := remotehost.New(t, remotehost.Options{}), newUser(t)
	c := user.at(t, host.LaunchURL())
	connects(t, c)
	keep := func(text string) {
		if err := os.WriteFile(c.loginPath(c.given), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	keep(`{"version":1,"orig`)
	connects(t, c)
	keep(`{"version":2}`)
	fails(t, c, dsh.CodeLogin, "newer dshbridge")

	user.StateDir = c.loginPath(c.given) // a file, so nothing can be kept in it
	connects(t, user.at(t, host.LaunchURL()))
	if _, err := user.at(t, host.LaunchURL()).Login(t.Context()); err == nil || !strings.Contains(err.Error(), "DSH_MCP_HOME") {
		t.Fatalf("got %v", err)
	}
}

func TestAnotherServerIsNotTakenForDSH(t *testing.T) {
	for _, status := range []int{http.StatusOK, http.StatusFound, http.StatusUnauthorized, http.StatusNotFound, http.StatusInternalServerError} {
		server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			http.SetCookie(w, &http.Cookie{Name: "session", Value: "1"})
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(status)
			w.Write([]byte(`{"hello":true}`))
		})
		c := newUser(t).at(t, server.URL+"/?token=T")
		fails(t, c, dsh.CodeProtocol, "DSH web not reachable at "+server.URL, fmt.Sprint("HTTP ", status), "DSH_BASE_URL")
		if _, err := c.Login(t.Context()); dsh.CodeOf(err) != dsh.CodeProtocol {
			t.Errorf("logged in to a %d: %v", status, err)
		}
	}
}

func TestAnEchoedRequestDoesNotShowTheToken(t *testing.T) {
	echo := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = conn.Write([]byte("GET " + r.RequestURI + " HTTP/1.1\r\n\r\n"))
			_ = conn.Close()
		}
	})
	if said := fails(t, newUser(t).at(t, echo.URL+"/?token=hush-hush"), dsh.CodeUnreachable); strings.Contains(said, "hush") {
		t.Fatal(said)
	}
}

func TestAnUntrustedCertificateIsNamed(t *testing.T) {
	host := remotehost.New(t, remotehost.Options{TLS: true})
	for _, address := range []string{host.LaunchURL(), host.URL} {
		fails(t, newUser(t).at(t, address), dsh.CodeUnreachable, "SSL_CERT_FILE")
	}
}

func TestADSHThatIsDownOrSilent(t *testing.T) {
	user := newUser(t)
	fails(t, user.at(t, fmt.Sprint(dshtest.FreePort())), dsh.CodeUnreachable, "DSH web not reachable at http://127.0.0.1:", "dsh web")
	silent := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	user.Timeout, user.Start = 100*time.Millisecond, true
	for _, address := range []string{silent.URL, silent.URL + "/?token=" + secret} {
		if said := fails(t, user.at(t, address), dsh.CodeUnreachable, "no answer in time"); strings.Contains(said, secret) {
			t.Fatal(said)
		}
	}
}

func TestASocketThatIsLateOrNeverOpens(t *testing.T) {
	host := remotehost.New(t, remotehost.Options{})
	c := newUser(t).at(t, host.LaunchURL())
	var refusals atomic.Int64
	var refuse func() *remotehost.Fault
	refuse = func() *remotehost.Fault {
		if refusals.Add(-1) > 0 {
			host.Before("remote.mux", refuse)
		}
		return &remotehost.Fault{}
	}
	refusals.Store(2)
	host.Before("remote.mux", refuse)
	connects(t, c)

	refusals.Store(1000)
	host.Before("remote.mux", refuse)
	_, err := c.Dial(t.Context(), nopListener{})
	if stream, ok := errors.AsType[*StreamError](err); !ok || stream.Wire != "remote" || dsh.CodeOf(err) != dsh.CodeUnreachable {
		t.Fatalf("got %v", err)
	}
}

// announce puts a host behind a server that also answers as a companion does, and publishes that.
func announce(t *testing.T, host *remotehost.Host, home string) (address string) {
	behind, _ := url.Parse(host.URL)
	proxy := httputil.NewSingleHostReverseProxy(behind)
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/dshbridge/rpc" {
			proxy.ServeHTTP(w, r)
			return
		}
		mac := hmac.New(sha256.New, []byte("key"))
		mac.Write([]byte("reply " + r.Header.Get("X-Dshbridge-Signature")))
		w.Header().Set("X-Dshbridge-Signature", hex.EncodeToString(mac.Sum(nil)))
		w.Write([]byte("{}"))
	})
	_, port, _ := strings.Cut(server.Listener.Addr().String(), ":")
	record := fmt.Sprintf(`{"version":1,"port":%s,"secret":"key","launchUrl":"%s/?token=%s"}`, port, server.URL, tokenOf(host))
	folder := filepath.Join(home, "dshbridge")
	if err := errors.Join(os.MkdirAll(folder, 0o700), os.WriteFile(filepath.Join(folder, "companion-1.json"), []byte(record), 0o600)); err != nil {
		t.Fatal(err)
	}
	return server.URL
}

func TestAnAnnouncedDSHIsFoundAndLoggedInTo(t *testing.T) {
	host, user := remotehost.New(t, remotehost.Options{}), newUser(t)
	address := announce(t, host, user.DSHHome)
	c := user.at(t, "")
	if connects(t, c); c.URL() != address {
		t.Fatalf("the URL is %s", c.URL())
	}
	host.ExpireLogins()
	connects(t, user.at(t, address))
	connects(t, user.at(t, strings.Replace(address, "127.0.0.1", "localhost", 1)))

	other := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("token") {
			t.Error("the token went to another DSH")
		}
		http.Error(w, "dsh web authentication required", http.StatusUnauthorized)
	})
	fails(t, user.at(t, other.URL), dsh.CodeLogin)
}

func TestTheWireIsFoundAgainAfterAnUpgradeInPlace(t *testing.T) {
	old := dshtest.V01.New(t)
	user := newUser(t)
	c := user.at(t, old.LaunchURL)
	wireName := func() string {
		wire, err := c.Dial(t.Context(), nopListener{})
		if err != nil {
			t.Fatal(err)
		}
		defer wire.Close()
		return wire.Name()
	}
	if name := wireName(); (name == "remote") != old.Remote {
		t.Fatalf("took the real DSH for %s", name)
	}
	old.Stop()
	upgraded := remotehost.New(t, remotehost.Options{Address: strings.TrimPrefix(old.URL, "http://")})
	fails(t, c, dsh.CodeLogin)
	if _, err := user.at(t, upgraded.LaunchURL()).Login(t.Context()); err != nil || wireName() != "remote" {
		t.Fatal("did not find the remote wire", err)
	}
	upgraded.Close()
	if err := old.Restart(t.Context()); err != nil {
		t.Fatal(err)
	}
	if c = user.at(t, old.LaunchURL); (wireName() == "remote") != old.Remote {
		t.Fatal("a kept login hid the wire")
	}
}

func TestEveryReleaseIsKnownByItsRefusal(t *testing.T) {
	for _, release := range []remotehost.Release{remotehost.V022, remotehost.V023, remotehost.Newest} {
		fails(t, newUser(t).at(t, remotehost.New(t, remotehost.Options{Release: release}).URL), dsh.CodeLogin, "has none")
	}
}

func TestADSHThatIsStartingIsWaitedFor(t *testing.T) {
	host := remotehost.New(t, remotehost.Options{})
	host.SetStarting(true)
	fails(t, newUser(t).at(t, host.LaunchURL()), dsh.CodeUnreachable, "until it has started")
	if _, err := newUser(t).at(t, host.LaunchURL()).Login(t.Context()); dsh.CodeOf(err) != dsh.CodeUnreachable {
		t.Errorf("login: %v", err)
	}
	time.AfterFunc(socketRetry, func() { host.SetStarting(false) })
	connects(t, newUser(t).at(t, host.LaunchURL()))
}

func TestBridgesThatNeedALoginAtOnceExchangeTheTokenOnce(t *testing.T) {
	host := remotehost.New(t, remotehost.Options{})
	user := newUser(t)
	for want := 1; want <= 2; want++ {
		var bridges sync.WaitGroup
		for range 8 {
			c := user.at(t, host.LaunchURL())
			bridges.Go(func() { connects(t, c) })
		}
		bridges.Wait()
		if got := host.Observed().Calls["token exchange"]; got != want {
			t.Fatalf("%d exchanges, want %d", got, want)
		}
		host.ExpireLogins()
	}
}
