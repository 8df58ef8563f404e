package remote

import (
	"context"

	"dshbridge/dsh"
	"dshbridge/dsh/internal/link"
)

func (w *wire) Prompt(ctx context.Context, session, key, text string, steer bool) error {
	if err := w.CheckArchive(ctx, session); err != nil {
		return err
	}
	return w.write(ctx, "session/prompt", request{struct {
		RequestID string `json:"requestId"`
		link.Prompt
	}{key, link.NewPrompt(session, text, steer)}}, nil)
}

func (w *wire) Withdraw(ctx context.Context, session, messageID string) (bool, error) {
	err := w.write(ctx, "session/updateQueue", request{link.NewRemoval(session, messageID)}, nil)
	if dsh.CodeOf(err) == "session/queue-item-not-found" {
		return false, nil
	}
	return err == nil, err
}

// dropInherited empties a new fork's queue. DSH derives it from the copied log, so what waited in
// the parent at the cut would run a second time. Context that DSH adds for the next step stays.
func (w *wire) dropInherited(ctx context.Context, fork string) error {
	values, err := w.Projections(ctx, fork)
	if err != nil {
		return err
	}
	type message struct {
		ID     string
		Source struct{ Kind string }
	}
	for target, queue := range parse[map[string][]message](values["inbox"]) {
		for _, m := range queue {
			if target == "next-step" && m.Source.Kind != "user" {
				continue
			}
			if _, err := w.Withdraw(ctx, fork, m.ID); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *wire) Cancel(ctx context.Context, session string) error {
	if err := w.write(ctx, "session/cancel", request{inSession{session}}, nil); dsh.CodeOf(err) != "session/not-found" {
		return err
	}
	return nil
}
