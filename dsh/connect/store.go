package connect

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"dshbridge/dsh"
	"dshbridge/internal/versioned"
)

var loginFormat = versioned.Format{Version: 1}

// storedLogin has a file to itself, which is replaced whole, so bridges need no lock to read it.
type storedLogin struct {
	versioned.Header
	Origin string `json:"origin"`
	Cookie string `json:"cookie"`
}

func (c *Connector) loginPath(target address) string {
	return filepath.Join(c.options.StateDir, "logins", target.base.Scheme+"-"+url.QueryEscape(target.base.Host)+".json")
}

// loadLogin is read at each dial, which is how a running bridge picks up `dshbridge login`.
// A file that is missing or damaged is no login, and the next one replaces it.
func (c *Connector) loadLogin(target address) (cookie string, err error) {
	var login storedLogin
	if err := loginFormat.Read(c.loginPath(target), &login); errors.Is(err, versioned.ErrNewer) {
		return "", c.newerLogin(target)
	}
	if unsaved := c.unsaved.Load(); unsaved != nil && login.Cookie == "" {
		login = *unsaved
	}
	if _, err := http.ParseCookie(login.Cookie); err != nil || login.Origin != target.origin() {
		return "", nil
	}
	return login.Cookie, nil
}

func (c *Connector) newerLogin(target address) error {
	return dsh.Errorf(dsh.CodeLogin, "the login in %s was written by a newer dshbridge.", c.loginPath(target)).
		WithRemedy("Upgrade dshbridge, or delete that file and run `dshbridge login` again.")
}

func (c *Connector) saveLogin(target address, cookie string) error {
	err := loginFormat.Write(c.loginPath(target), &storedLogin{Origin: target.origin(), Cookie: cookie})
	if errors.Is(err, versioned.ErrNewer) {
		return c.newerLogin(target)
	}
	if err != nil {
		return dsh.Errorf("state-folder", "the login cannot be kept (%v).", err).
			WithRemedy("Set DSH_MCP_HOME to a folder that you can write to.")
	}
	return nil
}

// lockLogin keeps other bridges from logging in at the same time. Without the lock, that costs only
// one more exchange.
func (c *Connector) lockLogin(ctx context.Context, target address) (unlock func()) {
	lock := flock.New(c.loginPath(target) + ".lock")
	if os.MkdirAll(filepath.Dir(lock.Path()), 0o700) == nil {
		_, _ = lock.TryLockContext(ctx, startPoll)
	}
	return func() { _ = lock.Close() }
}
