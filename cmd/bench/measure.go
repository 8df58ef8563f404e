package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sync"
	"time"

	"dshbridge/dsh/dshtest"
	"dshbridge/dsh/dshtest/proc"
)

const (
	trialLimit = 3 * time.Minute
	// rest is how long after its work the bridge's memory is read again.
	rest = 15 * time.Second
)

type contestant int

const (
	bare contestant = iota
	ours
	peer
)

func (c contestant) String() string { return [...]string{"bare wire", "dshbridge", "peer"}[c] }

// A row is one kind of work, at one size, or at two to show how its cost grows.
type row struct {
	name  string // in a row of two sizes, with %s for the size
	sizes []size
	needs []string // methods, tools, and arguments as tool.argument
	// prepare, if any, makes the session that the row's trials use.
	prepare   func(b *bench, ctx context.Context, amount int) (session string, err error)
	readsOnly bool // it causes no events in DSH
	measure   func(*trial) error
}

type size struct {
	amount int
	label  string
	rounds int
}

// A line is a row at one size, with its figures.
type line struct {
	row
	size
	samples   [peer + 1][]sample
	restedMiB float64 // of our bridge, at the larger size
}

func (l *line) name() string {
	if l.label == "" {
		return l.row.name
	}
	return fmt.Sprintf(l.row.name, l.label)
}

// A sample holds NaN for what is not known.
type sample struct{ value, cpuMs, idleMiB, peakMiB float64 }

type bench struct {
	host              *dshtest.Host
	folder, workspace string
	commands          map[contestant][]string
	offers            map[contestant][]string
	progress          io.Writer
	prepared          map[string]string // sessions, by what they hold
	resting           sync.WaitGroup
	idle              idleTasks
	queued            queuedTasks

	mu      sync.Mutex
	blocked []string // sessions that wait for an approval
}

func newBench(ctx context.Context, host *dshtest.Host, peerCommand []string, progress io.Writer) (*bench, error) {
	binary, err := dshtest.Binary(ctx)
	if err != nil {
		return nil, err
	}
	b := &bench{
		host: host, folder: host.Folder(), progress: progress, prepared: map[string]string{},
		// A request has as long as on the bare wire, since DSH can take minutes over 300 new sessions.
		commands: map[contestant][]string{ours: {binary, "stdio", "--timeout", fmt.Sprint(trialLimit.Seconds())}},
		offers:   map[contestant][]string{bare: forTurns},
	}
	if len(peerCommand) > 0 {
		b.commands[peer] = peerCommand
	}
	for who, command := range b.commands {
		s, err := b.startServer(ctx, command)
		if err != nil {
			return nil, fmt.Errorf("%v: %w", who, err)
		}
		b.offers[who] = s.offers()
		s.Close()
	}
	var created struct{ Workspace struct{ WorkspaceID string } }
	if err := host.RPC(ctx, "workspace.create", object{"path": b.folder}, &created); err != nil {
		return nil, err
	}
	b.workspace = created.Workspace.WorkspaceID
	_, err = b.sessionAfter(ctx, 3, shortTurn()) // DSH's first turns are slow.
	return b, err
}

func (b *bench) close() {
	b.resting.Wait()
	for _, host := range []*dshtest.Host{b.idle.host, b.queued.host} {
		if host != nil {
			host.Close()
		}
	}
}

func (b *bench) measure(ctx context.Context, l *line) (err error) {
	// DSH sends every event to every bridge, and a resting one must hear none.
	if !l.readsOnly {
		b.resting.Wait()
	}
	var session string
	if l.prepare != nil {
		if session, err = l.prepare(b, ctx, l.amount); err != nil {
			return err
		}
	}
	// Our bridge is the last of the last round, so that it can rest undisturbed.
	order := slices.DeleteFunc([]contestant{bare, peer, ours}, func(who contestant) bool {
		return who != ours && slices.ContainsFunc(l.needs, func(need string) bool { return !slices.Contains(b.offers[who], need) })
	})
	for left := l.rounds - 1; left >= 0; left-- {
		for i := range order {
			who := order[(i+left)%len(order)]
			rests := who == ours && left == 0 && len(l.sizes) > 1 && l.size == l.sizes[1]
			s, err := b.try(ctx, who, l, session, rests)
			if err != nil && who != peer {
				return fmt.Errorf("%v: %w", who, err)
			}
			if err != nil {
				fmt.Fprintf(b.progress, "The peer failed: %v\n", err)
				s.value = math.Inf(1)
			}
			l.samples[who] = append(l.samples[who], s)
		}
	}
	for _, session := range b.blocked {
		err = errors.Join(err, b.host.RPC(ctx, "session.cancel", object{"sessionId": session}, nil))
	}
	b.blocked = nil
	return err
}

// A trial is one contestant's go at a line.
type trial struct {
	ctx context.Context
	driver
	server  *server // nil on the bare wire
	amount  int
	session string
	startup time.Duration
	sample
}

func (b *bench) try(ctx context.Context, who contestant, l *line, session string, rests bool) (s sample, err error) {
	limited, cancel := context.WithTimeout(ctx, trialLimit)
	defer cancel()
	t := &trial{ctx: limited, amount: l.amount, session: session}
	began := time.Now()
	if who == bare {
		t.driver, err = b.openWire(limited)
	} else {
		t.server, err = b.startServer(limited, b.commands[who])
		t.driver = t.server
	}
	if err != nil {
		return s, err
	}
	t.startup, t.idleMiB = time.Since(began), t.usage().residentMiB
	err = l.measure(t)
	t.peakMiB = t.usage().peakMiB
	if err != nil || !rests {
		t.Close()
		return t.sample, err
	}
	b.resting.Go(func() {
		defer t.Close()
		sleep(ctx, rest)
		l.restedMiB = t.usage().residentMiB
	})
	return t.sample, nil
}

// restart replaces the trial's server by one with more flags, or on another host.
func (t *trial) restart(host *dshtest.Host, flags ...string) error {
	s, err := t.server.bench.startServerOn(t.ctx, host, slices.Concat(t.server.bench.commands[ours], flags))
	if err == nil {
		t.Close()
		t.driver, t.server = s, s
	}
	return err
}

// time makes the milliseconds that work takes the trial's value.
func (t *trial) time(work func() error) error {
	before, began := t.usage(), time.Now()
	err := work()
	t.value = milliseconds(time.Since(began))
	t.cpuMs = t.usage().cpuMs - before.cpuMs
	return err
}

type usage struct{ cpuMs, residentMiB, peakMiB float64 }

func (t *trial) usage() usage {
	if t.server != nil {
		if u, err := proc.Read(t.server.Pid()); err == nil {
			return usage{milliseconds(u.CPU), u.ResidentMiB, u.PeakMiB}
		}
	}
	return usage{math.NaN(), math.NaN(), math.NaN()}
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
