package main

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"dshbridge/dsh"
	"dshbridge/dsh/companion"
	"dshbridge/dsh/connect"
	"dshbridge/mcp"
	"dshbridge/tools"
	"dshbridge/tools/limit"
	"dshbridge/tools/session"
	"dshbridge/tools/store"
	"dshbridge/tools/supervise"
	"dshbridge/tools/task"
)

// app is the parts that commands work with. Making them touches neither the network nor the disk.
type app struct {
	flags
	ctx    context.Context // ends at an interrupt, or with hangUp
	hangUp context.Context // ends when the terminal closes
	log    zerolog.Logger

	connector *connect.Connector
	dsh       *dsh.Client
	companion *companion.Client
	tasks     *task.Manager
}

func newApp(ctx, hangUp context.Context, f flags) (*app, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	if f.StateDir == "" {
		dir, err := defaultStateDir()
		if err != nil {
			return nil, fmt.Errorf("cannot find a folder for the bridge's state (%w). Set DSH_MCP_HOME to one", err)
		}
		f.StateDir = dir
	}
	console := zerolog.ConsoleWriter{Out: stderr, NoColor: true, TimeFormat: time.TimeOnly}
	log := zerolog.New(console).Level(zerolog.Level(f.Log)).With().Timestamp().Logger()
	timeout := time.Duration(f.Timeout)

	connector, err := connect.New(connect.Options{
		BaseURL: f.BaseURL, StateDir: f.StateDir, DSHHome: f.DSHHome, Timeout: timeout, Start: bool(f.StartDSH), Log: log,
	})
	if err != nil {
		return nil, err
	}
	companions := companion.New(f.DSHHome, timeout)
	client := dsh.NewClient(dsh.Options{
		Dial: connector.Dial, URL: connector.URL, Timeout: timeout,
		LockDir: filepath.Join(f.StateDir, "locks"), Companion: connector.Companion(companions),
	})
	a := &app{flags: f, ctx: ctx, hangUp: hangUp, log: log, connector: connector, dsh: client, companion: companions}
	a.tasks = a.newTaskManager()
	return a, nil
}

func (a *app) newTaskManager() *task.Manager {
	address := store.Address{Home: a.DSHHome, Timeout: time.Duration(a.Timeout)}
	if a.BaseURL != "" {
		address.URL = a.connector.URL()
	}
	tasks := taskStore(a.StateDir)
	return &task.Manager{
		Services: supervise.Services{Store: tasks, DSH: a.dsh, Companion: a.companion, Log: a.log},
		Sessions: &session.Manager{DSH: a.dsh, MaxPermission: string(a.MaxPermission), Log: a.log},
		Launcher: supervise.Launcher{Store: tasks},
		Bridge: store.Bridge{
			Address: address, Jobs: a.Jobs, Notify: a.Notify, KeepDays: a.KeepDays,
			Ceiling: limit.Limits{Steps: a.MaxSteps, Minutes: a.MaxMinutes, CostUSD: a.MaxCostUSD},
		},
	}
}

// server returns the tools. The path is the HTTP endpoint's, and empty for any other use.
func (a *app) server(httpPath string) *mcp.Server {
	return tools.NewServer(tools.Options{
		Tasks: a.tasks, Version: version, HTTPPath: httpPath, StartsDSH: bool(a.StartDSH), DSHIsRunning: a.dshIsRunning,
		MCPTaskDir: filepath.Join(a.StateDir, "mcp-tasks"), PluginDir: filepath.Join(a.StateDir, "plugins"),
		Toolsets: a.Toolsets, Wait: time.Duration(a.Wait), Approvals: string(a.Approvals), DefaultSession: a.DefaultSession,
		Brief: bool(a.Brief), SoftErrors: bool(a.SoftErrors), TextOnly: bool(a.TextOnly), MaxResult: a.MaxResult,
	})
}

// keepSupervisor starts another supervisor whenever one is killed, until stop is called. Every server does so.
func (a *app) keepSupervisor() (stop func()) {
	ctx, cancel := context.WithCancel(a.ctx)
	var keeper sync.WaitGroup
	keeper.Go(func() { a.tasks.Launcher.Keep(ctx) })
	return func() {
		cancel()
		keeper.Wait()
	}
}

// withoutStarting is an app with a client of its own that never starts DSH, as a page that asks
// every few seconds must not.
func (a *app) withoutStarting() (*app, error) {
	passive := a.flags
	passive.StartDSH = false
	return newApp(a.ctx, a.hangUp, passive)
}

// reachWithoutStarting gives up soon, since a page or a menu waits for it.
func (a *app) reachWithoutStarting(ctx context.Context) (url, wire string, err error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	client := a.dsh
	if a.StartDSH {
		other, err := a.withoutStarting()
		if err != nil {
			return a.dsh.URL(), "", err
		}
		client = other.dsh
		defer client.Close()
	}
	if wire, err = client.Reach(ctx); err != nil && ctx.Err() != nil {
		err = dsh.Unreachable(client.URL(), "no answer in 10 s")
	}
	return client.URL(), wire, err
}

func (a *app) dshIsRunning(ctx context.Context) bool {
	_, _, err := a.reachWithoutStarting(ctx)
	return err == nil
}
