package main

import (
	"context"
	"fmt"
	"math"

	"github.com/alecthomas/kong"

	"dshbridge/cmd/dshbridge/internal/web/board"
	"dshbridge/mcp"
	"dshbridge/transport"
)

type boardCmd struct {
	Listen string `default:"127.0.0.1:0" help:"A loopback address and port. Port 0 picks a free one."`
}

func (c boardCmd) Run(a *app, parsed *kong.Context) error {
	listener, err := transport.ListenLoopback(c.Listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	if a.StartDSH {
		if _, err := a.dsh.Reach(a.ctx); err != nil {
			a.log.Warn().Err(err).Msg("DSH did not start")
		}
	}
	passive, err := a.withoutStarting()
	if err != nil {
		return err
	}
	defer passive.dsh.Close()
	defer a.keepSupervisor()()
	page := board.New(passive.boardOptions(parsed), nil)
	defer page.Close()
	printLink(page.Link(listener.Addr().String()))
	fmt.Fprintln(stderr, "Ctrl-C ends the board. The tasks go on.")
	return transport.ServePage(a.ctx, listener, page, a.log)
}

// boardOptions is for an app that never starts DSH.
func (a *app) boardOptions(parsed *kong.Context) board.Options {
	return board.Options{
		Tasks: a.tasks, OnlyLinksAllow: a.Approvals == "human", Tools: a.boardTools,
		DSHProblem: func(ctx context.Context) string { return a.dshState(ctx, onCommandLine(parsed, "base-url")).Error },
	}
}

// boardTools has every tool and whole results, whatever the flags spare a model.
func (a *app) boardTools(mayAllow bool) *mcp.Server {
	own := *a
	own.Toolsets = allToolsets()
	own.MaxResult = math.MaxInt32
	own.Brief = true
	own.Approvals = "human"
	if mayAllow {
		own.Approvals = "caller"
	}
	return own.server("")
}
