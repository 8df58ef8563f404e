package main

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/alecthomas/kong"

	"dshbridge/cmd/dshbridge/internal/setup"
	"dshbridge/cmd/dshbridge/internal/web/board"
	"dshbridge/cmd/dshbridge/internal/web/settings"
	"dshbridge/dsh"
	"dshbridge/transport"
	"dshbridge/transport/token"
)

type httpCmd struct {
	Listen string `default:"127.0.0.1:8090" help:"A loopback address and port. Port 0 picks a free one."`
	Path   string `env:"DSH_MCP_PATH" default:"/mcp" help:"The path of the MCP endpoint."`
}

func (c httpCmd) endpoint(host string) *url.URL {
	return &url.URL{Scheme: "http", Host: host, Path: "/" + strings.Trim(c.Path, "/")}
}

func (c httpCmd) check() error { return checkExpanded("--path (DSH_MCP_PATH)", c.Path) }

func (c httpCmd) Run(a *app, parsed *kong.Context) error {
	if err := c.check(); err != nil {
		return err
	}
	listener, err := transport.ListenLoopback(c.Listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	endpoint := c.endpoint(listener.Addr().String())
	if strings.HasPrefix(endpoint.Path+"/", settings.Path+"/") {
		return fmt.Errorf("--path (DSH_MCP_PATH) cannot be %s, where the settings page is. Choose another, such as /mcp", endpoint.Path)
	}
	tokens := a.tokens()
	switch current, err := tokens.Current(); {
	case err != nil:
		a.log.Error().Msgf("Requests get 503 until there is a usable token: %v", err)
	case len(current.Value) < token.MinLength:
		a.log.Warn().Msg("DSH_MCP_TOKEN is short enough to guess. `dshbridge token rotate` sets a strong token.")
	}

	program, _ := setup.StablePath(os.Args[0]) // Without a path, the page counts on PATH.
	page := settings.New(settings.Options{
		Endpoint: endpoint, Tokens: tokens, Version: version, Program: program,
		DSH: func(ctx context.Context) settings.DSHState { return a.dshState(ctx, onCommandLine(parsed, "base-url")) },
	})
	options := transport.HTTPOptions{Path: endpoint.Path, Page: page, Log: a.log, Token: func() (string, error) {
		current, err := tokens.Current()
		return current.Value, err
	}}
	links := fmt.Sprintf("Settings (%s): %s\n", linkTerms(), page.Link())
	if endpoint.Path == board.Path {
		a.log.Warn().Msg("--path takes the board's place. `dshbridge board` serves it on another port.")
	} else {
		passive, err := a.withoutStarting()
		if err != nil {
			return err
		}
		defer passive.dsh.Close()
		tasks := page.AddBoard(passive.boardOptions(parsed))
		defer tasks.Close()
		options.Board = tasks
		links += "Board: " + tasks.Link(endpoint.Host) + "\n"
	}
	if withdraw, err := page.Announce(a.StateDir); err != nil {
		a.log.Warn().Err(err).Msg("`dshbridge settings` will not find this server")
	} else {
		defer withdraw()
	}
	a.log.Info().Str("url", endpoint.String()).Msg("MCP endpoint ready")
	if stderrIsTerminal() { // Anything else may be a log, which must not hold the link.
		fmt.Fprint(stderr, links)
	}
	defer a.keepSupervisor()()
	return transport.ServeHTTP(a.ctx, listener, a.server(endpoint.Path), options)
}

// dshState is the state of the link to DSH, with advice that fits how this server was started.
func (a *app) dshState(ctx context.Context, addressIsFlag bool) settings.DSHState {
	url, wire, err := a.reachWithoutStarting(ctx)
	if err == nil {
		return settings.DSHState{URL: url, Wire: wire}
	}
	setting := "DSH_BASE_URL"
	if addressIsFlag { // The flag overrides the variable.
		setting = "--base-url"
	}
	advice := err.Error()
	if strings.Contains(advice, "DSH_BASE_URL") {
		advice = strings.ReplaceAll(advice, "DSH_BASE_URL", setting) + " A new address needs a restart of this server."
	}
	if bool(a.StartDSH) && dsh.CodeOf(err) == dsh.CodeUnreachable {
		advice += " This server has --start-dsh, so the next tool call tries to start DSH."
	}
	return settings.DSHState{URL: url, Error: advice}
}
