package link

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
)

// LoginPage asks for DSH's front page, which is where a launch token is exchanged for a cookie. It
// returns the reply's header, and follows no redirect. The host is the name that the request gives
// DSH, and that the cookie is bound to.
func (l *Link) LoginPage(ctx context.Context, host, token string) (http.Header, error) {
	ctx, cancel := l.Bound(ctx)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, l.URL()+"/", nil)
	if err != nil {
		return nil, err
	}
	request.Host = host
	if token != "" {
		request.URL.RawQuery = url.Values{"token": {token}}.Encode()
	}
	// Unlike a client's errors, a bare transport's do not repeat the URL.
	response, err := l.fresh.RoundTrip(request)
	switch {
	case errors.Is(ctx.Err(), context.Canceled) && err != nil:
		return nil, ctx.Err()
	case err != nil && token != "" && strings.Contains(err.Error(), token):
		return nil, l.Unreachable(errors.New("the server there echoes requests"))
	case err != nil:
		return nil, l.Unreachable(err)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusForbidden || response.StatusCode == http.StatusServiceUnavailable {
		return nil, l.statusError("/", response.StatusCode)
	}
	return response.Header, nil
}
