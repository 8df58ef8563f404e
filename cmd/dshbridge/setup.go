package main

import (
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"runtime"
	"strings"

	"github.com/alecthomas/kong"

	"dshbridge/cmd/dshbridge/internal/setup"
	"dshbridge/cmd/dshbridge/internal/web/settings"
	"dshbridge/transport/token"
)

type setupCmd struct {
	Client     string `arg:"" help:"The client: claude, codex, hermes, gemini, vscode, cursor, opencode or claude-desktop. For any other, a generic configuration is printed."`
	HTTP       bool   `name:"http" help:"Register the HTTP endpoint: the running server's, else the one at --listen and --path."`
	TokenStdin bool   `help:"With --http: read the token from standard input, and keep it in the client's configuration."`
	Remove     bool   `help:"Remove the registration and the skill."`
	DryRun     bool   `help:"Print the configuration, and change nothing."`

	Server httpCmd `embed:""`
}

func (c setupCmd) Run(a *app, parsed *kong.Context) error {
	home, err := os.UserHomeDir()
	if err != nil {
		return err
	}
	request := setup.Request{Client: setup.Named(c.Client, home), Home: home, Flags: givenFlags(a, parsed), DryRun: c.DryRun, Out: stdout}
	if c.Remove {
		return request.Remove()
	}
	if request.Bridge, err = setup.StablePath(os.Args[0]); err != nil {
		return err
	}
	if os.Getenv("XDG_CONFIG_HOME") != "" { // The default follows that variable.
		request.Defaults = []setup.Flag{{Name: "state-dir", Variable: "DSH_MCP_HOME", Args: []string{"--state-dir", a.StateDir}}}
	}
	var endpoint *url.URL
	if c.HTTP || c.TokenStdin {
		if endpoint, err = c.endpoint(a, parsed); err != nil {
			return err
		}
		request.Endpoint = endpoint.String()
		if request.Token, err = c.tokenToKeep(a, request.Client); err != nil {
			return err
		}
	}
	serverArgs, err := request.Register()
	if err != nil {
		return err
	}
	// The launch token stays behind, so the client's bridge needs the login that it buys.
	if strings.Contains(a.BaseURL, "token=") && (c.DryRun || logIn(a, a.connector) != nil) {
		fmt.Fprintln(stdout, "\nThe launch token was left out. Give the launch URL to `dshbridge login` once.")
	}
	if endpoint != nil {
		serve := append([]string{request.Bridge, "http", "--listen", endpoint.Host, "--path", endpoint.Path}, serverArgs...)
		fmt.Fprintf(stdout, "\nKeep the server running. These settings suit the client:\n  %s\n", setup.ShellLine(runtime.GOOS, serve))
		if request.Token == "" {
			printTokenAdvice(a, request)
		}
	}
	return nil
}

// tokenToKeep is empty for a client that is to read the token from a variable.
func (c setupCmd) tokenToKeep(a *app, client setup.Client) (string, error) {
	switch {
	case c.TokenStdin:
		value, err := readSecret(a.ctx, "Token: ")
		if err != nil {
			return "", err
		}
		return token.Parse(value)
	case client.KeepsToken() && !c.DryRun:
		current, err := a.tokens().Current()
		return current.Value, err
	}
	return "", nil
}

func printTokenAdvice(a *app, request setup.Request) {
	show := setup.ShellLine(runtime.GOOS, []string{request.Bridge, "token", "show", "--state-dir", a.StateDir})
	switch {
	case !request.Client.Known() || request.Client.KeepsToken():
		fmt.Fprintf(stdout, "This prints the token:\n  %s\n", show)
	case runtime.GOOS == "windows":
		fmt.Fprintf(stdout, "Give the client the token, in the shell that starts it:\n  $env:%s = %s\n", tokenVariable, show)
	default:
		fmt.Fprintf(stdout, "Give the client the token, in the shell that starts it:\n  export %s=\"$(%s)\"\n", tokenVariable, show)
	}
}

// endpoint is the running server's, unless the command line names one.
func (c setupCmd) endpoint(a *app, parsed *kong.Context) (*url.URL, error) {
	if err := c.Server.check(); err != nil {
		return nil, err
	}
	if !onCommandLine(parsed, "listen") && !onCommandLine(parsed, "path") {
		if server, err := settings.Find(a.ctx, a.StateDir); err == nil {
			return server.Endpoint, nil
		}
	}
	address, err := netip.ParseAddrPort(strings.Replace(strings.ToLower(strings.TrimSpace(c.Server.Listen)), "localhost", "127.0.0.1", 1))
	if err != nil || !address.Addr().IsLoopback() || address.Port() == 0 {
		return nil, fmt.Errorf("a client cannot find the server at %q: give --listen a loopback address and a fixed port, such as 127.0.0.1:8090", c.Server.Listen)
	}
	return c.Server.endpoint(address.String()), nil
}
