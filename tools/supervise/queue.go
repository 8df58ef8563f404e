package supervise

import (
	"slices"
	"sync"
	"time"

	"dshbridge/tools/store"
)

// A queue lets workers go ahead in the order of their times, each as soon as it fits beside those
// that already have. Nobody polls it: a worker is woken when its turn has come.
type queue struct {
	mu      sync.Mutex
	ahead   []claim
	waiting []claim // oldest first
}

// A claim is one worker's wish to go ahead.
type claim struct {
	worker *worker
	at     time.Time
	folder string   // the checkout that it lands in
	files  []string // that it changes
	dsh    store.Address
	isAway bool // that DSH does not answer
	// fits is called under the queue's lock. If it is nil, the worker goes ahead at once.
	fits func(ahead []claim) bool
}

// enter reports whether the worker may go ahead now. If not, it keeps its place in the queue.
func (q *queue) enter(c claim) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	isOwn := func(other claim) bool { return other.worker == c.worker }
	i := slices.IndexFunc(q.ahead, isOwn)
	if i >= 0 {
		q.ahead[i] = c
		return true
	}
	q.waiting = slices.DeleteFunc(q.waiting, isOwn)
	// All that wait have been tried since the last one left, so none that is older fits.
	if c.fits == nil || c.fits(q.ahead) {
		q.ahead = append(q.ahead, c)
		return true
	}
	i, _ = slices.BinarySearchFunc(q.waiting, c, func(a, b claim) int { return a.at.Compare(b.at) })
	q.waiting = slices.Insert(q.waiting, i, c)
	return false
}

// leave gives up a worker's claim, and wakes those that then fit.
func (q *queue) leave(w *worker) {
	q.mu.Lock()
	defer q.mu.Unlock()
	isOwn := func(other claim) bool { return other.worker == w }
	q.waiting = slices.DeleteFunc(q.waiting, isOwn)
	if !slices.ContainsFunc(q.ahead, isOwn) {
		return
	}
	q.ahead = slices.DeleteFunc(q.ahead, isOwn)
	q.advance()
}

// markAway holds until the worker next enters.
func (q *queue) markAway(w *worker) {
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.IndexFunc(q.ahead, func(c claim) bool { return c.worker == w })
	if i >= 0 {
		q.ahead[i].isAway = true
		q.advance()
	}
}

// advance lets those that fit go ahead. The caller has the lock.
func (q *queue) advance() {
	q.waiting = slices.DeleteFunc(q.waiting, func(c claim) bool {
		if !c.fits(q.ahead) {
			return false
		}
		q.ahead = append(q.ahead, c)
		c.worker.wake()
		return true
	})
}
