package main

import (
	"fmt"
	"io"

	"dshbridge/dsh"
)

type logCmd struct {
	taskArg
	Turn uint `placeholder:"N" help:"Only this turn."`
}

func (c logCmd) Run(a *app) error {
	session, err := a.sessionID(c.ID)
	if err != nil {
		return explain(err, c.ID)
	}
	text, err := a.dsh.Transcript(a.ctx, session, int(c.Turn), true)
	r, _ := a.tasks.Store.FindTask(session)
	if dsh.IsUnknownSession(err) && r != nil && !r.Briefed { // DSH forgets a blank session when it restarts
		err = nil
	}
	if err != nil {
		return explain(err, c.ID)
	}
	if text == "" {
		fmt.Fprintln(stderr, "The agent has had no prompt yet.")
	}
	_, err = io.WriteString(dataOut(), text)
	return err
}
