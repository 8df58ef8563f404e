package companion

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"dshbridge/dsh/internal/link"
)

const (
	maxBody         = 8 << 20 // equals MAX_BODY in serve.js
	signatureHeader = "X-Dshbridge-Signature"
)

// An Error is a failure with a code that callers can test: DSH's own reason, such as plugin-missing, or one of these.
type Error struct{ Code, Message string }

// The codes that do not come from DSH.
const (
	CodeUnavailable = "companion-unavailable" // nothing ran
	CodeNotLive     = "session-not-live"      // nothing ran
	CodeTimeout     = "timeout"               // DSH is well, and the operation has not ended
	CodeNoAnswer    = "unreachable"           // the operation may have run
	CodeRefused     = "refused"               // DSH threw, and gave no reason of its own
	CodeToolFailed  = "tool-failed"           // a plugin's tool gave an error
	CodeUnsupported = "unsupported"           // nothing ran: this DSH has no way to do it
	CodeNoSandbox   = "no-sandbox"            // nothing ran: DSH cannot confine a command
	CodeNotStarted  = "not-started"           // nothing ran: the session's folder is gone, say
	CodeCommandLost = "command-lost"          // DSH has restarted since the command began
	CodeNoSuchModel = "model-unavailable"     // DSH lacks the model or the effort
)

func (e *Error) Error() string { return e.Message }

// HasCode reports whether err is an [Error] with that code.
func HasCode(err error, code string) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == code
}

// A Conn calls the companion of one DSH process. It holds nothing open, and fails once that process has gone.
//
// Calls take the address that the rest of the bridge uses, so they cannot reach another DSH of the same home.
// The secret signs them and is never sent.
type Conn struct {
	baseURL string
	secret  string
	timeout time.Duration
	module  string
}

// Outdated reports whether the companion is from another build of dshbridge.
func (c *Conn) Outdated() bool {
	return c.module != fullModule().name && c.module != commandsModule().name
}

// Full reports whether the companion relays plugin calls too.
func (c *Conn) Full() bool { return isFull(c.module) }

type request struct {
	Op      string `json:"op"`
	Args    args   `json:"args"`
	LimitMs int64  `json:"limitMs"`
	Nonce   string `json:"nonce"` // makes the reply's signature good for this request alone
}

func (c *Conn) ping(ctx context.Context) error {
	brief := *c
	brief.timeout = min(c.timeout, link.LongestSilence)
	pong, err := call[struct{ Name string }](ctx, &brief, "ping", args{}, brief.timeout)
	c.module = pong.Name
	return err
}

// call runs one operation, once. The companion gives up on it after limit, or just before c's timeout.
func call[T any](ctx context.Context, c *Conn, op string, a args, limit time.Duration) (T, error) {
	var reply struct {
		Value T
		Error *struct{ Reason, Message string }
	}
	limit = min(limit, c.timeout*4/5)
	if err := c.post(ctx, request{op, a, limit.Milliseconds(), rand.Text()}, &reply); err != nil || reply.Error == nil {
		return reply.Value, err
	}
	if reply.Error.Reason == CodeTimeout {
		return reply.Value, &Error{CodeTimeout, fmt.Sprintf("DSH did not finish the %s call within %v", op, limit)}
	}
	return reply.Value, refusal(reply.Error.Reason, reply.Error.Message)
}

func refusal(reason, message string) error {
	code := cmp.Or(reason, CodeRefused)
	return &Error{code, fmt.Sprintf("dsh returned %s: %s", code, message)}
}

func (c *Conn) post(ctx context.Context, r request, reply any) error {
	body, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if len(body) > maxBody {
		return &Error{"too-large", fmt.Sprintf("the request has %d bytes and the companion takes %d: send less code", len(body), maxBody)}
	}
	limited, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	req, err := http.NewRequestWithContext(limited, http.MethodPost, c.baseURL+"/dshbridge/rpc", bytes.NewReader(body))
	if err != nil {
		return err
	}
	signature := c.sign(body)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set(signatureHeader, signature)
	res, err := roundTrip(req)
	if err == nil {
		defer res.Body.Close()
		if !hmac.Equal([]byte(res.Header.Get(signatureHeader)), []byte(c.sign([]byte("reply "+signature)))) {
			return c.unsignedReplyError(res.StatusCode)
		}
		err = json.NewDecoder(res.Body).Decode(reply)
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case limited.Err() != nil:
		err = fmt.Errorf("no answer in %v; if a plugin's code is in an endless loop, restart DSH", c.timeout)
	}
	return c.noAnswer(err)
}

// unsignedReplyError explains a reply that is not from the companion that we know.
func (c *Conn) unsignedReplyError(status int) error {
	if status >= http.StatusInternalServerError { // A proxy's word for a DSH that went away.
		return c.noAnswer(fmt.Errorf("HTTP %d", status))
	}
	return &Error{CodeUnavailable, fmt.Sprintf("the companion at %s was unloaded or restarted (HTTP %d): call again", c.baseURL, status)}
}

func (c *Conn) noAnswer(cause error) error {
	return &Error{CodeNoAnswer, fmt.Sprintf("DSH web not reachable at %s: %v", c.baseURL, cause)}
}

func (c *Conn) sign(data []byte) string {
	mac := hmac.New(sha256.New, []byte(c.secret))
	mac.Write(data)
	return hex.EncodeToString(mac.Sum(nil))
}

// roundTrip uses no proxy, follows no redirect, and takes a new connection, so net/http never sends a request twice.
func roundTrip(req *http.Request) (*http.Response, error) {
	return (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
}

// root gives DSH's address without a launch token or a final slash.
func root(baseURL string) string {
	u, err := url.Parse(baseURL)
	if err != nil {
		return ""
	}
	return u.Scheme + "://" + u.Host + strings.TrimRight(u.EscapedPath(), "/")
}
