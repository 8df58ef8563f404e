package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"dshbridge/dsh/connect"
	"dshbridge/internal/textfile"
)

type loginCmd struct {
	LaunchURL []string `arg:"" optional:"" name:"launch-url" help:"The URL that dsh web printed, with its ?token=. Without it, or with -, it is read from standard input if need be."`
}

func (c loginCmd) Run(a *app) error {
	pasted := strings.Join(c.LaunchURL, " ")
	if pasted != "" && pasted != "-" {
		return logInWith(a, pasted)
	}
	failure := errors.New("no launch URL came on standard input. Run: dshbridge login \"URL\"")
	if pasted == "" {
		// The token may be in DSH_BASE_URL, or come from the companion.
		if failure = logIn(a, a.connector); failure == nil {
			return nil
		}
	}
	if isTerminal(os.Stdin) {
		fmt.Fprint(stderr, "Paste the URL that `dsh web` printed: ")
	}
	pasted, err := readLine(a.ctx)
	if errors.Is(err, textfile.ErrEncoding) {
		return err
	}
	if pasted = strings.TrimSpace(pasted); pasted == "" {
		return failure
	}
	return logInWith(a, pasted)
}

func logInWith(a *app, pasted string) error {
	const shortestToken = 20
	usual := a.connector.URL()
	if token := strings.TrimPrefix(strings.TrimPrefix(pasted, "?"), "token="); len(token) >= shortestToken && !strings.ContainsAny(token, ":/. ") {
		pasted = usual + "/?token=" + token
	}
	connector, err := connect.New(connect.Options{
		BaseURL: pasted, StateDir: a.StateDir, DSHHome: a.DSHHome, Timeout: time.Duration(a.Timeout), Log: a.log,
	})
	if err != nil {
		return err
	}
	if err := logIn(a, connector); err != nil {
		return err
	}
	if plain := strings.NewReplacer("//localhost:", "//127.0.0.1:").Replace; plain(usual) != plain(connector.URL()) {
		fmt.Fprintf(stdout, "These settings point to %s. For a bridge to use this DSH, give it DSH_BASE_URL=%s\n", usual, connector.URL())
	}
	return nil
}

func logIn(a *app, connector *connect.Connector) error {
	switch needed, err := connector.Login(a.ctx); {
	case err != nil:
		return err
	case needed:
		fmt.Fprintf(stdout, "Logged in to DSH at %s. Running bridges pick this up by themselves.\n", connector.URL())
	default:
		fmt.Fprintf(stdout, "DSH at %s needs no login.\n", connector.URL())
	}
	return nil
}
