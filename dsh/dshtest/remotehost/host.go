// Package remotehost imitates a DSH on the remote wire, in any of the shapes that its releases have
// had. It plays the prompts that dshtest.Script makes, and starts no process.
//
// It was written from DSH's source, and so shows that the bridge agrees with that reading. It proves
// nothing about DSH. It shares no code with the bridge.
package remotehost

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"
)

// Release is a version of DSH at which the wire changed.
type Release int

// Each release has the changes of those before it. The zero value is the newest.
const (
	V012   Release = iota - 8 // log format 0; commands take images
	V013                      // log format 2
	V015                      // log format 3; a repeated requestId is dropped
	V016                      // session/control loses its queues
	V017                      // log format 4; session/projections, job/list; archiving blocks turns
	V021                      // projections can need a migration; workspace/follow can replace
	V022                      // following no longer loads; session/events; control frames carry changes
	V023                      // session/page is gone; what no step has used returns to the queue; side chats
	Newest                    // 0.3: the catalog has moved; the login page does not name DSH; a session can resume by itself
)

func (r Release) String() string {
	return [...]string{"0.1.2", "0.1.3", "0.1.5", "0.1.6", "0.1.7", "0.2.1", "0.2.2", "0.2.3", "newest"}[r-V012]
}

// Options say which DSH to imitate.
type Options struct {
	Release   Release
	TLS       bool
	Prefix    string        // such as /dsh, as behind a proxy
	Address   string        // default: a free loopback port
	Heartbeat time.Duration // between pings, of which a client may miss two; default 2 s
	Backlog   time.Duration // for which frames wait to be written, while pongs pass them
	SaveDelay time.Duration // until a selected model becomes the default
	// ReportDelay passes between the unloading of a subagent and the notice to its parent.
	ReportDelay time.Duration
	AskTimeout  time.Duration // after which an approval or a question expires; default: never
	Lacks       []string      // endpoints that this build does not have
	NoKey       bool          // the provider's key is not set
	Files       bool          // commands change files in the session's folder, within what Unplayable allows
}

// Host is one imitated DSH. Crash, Restart and Close must not overlap one another.
type Host struct {
	URL         string
	Certificate []byte // in PEM, with TLS

	options Options
	tls     *tls.Config
	server  *http.Server
	workers sync.WaitGroup

	mu           sync.Mutex // as DSH has one thread
	up           bool
	token, key   string // the token changes with each start; the key that cookies hold does not
	sockets      map[*socket]bool
	sessions     []*session
	workspaces   []object
	archived     []string
	asks         []*ask
	userModel    object // the user's share of the default model's setting
	revision     int
	hooks        map[string]func() *Fault
	seen         Observed
	beforeStep   func(context.Context) (ok bool) // for the next step of any session
	starting     bool                            // it listens, and its login is not ready
	noticeScript string
}

type object = map[string]any

// New starts a Host that lasts as long as the test, and fails the test if the wire was misused.
func New(t testing.TB, options Options) *Host {
	t.Helper()
	h, err := Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		h.Close()
		for _, misuse := range h.Observed().Misuse {
			t.Error("the wire was misused:", misuse)
		}
	})
	return h
}

// Start starts a Host, which must be closed.
func Start(options Options) (*Host, error) {
	if options.Address == "" {
		options.Address = "127.0.0.1:0"
	}
	if options.Heartbeat == 0 {
		options.Heartbeat = 2 * time.Second
	}
	h := &Host{
		options: options, key: rand.Text(), sockets: map[*socket]bool{}, hooks: map[string]func() *Fault{},
		workspaces: []object{}, archived: []string{}, seen: Observed{Runs: map[string]int{}, Calls: map[string]int{}},
	}
	scheme := "http://"
	if options.TLS {
		certSource := httptest.NewTLSServer(nil)
		certSource.Close()
		h.tls, scheme = certSource.TLS, "https://"
		h.Certificate = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certSource.Certificate().Raw})
	}
	if err := h.Restart(); err != nil {
		return nil, err
	}
	h.URL = scheme + h.options.Address + options.Prefix
	return h, nil
}

// LaunchURL is what DSH would have printed at its last start.
func (h *Host) LaunchURL() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.URL + "/?token=" + h.token
}

// Restart crashes the host if it still runs, and starts it at the same address, with a new token.
func (h *Host) Restart() error {
	h.Crash()
	listener, err := net.Listen("tcp", h.options.Address)
	// A process that another test is starting holds the old listener until its exec.
	for until := time.Now().Add(time.Second); err != nil && time.Now().Before(until); {
		time.Sleep(10 * time.Millisecond)
		listener, err = net.Listen("tcp", h.options.Address)
	}
	if err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.options.Address, h.up, h.token = listener.Addr().String(), true, rand.Text()
	if h.tls != nil {
		listener = tls.NewListener(listener, h.tls)
	}
	server := &http.Server{Handler: http.StripPrefix(h.options.Prefix, http.HandlerFunc(h.serve)), ErrorLog: log.New(io.Discard, "", 0)}
	h.server = server
	h.workers.Go(func() { _ = server.Serve(listener) })
	return nil
}

// Crash keeps the logs, the queues in them and the logins. It forgets what is pending and which
// sessions are live, and open turns read as interrupted afterwards.
func (h *Host) Crash() {
	h.mu.Lock()
	server := h.server
	h.up, h.server, h.asks = false, nil, nil
	for s := range h.sockets {
		_ = s.conn.Close()
	}
	clear(h.sockets)
	for _, s := range h.sessions {
		if s.stop != nil {
			s.stop()
			s.interrupted, s.claimed = s.claimed, nil
			s.endTurn(object{"kind": "interrupted"})
		}
		for _, stop := range s.stopJobs {
			stop()
		}
		s.disarmGoal()
		s.live, s.frozen, s.stop, s.jobs = false, false, nil, nil
	}
	h.mu.Unlock()
	if server != nil {
		_ = server.Close()
	}
	h.workers.Wait()
}

// Close ends the host.
func (h *Host) Close() { h.Crash() }

func (h *Host) since(r Release) bool { return h.options.Release >= r }

func (h *Host) serve(w http.ResponseWriter, r *http.Request) {
	h.mu.Lock()
	cookie := &http.Cookie{Name: "dsh-auth-imitated", Value: "v1." + h.key + "." + r.Host, Path: "/", Secure: r.TLS != nil}
	rightToken, starting := r.URL.Query().Get("token") == h.token, h.starting
	h.mu.Unlock()
	sent, _ := r.Cookie(cookie.Name)
	loggedIn := sent != nil && sent.Value == cookie.Value
	endpoint, api := strings.CutPrefix(r.URL.Path, "/api/")
	switch {
	case starting:
		http.Error(w, "authentication unavailable", http.StatusServiceUnavailable)
	case r.Header.Get("Origin") != "":
		http.Error(w, "forbidden", http.StatusForbidden)
	case r.URL.Path == "/" && (rightToken || loggedIn):
		if rightToken {
			h.arrive("token exchange")
			http.SetCookie(w, cookie)
		}
		http.Redirect(w, r, "./", http.StatusSeeOther)
	case !loggedIn && !api && h.since(Newest):
		http.Error(w, "Connect to this Host", http.StatusUnauthorized)
	case !loggedIn && (api || h.since(V023) && !r.URL.Query().Has("token")):
		http.Error(w, "unauthorized", http.StatusUnauthorized)
	case !loggedIn:
		http.Error(w, "dsh web authentication required", http.StatusUnauthorized)
	case api && endpoint == "remote.mux":
		h.serveSocket(w, r)
	default:
		h.serveCall(w, r, endpoint)
	}
}
