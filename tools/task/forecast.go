package task

import (
	"context"

	"dshbridge/tools/limit"
	"dshbridge/tools/store"
)

// Repeated returns the session that Delegate would join for a request, or nothing if it would begin a task.
func (m *Manager) Repeated(ctx context.Context, request Request) (string, error) {
	name, err := m.nameOf(request)
	if err != nil || name == "" {
		return "", err
	}
	return m.named(ctx, name)
}

// Forecast refuses a request as Delegate would before it makes anything, or returns the limits of its prompt.
func (m *Manager) Forecast(ctx context.Context, request Request) (limit.Limits, error) {
	if err := request.validate(); err != nil {
		return limit.Limits{}, err
	}
	r := &store.Record{}
	if err := m.plan(ctx, request, r); err != nil {
		return limit.Limits{}, err
	}
	return r.Settings.Limits.OrDefault().Within(m.Bridge.Ceiling), nil
}
