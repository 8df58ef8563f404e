// Package link is what DSH's two wires share: the HTTP envelope, sockets that notice silence,
// and the replies that have one shape on both.
package link

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"dshbridge/dsh"
)

// DSH closes a connection that has been idle for 5 s, so ours are dropped well before.
const idleConnection = 2 * time.Second

// Config says where DSH is.
type Config struct {
	Base    *url.URL      // with any path prefix, and without a token
	Cookie  string        // name=value, or empty
	Timeout time.Duration // for one request
	Log     zerolog.Logger
}

// Link is one connection to DSH: its requests and its sockets, which are lost together.
type Link struct {
	config        Config
	pooled, fresh *http.Transport
	cookie        atomic.Pointer[string]
	// Renew, if set before the link is shared, gives a new cookie for one that has lapsed, or none.
	Renew func(ctx context.Context, lapsed string) string

	alive      context.Context
	lose       context.CancelFunc
	silentAt   atomic.Pointer[time.Time] // when DSH counts as frozen, unless a socket hears more
	underWay   atomic.Int64              // requests
	responsive context.Context           // ends when no reply is worth waiting for any more
	markSilent context.CancelFunc
	workers    sync.WaitGroup
}

// New makes a link without touching the network. It must be closed.
func New(config Config) *Link {
	l := &Link{
		config: config,
		pooled: &http.Transport{
			Proxy: http.ProxyFromEnvironment, DisableCompression: true,
			IdleConnTimeout: idleConnection, MaxIdleConnsPerHost: 32,
		},
		fresh: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableCompression: true, DisableKeepAlives: true},
	}
	l.cookie.Store(&config.Cookie)
	l.alive, l.lose = context.WithCancel(context.Background())
	l.responsive, l.markSilent = context.WithCancel(context.Background())
	return l
}

// Lost is closed once a socket has broken or the login has lapsed.
func (l *Link) Lost() <-chan struct{} { return l.alive.Done() }

// Lose gives the link up without waiting, so a socket's handler may call it.
func (l *Link) Lose() { l.lose() }

// DSH answers no ping while it works through a burst of requests, and a new session takes it about this long.
const busyPerRequest = 100 * time.Millisecond

// giveUpRequests follows the loss of a socket. Requests under way may yet be answered, within what
// is left of the allowed silence and the time that so many can keep DSH busy.
func (l *Link) giveUpRequests() {
	time.AfterFunc(time.Until(*l.silentAt.Load())+time.Duration(l.underWay.Load())*busyPerRequest, l.markSilent)
}

// Close ends the sockets and waits for their readers. Requests under way go on until DSH counts as frozen.
func (l *Link) Close() {
	l.lose()
	l.workers.Wait()
	l.pooled.CloseIdleConnections()
}

// Bound limits a wait to the time that one request may take.
func (l *Link) Bound(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, l.config.Timeout)
}

// URL is DSH's address as errors name it.
func (l *Link) URL() string { return strings.TrimSuffix(l.config.Base.String(), "/") }

// Unreachable explains a failure of the network.
func (l *Link) Unreachable(cause error) *dsh.Error {
	if refused, ok := errors.AsType[*tls.CertificateVerificationError](cause); ok {
		return dsh.Errorf(dsh.CodeUnreachable, "DSH web not reachable at %s (%v).", l.URL(), refused.Err).
			WithRemedy("Use a name that its certificate is for, and have the system trust that certificate; on Linux, SSL_CERT_FILE can name it.")
	}
	if op, ok := errors.AsType[*net.OpError](cause); ok {
		cause = op.Err
	}
	reason := cause.Error()
	if errors.Is(cause, context.DeadlineExceeded) {
		reason = "no answer in time"
	}
	return dsh.Unreachable(l.URL(), reason)
}

const (
	differs       = "This DSH differs from those that dshbridge knows."
	differsRemedy = "Upgrade dshbridge, or use another build of DSH."
)

// Unsupported is the failure of a call that DSH lacks.
func Unsupported(call string) *dsh.Error {
	return dsh.Errorf(dsh.CodeUnsupported, "DSH has no call %s. %s", call, differs).WithRemedy(differsRemedy)
}

// statusError explains an HTTP status that came in place of an envelope or a socket.
func (l *Link) statusError(path string, status int) *dsh.Error {
	var err *dsh.Error
	switch status {
	case http.StatusUnauthorized:
		err = dsh.Errorf(dsh.CodeLogin, "DSH at %s asks for a login, and the bridge has none that is still valid.", l.URL()).
			WithRemedy("Copy the URL that `dsh web` printed, with its ?token=, and run: dshbridge login \"URL\"")
	case http.StatusForbidden:
		err = dsh.Errorf("forbidden", "dsh returned forbidden: DSH at %s does not trust this host name.", l.URL()).
			WithRemedy("Use a loopback address, or start DSH with --trusted-host %s.", l.config.Base.Host)
	case http.StatusServiceUnavailable:
		err = dsh.Errorf(dsh.CodeUnreachable, "DSH web not reachable at %s yet (HTTP 503).", l.URL()).
			WithRemedy("DSH says so until it has started, so try again in a moment; if it lasts, look at DSH's output and at any proxy in between.")
	case http.StatusNotFound:
		err = Unsupported(path)
	case http.StatusBadGateway, http.StatusGatewayTimeout:
		err = l.Unreachable(errors.New("its proxy says " + http.StatusText(status)))
	default:
		err = dsh.Errorf(dsh.CodeProtocol, "dsh returned %d: %s for %s.", status, http.StatusText(status), path).
			WithRemedy("Check that %s is a DSH web.", l.URL())
	}
	err.Status = status
	err.InDoubt = status >= http.StatusInternalServerError
	return err
}

func (l *Link) header() http.Header {
	header := http.Header{}
	if cookie := *l.cookie.Load(); cookie != "" {
		header.Set("Cookie", cookie)
	}
	return header
}
