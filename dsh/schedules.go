package dsh

import "context"

// DeleteSchedules deletes the schedules that would start turns in a session, and counts them.
// A DSH without schedules has none.
func (c *Client) DeleteSchedules(ctx context.Context, session string) (deleted int, err error) {
	ids, err := repeatable(ctx, c, func(conn *connection) ([]string, error) { return conn.Schedules(ctx, session) })
	if err != nil {
		return 0, err
	}
	for _, id := range ids {
		if err := c.do(ctx, func(wire Wire) error { return wire.DeleteSchedule(ctx, session, id) }); err != nil {
			return deleted, err
		}
		deleted++
	}
	return deleted, nil
}
