package supervise

import (
	"sync"

	"dshbridge/tools/store"
)

// loans knows which tasks have each folder's cache, since forks and tasks in place can share a folder.
type loans struct {
	folders sync.Map // of *loan
}

type loan struct {
	sync.Mutex
	sessions map[string]bool
}

func (l *loans) lock(r *store.Record) *loan {
	stored, _ := l.folders.LoadOrStore(r.Tree.Workdir, &loan{sessions: map[string]bool{}})
	folder := stored.(*loan)
	folder.Lock()
	return folder
}

func (l *loans) add(r *store.Record) {
	folder := l.lock(r)
	defer folder.Unlock()
	folder.sessions[r.Session] = true
}

// remove calls giveBack if no other task has the cache. None can get it meanwhile.
func (l *loans) remove(r *store.Record, giveBack func()) {
	folder := l.lock(r)
	defer folder.Unlock()
	delete(folder.sessions, r.Session)
	if len(folder.sessions) == 0 {
		giveBack()
	}
}
