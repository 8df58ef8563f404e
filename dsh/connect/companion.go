package connect

import (
	"context"

	"github.com/rs/zerolog"

	"dshbridge/dsh"
	"dshbridge/dsh/companion"
)

// Companion is the companion of whichever DSH the connector has found.
func (c *Connector) Companion(client *companion.Client) dsh.Companion {
	return boundCompanion{client, c.URL, c.options.Log}
}

type boundCompanion struct {
	client *companion.Client
	url    func() string
	log    zerolog.Logger
}

func (b boundCompanion) Ensure(ctx context.Context) error {
	installed, err := b.client.Ensure(ctx, b.url())
	if installed {
		b.log.Warn().Msg("installed the companion plugin in DSH, for commands only; `dshbridge uninstall` removes it")
	}
	return err
}

func (b boundCompanion) KillJob(ctx context.Context, session, job string) error {
	return b.client.KillJob(ctx, b.url(), session, job)
}

func (b boundCompanion) CloseShells(ctx context.Context, session string) error {
	return b.client.CloseShells(ctx, b.url(), session)
}

func (b boundCompanion) SelectModel(ctx context.Context, session string, model dsh.Selection) (dsh.Selection, error) {
	selected, err := b.client.SelectModel(ctx, b.url(), session, model.Provider, model.Model, model.Effort)
	return dsh.Selection(selected), err
}
