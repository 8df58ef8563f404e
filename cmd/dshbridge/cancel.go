package main

import "fmt"

type cancelCmd struct{ taskArgs }

func (c cancelCmd) Run(a *app) error {
	return c.stopEach(a, func(id string) error {
		session, err := a.sessionID(id)
		if err != nil {
			return err
		}
		cancelled, err := a.tasks.Cancel(a.ctx, session, "", true)
		switch {
		case err != nil:
			return err
		case cancelled.Running && cancelled.Queued > 0:
			fmt.Fprintf(stdout, "Stopped %s, and dropped %s. Its changes so far stay.\n", id, count(cancelled.Queued, "queued prompt"))
		case cancelled.Running:
			fmt.Fprintf(stdout, "Stopped %s. Its changes so far stay.\n", id)
		case cancelled.Queued > 0:
			fmt.Fprintf(stdout, "Took %s out of the queue.\n", id)
		default:
			fmt.Fprintf(stdout, "%s had no prompt to cancel.\n", id)
		}
		for _, line := range stillRunning(cancelled.Background) {
			fmt.Fprintln(stdout, line)
		}
		return nil
	})
}
