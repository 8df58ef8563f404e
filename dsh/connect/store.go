package connect

import (
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"path/filepath"

	"dshbridge/dsh"
	"dshbridge/internal/atomicfile"
	"dshbridge/internal/textfile"
)

const loginVersion = 1

// storedLogin has a file to itself, which is replaced whole, so bridges need no lock to share it.
type storedLogin struct {
	Version int    `json:"version"`
	Origin  string `json:"origin"`
	Cookie  string `json:"cookie"`
}

func (c *Connector) loginPath(target address) string {
	return filepath.Join(c.options.StateDir, "logins", target.base.Scheme+"-"+url.QueryEscape(target.base.Host)+".json")
}

// loadLogin is read at each dial, which is how a running bridge picks up `dshbridge login`.
// A file that is missing or damaged is no login, and the next one replaces it.
func (c *Connector) loadLogin(target address) (cookie string, err error) {
	var login storedLogin
	text, _ := textfile.Read(c.loginPath(target))
	_ = json.Unmarshal(text, &login)
	if login.Version > loginVersion {
		return "", dsh.Errorf(dsh.CodeLogin, "the login in %s was written by a newer dshbridge. "+
			"Upgrade this one, or delete that file and run `dshbridge login` again.", c.loginPath(target))
	}
	if _, err := http.ParseCookie(login.Cookie); err != nil || login.Origin != target.origin() {
		return "", nil
	}
	return login.Cookie, nil
}

func (c *Connector) saveLogin(target address, cookie string) error {
	path := c.loginPath(target)
	text, _ := json.Marshal(storedLogin{loginVersion, target.origin(), cookie})
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		_ = os.Chmod(path, 0o600) // the new file takes the mode of an old one, and is private otherwise
		err = atomicfile.Write(path, text)
	}
	if err != nil {
		return dsh.Errorf("state-folder", "the login cannot be kept (%v). Set DSH_MCP_HOME to a folder that you can write to.", err)
	}
	return nil
}
