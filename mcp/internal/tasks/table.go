package tasks

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"dshbridge/jsonrpc"
)

const (
	// MaxHandlers bounds the tasks in memory. Past it the one polled longest ago loses its handler.
	MaxHandlers = 4096
	// idleLimit ends a handler whose client has gone. A client may stop polling while it shows a form.
	idleLimit = 2 * time.Hour
	// readyWithin lets the first poll after a restart tell of work that has ended meanwhile.
	readyWithin = 2 * time.Second
	pruneEvery  = time.Hour
)

var (
	errCancelled = errors.New("the task was cancelled")
	errDropped   = errors.New("the task is no longer followed here")
)

// A Table is the tasks in one folder, as one process serves them. It is safe for concurrent use.
type Table struct {
	store  store
	resume func(call Call, capabilities json.RawMessage) (Handler, error)
	log    zerolog.Logger

	mu       sync.Mutex
	entries  map[string]*entry
	prunedAt time.Time
}

// An entry is a task in memory. Its record serves when the folder cannot be written.
type entry struct {
	record   record
	handler  Handler
	polledAt time.Time
	idle     *time.Timer
}

// NewTable returns a table, which must be closed. It calls resume for a task that is polled and has no handler.
func NewTable(dir string, resume func(call Call, capabilities json.RawMessage) (Handler, error), log zerolog.Logger) *Table {
	return &Table{store: store(dir), resume: resume, log: log, entries: map[string]*entry{}}
}

// Add makes a task of a running handler. The id starts with the label.
func (t *Table) Add(label string, resume Call, handler Handler) Task {
	r := record{ID: newID(label), CreatedAt: timestamp(time.Now()), Resume: resume}
	if err := t.store.write(r); err != nil {
		t.log.Warn().Err(err).Msg("an MCP task could not be stored, and will end with this process")
	}
	t.mu.Lock()
	t.addLocked(r, handler)
	prune := time.Since(t.prunedAt) > pruneEvery
	if prune {
		t.prunedAt = time.Now()
	}
	t.mu.Unlock()
	if prune {
		t.store.prune()
	}
	return r.task(State{Status: Working})
}

// Get answers tasks/get.
func (t *Table) Get(ctx context.Context, id string, capabilities json.RawMessage) (Task, error) {
	r, err := t.find(id)
	if err != nil {
		return Task{}, err
	}
	if r.Final != nil {
		return r.task(*r.Final), nil
	}
	handler, err := t.handlerFor(r, capabilities)
	if err != nil {
		return Task{}, err
	}
	select {
	case <-handler.Ready():
	case <-time.After(readyWithin):
	case <-ctx.Done():
	}
	state := handler.State(capabilities)
	if state.Status.final() {
		state = t.finish(ctx, r, state)
	}
	return r.task(state), nil
}

// Update answers tasks/update. Responses to a handler that is gone are dropped, and its successor asks again.
func (t *Table) Update(id string, responses json.RawMessage) error {
	if _, err := t.find(id); err != nil {
		return err
	}
	t.mu.Lock()
	e := t.entries[id]
	t.mu.Unlock()
	if e != nil {
		e.handler.Answer(responses)
	}
	return nil
}

// Cancel answers tasks/cancel. A task whose end was reported keeps that end.
func (t *Table) Cancel(ctx context.Context, id string) error {
	r, err := t.find(id)
	if err == nil && r.Final == nil {
		t.finish(ctx, r, State{Status: Cancelled, Message: errCancelled.Error(), UpdatedAt: time.Now()})
	}
	return err
}

// Close stops the handlers. Their tasks stay, for another process.
func (t *Table) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for id := range t.entries {
		t.dropLocked(id)
	}
}

// find always reads the folder, since another process may have ended the task.
func (t *Table) find(id string) (record, error) {
	r, err := t.store.read(id)
	t.mu.Lock()
	defer t.mu.Unlock()
	if err == nil && r.Final != nil {
		t.dropLocked(id)
	} else if e := t.entries[id]; e != nil {
		r, err = e.record, nil
	}
	if errors.Is(err, fs.ErrNotExist) || err == nil && time.Since(r.CreatedAt) > lifetime {
		return r, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "task %.130q is unknown or has expired; its work may have been done, so check before repeating the call", id)
	}
	return r, err
}

func (t *Table) handlerFor(r record, capabilities json.RawMessage) (Handler, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e := t.entries[r.ID]; e != nil {
		e.polledAt = time.Now()
		e.idle.Reset(idleLimit)
		return e.handler, nil
	}
	handler, err := t.resume(r.Resume, capabilities)
	if err == nil {
		t.addLocked(r, handler)
	}
	return handler, err
}

// finish returns the final state that holds, which is another if that came first.
func (t *Table) finish(ctx context.Context, r record, state State) State {
	r.Final = &state
	r, err := t.store.finish(context.WithoutCancel(ctx), r)
	t.mu.Lock()
	defer t.mu.Unlock()
	if err == nil {
		t.dropLocked(r.ID)
		return *r.Final
	}
	t.log.Warn().Err(err).Msg("the end of an MCP task could not be stored")
	if e := t.entries[r.ID]; e != nil {
		if e.record.Final == nil {
			e.record = r
		}
		e.handler.Stop(errDropped)
		return *e.record.Final
	}
	return state
}

func (t *Table) addLocked(r record, handler Handler) {
	if len(t.entries) >= MaxHandlers {
		t.dropLocked(slices.MinFunc(slices.Collect(maps.Values(t.entries)), func(a, b *entry) int {
			return a.polledAt.Compare(b.polledAt)
		}).record.ID)
	}
	t.entries[r.ID] = &entry{record: r, handler: handler, polledAt: time.Now(), idle: time.AfterFunc(idleLimit, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.dropLocked(r.ID)
	})}
}

func (t *Table) dropLocked(id string) {
	if e := t.entries[id]; e != nil {
		delete(t.entries, id)
		e.idle.Stop()
		e.handler.Stop(errDropped)
	}
}
