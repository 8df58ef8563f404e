package main

import (
	"dshbridge/tools/store"
	"dshbridge/tools/supervise"
)

// superviseCmd is the supervisor, which the other commands start when a task has work.
type superviseCmd struct{}

func (superviseCmd) Run(a *app) error {
	supervisor := &supervise.Supervisor{Store: a.tasks.Store, Log: a.log, Connect: a.servicesAt}
	return supervisor.Run(a.ctx, version)
}

// servicesAt reaches the DSH of a task, whatever this process's own flags say.
func (a *app) servicesAt(address store.Address) (supervise.Services, error) {
	f := a.flags
	f.BaseURL = address.URL
	if address.Home != "" {
		f.DSHHome = address.Home
		f.Timeout = seconds(address.Timeout)
	}
	other, err := newApp(a.ctx, a.hangUp, f)
	if err != nil {
		return supervise.Services{}, err
	}
	return other.tasks.Services, nil
}
