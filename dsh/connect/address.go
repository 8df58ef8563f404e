package connect

import (
	"net"
	"net/url"
	"strconv"
	"strings"

	"dshbridge/dsh"
)

// defaultURL is where `dsh web` listens unless it is told otherwise.
const defaultURL = "http://127.0.0.1:3080"

// readyLine starts the line on which DSH prints its launch URL.
const readyLine = "dsh web:"

// address is where a DSH is, with the token of its launch URL if that is known.
type address struct {
	base  *url.URL // without a query or a trailing slash
	token string
}

// parseAddress reads an address as people paste it, up to the whole line that DSH printed.
// Its errors never repeat the text, which may hold a token.
func parseAddress(pasted string) (address, error) {
	unusable := func(why string) (address, error) {
		return address{}, dsh.Errorf(dsh.CodeInvalid, "DSH's address is unusable: %s.", why).
			WithRemedy("Give the URL that `dsh web` printed, or one like %s.", defaultURL)
	}
	const wrapping = " \t\r\n\"'`<>"
	words := strings.Fields(strings.TrimPrefix(strings.Trim(pasted, wrapping), readyLine))
	if len(words) == 0 {
		return unusable("it is empty")
	}
	text := strings.ReplaceAll(strings.Trim(words[0], wrapping), `\`, "") // zsh escapes a pasted ? and =
	if _, err := strconv.Atoi(strings.TrimPrefix(text, ":")); err == nil {
		text = "127.0.0.1:" + strings.TrimPrefix(text, ":")
	}
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	switch {
	case err != nil:
		return unusable("it is not a URL")
	case u.Scheme != "http" && u.Scheme != "https":
		return unusable("it starts with neither http:// nor https://")
	case u.Hostname() == "":
		return unusable("it names no host")
	case u.User != nil:
		return unusable("it holds a user name, which DSH does not take")
	case strings.Contains(strings.ToLower(u.Host+u.Path), "token="):
		return unusable("its token does not follow a question mark")
	case len(u.Host) == launchTokenLength && !strings.ContainsAny(u.Host, ".:"):
		return unusable("it is a token alone")
	}
	if port, err := strconv.ParseUint(u.Port(), 10, 16); u.Port() != "" && (err != nil || port == 0) {
		return unusable("its port is not between 1 and 65535")
	}
	token := u.Query().Get("token")
	path := strings.TrimSuffix(u.Path, "/index.html")
	if token != "" {
		path = strings.TrimSuffix(path, "/connect") // the same token, on the way to a lesser login
	}
	host := strings.TrimSuffix(strings.ToLower(u.Host), ":")
	host = strings.TrimSuffix(host, ":"+defaultPort(u.Scheme))
	return address{&url.URL{Scheme: u.Scheme, Host: host, Path: strings.TrimRight(path, "/")}, token}, nil
}

const launchTokenLength = 43

func defaultPort(scheme string) string {
	if scheme == "https" {
		return "443"
	}
	return "80"
}

func (a address) String() string { return a.base.String() }

// origin is what DSH binds a cookie to.
func (a address) origin() string { return a.base.Scheme + "://" + a.base.Host }

func (a address) port() string {
	if port := a.base.Port(); port != "" {
		return port
	}
	return defaultPort(a.base.Scheme)
}

func (a address) hostPort() string { return net.JoinHostPort(a.base.Hostname(), a.port()) }

// startable excludes an address that only a proxy or another machine can serve.
func (a address) startable() bool {
	host := a.base.Hostname()
	return a.base.Scheme == "http" && a.base.Path == "" && (host == "localhost" || net.ParseIP(host).IsLoopback())
}

// loopbackAlias is the same address under this machine's other usual name.
func (a address) loopbackAlias() (address, bool) {
	other, ok := map[string]string{"localhost": "127.0.0.1", "127.0.0.1": "localhost"}[a.base.Hostname()]
	base := *a.base
	base.Host = other + strings.TrimPrefix(base.Host, base.Hostname())
	return address{base: &base}, ok
}

// reaches reports whether a is a name for the DSH that listens at b.
func (a address) reaches(b address) bool {
	alias, ok := a.loopbackAlias()
	return a.String() == b.String() || ok && alias.String() == b.String()
}
