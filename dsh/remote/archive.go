package remote

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"dshbridge/dsh"
	"dshbridge/dsh/internal/link"
)

// archive mirrors the ids of the archived sessions, so that a prompt costs no call to check them.
type archive struct {
	stream stream
	mu     sync.Mutex
	known  chan struct{} // closed once the stream has begun or failed
	ids    []string
}

func (w *wire) watchArchive() error {
	a := &w.archive
	a.known = make(chan struct{})
	a.stream.next = a.update
	a.stream.began = func(item json.RawMessage) {
		a.update(item)
		close(a.known)
	}
	return w.open("workspace/follow", nothing, &a.stream)
}

func (a *archive) update(item json.RawMessage) {
	type ids struct{ ArchivedSessionIDs []string }
	switch change := parse[struct {
		Type string
		ids
		Value ids
	}](item); change.Type {
	case "archived":
		a.set(change.ArchivedSessionIDs)
	case "baseline", "replace":
		a.set(change.Value.ArchivedSessionIDs)
	}
}

func (a *archive) set(ids []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.ids = ids
}

func (a *archive) has(session string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Contains(a.ids, session)
}

func (w *wire) Archive(ctx context.Context, session string) error {
	var value dsh.Workspaces
	err := w.write(ctx, "workspace/archiveSession", request{struct {
		inSession
		StopActivity bool `json:"stopActivity"`
	}{inSession{session}, true}}, &value)
	if err == nil {
		w.archive.set(value.Archived) // the reply can pass the stream
	}
	return err
}

// Unarchive restores a session in which DSH would run no turn.
func (w *wire) Unarchive(ctx context.Context, session string) error {
	if err := w.CheckArchive(ctx, session); dsh.CodeOf(err) != dsh.CodeArchived {
		return err
	}
	var value dsh.Workspaces
	err := w.write(ctx, "workspace/unarchiveSession", request{inSession{session}}, &value)
	if err == nil {
		w.archive.set(value.Archived)
	}
	return err
}

// CheckArchive refuses a prompt that DSH would accept, only to end its turn as blocked.
func (w *wire) CheckArchive(ctx context.Context, session string) error {
	bounded, cancel := w.Bound(ctx)
	defer cancel()
	select {
	case <-w.archive.known:
	case <-w.Lost():
		return w.Interrupted(bounded)
	case <-bounded.Done():
		return w.Interrupted(bounded)
	}
	if !w.archive.has(session) {
		return nil
	}
	// Releases that cannot restore a session only hide it. A call without its argument runs nothing.
	if !link.Answered(w.read(ctx, "workspace/unarchiveSession", nothing, nil)) {
		return nil
	}
	now, err := w.Workspaces(ctx) // the mirror may not have heard of a restore yet
	if err != nil || !slices.Contains(now.Archived, session) {
		return err
	}
	return dsh.Errorf(dsh.CodeArchived, "session %s is archived, and this DSH runs no turn in an archived session.", session).
		WithRemedy("Restore it in DSH's page, or go on in a fork.")
}
