package supervise

import (
	"context"
	"errors"
	"fmt"

	"dshbridge/dsh"
	"dshbridge/dsh/companion"
)

var errAway = errors.New("DSH is away")

// ifAway returns an error that may pass by itself, because DSH is out of reach or has just restarted,
// and nil for any other. The error keeps that finding, since DSH may be back when a caller asks again.
func (s Services) ifAway(ctx context.Context, err error) error {
	if err == nil || errors.Is(err, errAway) {
		return err
	}
	code := dsh.CodeOf(err)
	isCommandCutOff := companion.HasCode(err, companion.CodeNoAnswer) || companion.HasCode(err, companion.CodeCommandLost)
	if ctx.Err() != nil || code == dsh.CodeUnreachable || code == dsh.CodeLogin || isCommandCutOff {
		return err
	}
	if _, unreached := s.DSH.Reach(ctx); unreached == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", errAway, err)
}
