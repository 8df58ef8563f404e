package main

import (
	"fmt"

	"dshbridge/cmd/dshbridge/internal/web/settings"
)

type settingsCmd struct {
	Board bool `help:"A link to that server's board instead."`
}

func (c settingsCmd) Run(a *app) error {
	server, err := settings.Find(a.ctx, a.StateDir)
	if err != nil {
		return err
	}
	if c.Board {
		server.Link = server.BoardLink()
	}
	printLink(server.Link)
	return nil
}

func printLink(link string) {
	fmt.Fprintln(stdout, link)
	fmt.Fprintf(stderr, "Open it in a browser: %s.\n", linkTerms())
}

func linkTerms() string {
	return fmt.Sprintf("the link works once, within %.0f minutes", settings.LinkLifetime.Minutes())
}
