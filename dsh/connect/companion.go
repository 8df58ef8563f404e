package connect

import (
	"context"

	"dshbridge/dsh"
	"dshbridge/dsh/companion"
)

// Companion is the companion of whichever DSH the connector has found.
func (c *Connector) Companion(client *companion.Client) dsh.Companion {
	return boundCompanion{client, c.URL}
}

type boundCompanion struct {
	client *companion.Client
	url    func() string
}

func (b boundCompanion) Ensure(ctx context.Context) error {
	_, err := b.client.Ensure(ctx, b.url())
	return err
}

func (b boundCompanion) KillJob(ctx context.Context, session, job string) error {
	return b.client.KillJob(ctx, b.url(), session, job)
}

func (b boundCompanion) CloseShells(ctx context.Context, session string) error {
	return b.client.CloseShells(ctx, b.url(), session)
}
