package companion

import (
	"context"
	"encoding/json"
)

// A Selection is a session's model.
type Selection struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
	Effort   string `json:"reasoningEffort,omitempty"`
}

// SelectModel sets a session's model, and leaves the user's default alone. It gives what DSH made of the choice.
// It fails with CodeUnsupported on a DSH that has no way to do so.
func (c *Client) SelectModel(ctx context.Context, baseURL, session, provider, model, effort string) (Selection, error) {
	conn, err := c.Connect(ctx, baseURL)
	if err != nil {
		return Selection{}, err
	}
	wanted := Selection{provider, model, effort}
	return call[Selection](ctx, conn, "selectModel", args{SessionID: session, Selection: &wanted}, operationLimit)
}

// KillJob stops a live session's background job without waking its agent, and waits up to 5 s for its end. One that has ended is no error.
func (c *Client) KillJob(ctx context.Context, baseURL, session, job string) error {
	conn, err := c.Connect(ctx, baseURL)
	if err != nil {
		return err
	}
	_, err = call[json.RawMessage](ctx, conn, "killJob", args{SessionID: session, JobID: job}, operationLimit)
	return err
}

// CloseShells ends a session's persistent shells, which the preset minimal has, with what runs in them.
func (c *Client) CloseShells(ctx context.Context, baseURL, session string) error {
	conn, err := c.Connect(ctx, baseURL)
	if err != nil {
		return err
	}
	_, err = call[json.RawMessage](ctx, conn, "closeShells", args{SessionID: session}, operationLimit)
	return err
}
