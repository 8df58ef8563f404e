package link

import (
	"context"

	"dshbridge/dsh"
)

// Diagnose tries each call with a payload that DSH refuses before it runs anything.
func (l *Link) Diagnose(ctx context.Context, calls []dsh.Call, refused any) (dsh.Diagnosis, error) {
	diagnosis := dsh.Diagnosis{Tried: len(calls)}
	for _, call := range calls {
		found, err := l.HasAny(ctx, call.Paths, refused)
		if err != nil {
			return diagnosis, err
		}
		if !found {
			diagnosis.Missing = append(diagnosis.Missing, call)
		}
	}
	return diagnosis, nil
}

// HasAny reports whether DSH has a call at one of the paths, given a payload that it refuses.
func (l *Link) HasAny(ctx context.Context, paths []string, refused any) (bool, error) {
	for _, path := range paths {
		err := l.Call(ctx, Request{Method: path, Payload: refused, Repeatable: true}, nil)
		if Answered(err) {
			return true, nil
		}
		if !dsh.IsUnsupported(err) {
			return false, err
		}
	}
	return false, nil
}
