package connect

import (
	"errors"
	"net/http"
	"net/url"
	"path/filepath"

	"dshbridge/dsh"
	"dshbridge/internal/versioned"
)

var loginFormat = versioned.Format{Version: 1}

// storedLogin has a file to itself, which is replaced whole, so bridges need no lock to share it.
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
		return "", newerLogin(err)
	}
	if _, err := http.ParseCookie(login.Cookie); err != nil || login.Origin != target.origin() {
		return "", nil
	}
	return login.Cookie, nil
}

func newerLogin(err error) error {
	return dsh.Errorf(dsh.CodeLogin, "the login in %v, or delete that file and run `dshbridge login` again.", err)
}

func (c *Connector) saveLogin(target address, cookie string) error {
	err := loginFormat.Write(c.loginPath(target), &storedLogin{Origin: target.origin(), Cookie: cookie})
	if errors.Is(err, versioned.ErrNewer) {
		return newerLogin(err)
	}
	if err != nil {
		return dsh.Errorf("state-folder", "the login cannot be kept (%v). Set DSH_MCP_HOME to a folder that you can write to.", err)
	}
	return nil
}
