package supervise

import (
	"sync"
	"time"

	"dshbridge/dsh"
	"dshbridge/tools/store"
)

const (
	// giveUpAfter is how long a task is tried in vain before it is left to the next call or supervisor.
	giveUpAfter = time.Hour
	// goneFor is how long a DSH counts as gone after a task has given it up.
	goneFor = 5 * time.Minute
)

// patience decides when a task that fails is given up. The tasks of a DSH that is gone share one
// wait, or a long queue would keep the supervisor for days.
type patience struct {
	mu       sync.Mutex
	gaveUpAt map[store.Address]time.Time
}

// isSpent reports whether to give up a task that has failed for so long, last with err.
func (p *patience) isSpent(address store.Address, err error, waited time.Duration) bool {
	if dsh.CodeOf(err) != dsh.CodeUnreachable {
		return waited >= giveUpAfter
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	isGone := time.Since(p.gaveUpAt[address]) < goneFor
	if !isGone && waited < giveUpAfter {
		return false
	}
	if p.gaveUpAt == nil {
		p.gaveUpAt = map[store.Address]time.Time{}
	}
	p.gaveUpAt[address] = time.Now()
	return true
}
