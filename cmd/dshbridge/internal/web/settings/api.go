package settings

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"runtime"

	"dshbridge/cmd/dshbridge/internal/web"
	"dshbridge/transport/token"
)

type state struct {
	Endpoint   string       `json:"endpoint"`
	Version    string       `json:"version"`
	Windows    bool         `json:"windows"`
	Board      bool         `json:"board"`
	Token      string       `json:"token"`
	Source     token.Source `json:"source"`
	AfterReset token.Source `json:"afterReset"` // whose token comes back; empty if a new one is made
	Program    string       `json:"program"`
	TokenError string       `json:"tokenError,omitempty"`
}

func (p *Page) state(*http.Request) (any, error) {
	current, err := p.options.Tokens.Current()
	s := state{
		Endpoint:   p.options.Endpoint.String(),
		Version:    p.options.Version,
		Windows:    runtime.GOOS == "windows",
		Board:      p.hasBoard,
		Token:      current.Value,
		Source:     current.Source,
		AfterReset: p.options.Tokens.AfterReset(),
		Program:    cmp.Or(p.options.Program, "dshbridge"),
	}
	if err != nil {
		s.TokenError = err.Error()
	}
	return s, nil
}

func (p *Page) dsh(r *http.Request) (any, error) { return p.options.DSH(r.Context()), nil }

func (p *Page) set(r *http.Request) (any, error) {
	value, err := io.ReadAll(r.Body)
	if err == nil {
		err = p.options.Tokens.Set(string(value))
	}
	return p.stateAfter(r, err)
}

func (p *Page) rotate(r *http.Request) (any, error) {
	_, err := p.options.Tokens.Rotate()
	return p.stateAfter(r, err)
}

func (p *Page) reset(r *http.Request) (any, error) {
	return p.stateAfter(r, p.options.Tokens.Reset())
}

func (p *Page) stateAfter(r *http.Request, err error) (any, error) {
	if errors.Is(err, token.ErrInvalid) {
		return nil, &web.Error{Status: http.StatusBadRequest, Message: err.Error()}
	}
	if err != nil {
		return nil, err
	}
	return p.state(r)
}
