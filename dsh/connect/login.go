package connect

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"dshbridge/dsh"
)

// loginRemedy names the bridge's own address for DSH, which behind a tunnel is not the printed one.
func loginRemedy(target address) string {
	return fmt.Sprintf("Take the token from the URL that `dsh web` printed when it last started, and run: dshbridge login \"%s/?token=…\"", target)
}

// Login exchanges a launch token for a new login and keeps it, for every bridge with this state
// folder. It reports false for a DSH that has no login.
func (c *Connector) Login(ctx context.Context) (needed bool, err error) {
	target := c.locate(ctx)
	if _, err := c.loadLogin(target); err != nil {
		return true, err
	}
	if err := c.probe(ctx, target, ""); dsh.CodeOf(err) != dsh.CodeLogin {
		return false, err
	}
	for _, launch := range c.launchURLs(ctx, target) {
		cookie, err := c.exchange(ctx, launch, target)
		if err != nil {
			return true, err
		}
		if cookie == "" {
			continue
		}
		if err := c.probe(ctx, target, cookie); err != nil {
			return true, err
		}
		if err := c.saveLogin(target, cookie); err != nil {
			return true, err
		}
		// DSH prints 127.0.0.1 and people write localhost, which to DSH is another login.
		if alias, ok := target.loopbackAlias(); ok {
			c.loginIfNeeded(ctx, launch, alias)
		}
		return true, nil
	}
	return true, c.withDesktopAdvice(c.loginRefused(ctx, target, false))
}

// loginIfNeeded is for an address that the user did not name, so a failure is nobody's concern.
func (c *Connector) loginIfNeeded(ctx context.Context, launch, target address) {
	kept, err := c.loadLogin(target)
	if err != nil || kept != "" && c.probe(ctx, target, kept) == nil {
		return
	}
	if cookie, _ := c.exchange(ctx, launch, target); cookie != "" {
		_ = c.saveLogin(target, cookie)
	}
}

func (c *Connector) probe(ctx context.Context, target address, cookie string) error {
	l := c.link(target, cookie)
	defer l.Close()
	_, err := identify(ctx, l, wireKinds(cookie))
	return err
}

// launchURLs lists the launch URLs known for the DSH at an address: the user's, the one that its
// companion publishes, and the one that it printed if a bridge started it.
func (c *Connector) launchURLs(ctx context.Context, target address) []address {
	all := append([]address{target}, c.announced(ctx)...)
	if started, ok := c.lastStarted(); ok {
		all = append(all, started)
	}
	return slices.DeleteFunc(all, func(launch address) bool { return launch.token == "" || !target.reaches(launch) })
}

// exchange gets a cookie for the target's name, or none for a wrong token. The token goes only to
// the address that it came with. No cookie goes along, or DSH would not set a new one.
func (c *Connector) exchange(ctx context.Context, launch, target address) (string, error) {
	l := c.link(launch, "")
	defer l.Close()
	header, err := l.LoginPage(ctx, target.base.Host, launch.token)
	for _, line := range header.Values("Set-Cookie") {
		if cookie, err := http.ParseSetCookie(line); err == nil && cookie.Value != "" && strings.Contains(cookie.Name, "dsh-auth") {
			return cookie.Name + "=" + cookie.Value, nil
		}
	}
	return "", err
}

// renewLogin replaces a login that has lapsed, or gives none if no launch token is at hand. DSH 0.3
// stores each exchange for 30 days and slows down with their number, so all who find a login lapsed
// take turns, and the first one's new login serves the rest.
func (c *Connector) renewLogin(ctx context.Context, target address, lapsed string) (string, error) {
	c.renewing.Lock()
	defer c.renewing.Unlock()
	defer c.lockLogin(ctx, target)()
	if kept, err := c.loadLogin(target); err != nil || kept != "" && kept != lapsed {
		return kept, err
	}
	for _, launch := range c.launchURLs(ctx, target) {
		cookie, err := c.exchange(ctx, launch, target)
		if err != nil {
			return "", err
		}
		if cookie == "" {
			continue
		}
		if err := c.saveLogin(target, cookie); err != nil {
			c.options.Log.Warn().Err(err).Msg("the login will not outlast this process")
			c.unsaved.Store(&storedLogin{Origin: target.origin(), Cookie: cookie})
		}
		return cookie, nil
	}
	return "", nil
}

// renewer replaces a login that expires under an open connection, so that no call fails for it.
func (c *Connector) renewer(target address) func(context.Context, string) string {
	return func(ctx context.Context, lapsed string) string {
		cookie, _ := c.renewLogin(ctx, target, lapsed)
		return cookie
	}
}

// loginRefused explains a 401. Any server can send one, but DSH names no scheme of HTTP's own with it.
func (c *Connector) loginRefused(ctx context.Context, target address, hadLogin bool) error {
	l := c.link(target, "")
	defer l.Close()
	if header, _ := l.LoginPage(ctx, target.base.Host, ""); header.Get("WWW-Authenticate") != "" {
		return dsh.Errorf(dsh.CodeProtocol, "DSH web not reachable at %s: the server there asks for a login (HTTP 401), but not as DSH does.", target).
			WithRemedy("Check DSH_BASE_URL. If that is DSH after all: %s", loginRemedy(target))
	}
	why := "the bridge has none"
	switch {
	case target.token != "":
		why = "it refused the token in the launch URL, which changes each time DSH starts"
	case hadLogin:
		why = "the one that the bridge kept is no longer valid"
	}
	return &dsh.Error{
		Code: dsh.CodeLogin, Status: http.StatusUnauthorized,
		Message: fmt.Sprintf("DSH at %s asks for a login, and %s.", target, why),
		Remedy:  loginRemedy(target),
	}
}
