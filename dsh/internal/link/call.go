package link

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"dshbridge/dsh"
)

// Request is one call of DSH's API.
type Request struct {
	Method  string
	Payload any
	ID      string // the envelope's rpcId; random if empty
	// Repeatable calls share connections, and are sent again if theirs turns out to be closed.
	// Every other call gets a connection of its own and is sent once.
	Repeatable bool

	read func(body io.Reader) ([]byte, error) // gives what is left to decode; nil leaves all
}

// Fault is a failure as DSH words it.
type Fault struct {
	Code    string          `json:"code"`
	Message string          `json:"message"`
	Details json.RawMessage `json:"details"`
}

// Err is the fault as an error.
func (f Fault) Err() *dsh.Error {
	err := dsh.Errorf(f.Code, "dsh returned %s: %s", f.Code, f.Message)
	err.Details = f.Details
	if dsh.IsMismatch(err) {
		err.Message += ". " + differs
		err.Remedy = differsRemedy
	}
	return err
}

// Answered reports whether a call got a reply from DSH itself, be it a fault.
func Answered(err error) bool {
	e, ok := errors.AsType[*dsh.Error](err)
	return err == nil || ok && e.Status == 0 && e.Code != dsh.CodeUnreachable && e.Code != dsh.CodeProtocol
}

// Call sends a request in DSH's envelope, and decodes the reply's value into a pointer, if any.
func (l *Link) Call(ctx context.Context, request Request, value any) error {
	if request.ID == "" {
		request.ID = rand.Text()
	}
	envelope := struct {
		Type    string `json:"type"`
		ID      string `json:"rpcId"`
		Method  string `json:"method"`
		Payload any    `json:"payload"`
	}{"client-request", request.ID, request.Method, request.Payload}
	var reply struct {
		Type   string
		Result struct {
			OK    bool
			Value any
			Error Fault
		}
	}
	reply.Result.Value = value
	if err := l.post(ctx, request, envelope, &reply); err != nil {
		return err
	}
	if reply.Type != "server-response" {
		return l.badReply(request.Method, errors.New("no server-response"))
	}
	if !reply.Result.OK {
		return reply.Result.Error.Err()
	}
	return nil
}

// Post sends a body without an envelope, once.
func (l *Link) Post(ctx context.Context, path string, body, reply any) error {
	return l.post(ctx, Request{Method: path}, body, reply)
}

func (l *Link) post(ctx context.Context, call Request, body, reply any) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	start := time.Now()
	sentWith := *l.cookie.Load()
	text, err := l.exchange(ctx, call, encoded)
	// DSH checks the login before it reads a request, so this sends nothing twice.
	if dsh.CodeOf(err) == dsh.CodeLogin && l.Renew != nil {
		if cookie := l.Renew(ctx, sentWith); cookie != "" {
			l.cookie.Store(&cookie)
			text, err = l.exchange(ctx, call, encoded)
		}
	}
	if dsh.CodeOf(err) == dsh.CodeLogin {
		l.lose()
	}
	// Bodies stay out of the log: prompts and tool output can hold the user's secrets.
	l.config.Log.Debug().Str("method", call.Method).Int("sent", len(encoded)).Int("received", len(text)).
		Dur("ms", time.Since(start)).Err(err).Msg("DSH call")
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, reply); err != nil {
		return l.badReply(call.Method, err)
	}
	return nil
}

func (l *Link) exchange(ctx context.Context, call Request, body []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, l.config.Timeout)
	defer cancel()
	defer context.AfterFunc(l.responsive, cancel)()
	l.underWay.Add(1)
	defer l.underWay.Add(-1)
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	broken := func(cause error) error {
		if l.responsive.Err() != nil {
			cause = context.DeadlineExceeded
		} else if errors.Is(ctx.Err(), context.Canceled) {
			return ctx.Err()
		}
		err := l.Unreachable(cause)
		err.InDoubt = connected.Load()
		return err
	}

	request, err := http.NewRequestWithContext(ctx, http.MethodPost, l.config.Base.JoinPath("api", call.Method).String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = l.header()
	request.Header.Set("Content-Type", "application/json")
	transport := l.fresh
	if call.Repeatable {
		transport = l.pooled
		request.Header["Idempotency-Key"] = nil // net/http's mark for a POST that it may repeat; it is not sent
	}
	// A bare transport follows no redirect, which would send the request a second time.
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, broken(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, l.statusError(call.Method, response.StatusCode)
	}
	if call.read == nil {
		call.read = io.ReadAll
	}
	text, err := call.read(response.Body)
	if err != nil {
		return nil, broken(err)
	}
	return text, nil
}

func (l *Link) badReply(path string, cause error) error {
	err := dsh.Errorf(dsh.CodeProtocol, "the reply to %s is not DSH's (%v).", path, cause).
		WithRemedy("Check that %s is a DSH web; if it is, it differs from those that dshbridge knows.", l.URL())
	err.InDoubt = true
	return err
}
