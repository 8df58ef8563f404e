package board

import (
	"context"
	"sync"
	"time"

	"dshbridge/tools/store"
	"dshbridge/tools/supervise"
)

const (
	// The list is read every second, but a task's files no more often than this.
	shortestReuse = 5 * time.Second
	// An edit by hand ends a pass in the list after this long at the latest.
	longestReuse = time.Minute
	// Between those, the pause is this many times what a look at all the tasks takes.
	restFactor = 20
)

// looks has the last look at each task's files, so that the list does not keep git busy.
type looks struct {
	mu   sync.Mutex
	last map[string]look // by session
}

type look struct {
	files *supervise.Files
	moved time.Time // the record's UpdatedAt
	at    time.Time
	took  time.Duration
}

// inspect is supervise.InspectFiles, unless it has just been called and the task has not moved on.
func (l *looks) inspect(ctx context.Context, r *store.Record) *supervise.Files {
	if files := l.recent(r); files != nil {
		return files
	}
	began := time.Now()
	files := supervise.InspectFiles(ctx, r)
	if files.Err == nil {
		l.note(r.Session, look{files: files, moved: r.UpdatedAt(), at: began, took: time.Since(began)})
	}
	return files
}

func (l *looks) recent(r *store.Record) *supervise.Files {
	l.mu.Lock()
	defer l.mu.Unlock()
	last := l.last[r.Session]
	reuse := min(max(shortestReuse, restFactor*last.took*time.Duration(len(l.last))), longestReuse)
	if time.Since(last.at) >= reuse || !last.moved.Equal(r.UpdatedAt()) {
		return nil
	}
	return last.files
}

func (l *looks) note(session string, last look) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.last == nil {
		l.last = map[string]look{}
	}
	l.last[session] = last
}

// forgetUnless drops a task's look if its changes now have another id. So its row agrees with its diff.
func (l *looks) forgetUnless(session, changesID string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	last, known := l.last[session]
	if known && last.files.ID != changesID {
		delete(l.last, session)
	}
}

// keepOnly drops the looks at tasks that are closed or gone.
func (l *looks) keepOnly(rows []supervise.Row) {
	l.mu.Lock()
	defer l.mu.Unlock()
	kept := map[string]look{}
	for _, listed := range rows {
		last, known := l.last[listed.Session]
		if known && !listed.State.IsClosed() {
			kept[listed.Session] = last
		}
	}
	l.last = kept
}
