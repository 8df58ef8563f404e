package supervise

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"dshbridge/tools/store"
	"dshbridge/tools/worktree"
)

const (
	// DefaultJobs is how many tasks work at once, unless the user says otherwise.
	DefaultJobs = 4

	// wakePoll is how often the supervisor reads one folder, which is empty unless a caller has woken a task.
	wakePoll = 10 * time.Millisecond
	// linger spares the next prompt the start of another supervisor.
	linger = 5 * time.Second
)

// A Supervisor runs a worker for each task that has work.
type Supervisor struct {
	Store *store.Store
	Log   zerolog.Logger
	// Connect returns the services for the DSH at an address. The supervisor closes their client.
	Connect func(store.Address) (Services, error)

	places   queue // for the tasks at work
	landings queue // one at a time for each checkout
	mendings queue // one at a time for the tasks that conflict in the same files
	loans    loans
	patience patience
	helpers  sync.WaitGroup
	notices  atomic.Int32 // the user's commands that run; they are work, but no reason to keep a successor waiting

	mu       sync.Mutex
	workers  map[string]*worker // by session
	services map[store.Address]Services
}

// work returns when no task has had work for a while, or when mustLeave says so.
func (s *Supervisor) work(ctx context.Context, mustLeave func() bool) {
	ctx, cancel := context.WithCancel(ctx)
	s.workers = map[string]*worker{}
	s.services = map[store.Address]Services{}
	defer func() {
		cancel()
		s.helpers.Wait()
		for _, services := range s.services {
			services.DSH.Close()
		}
	}()
	s.removeTrials()
	s.adopt(ctx, s.Store.Active())

	ticker := time.NewTicker(wakePoll)
	defer ticker.Stop()
	busyAt := time.Now()
	for tick := 1; time.Since(busyAt) < linger; tick++ {
		if s.adopt(ctx, s.Store.TakeWoken()) > 0 || s.notices.Load() > 0 {
			busyAt = time.Now()
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if tick%25 == 0 && mustLeave() {
			return
		}
	}
}

// removeTrials deletes the landing copies that a kill has left.
func (s *Supervisor) removeTrials() {
	entries, _ := os.ReadDir(s.Store.TrialsDir())
	for _, entry := range entries {
		if err := worktree.RemoveTrial(filepath.Join(s.Store.TrialsDir(), entry.Name())); err != nil {
			s.Log.Warn().Err(err).Msg("a landing copy is left")
		}
	}
}

// adopt wakes the workers of some tasks, or starts them, and returns how many workers there are.
func (s *Supervisor) adopt(ctx context.Context, tasks []*store.Record) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Those that are at work have their places before any that waits can take one.
	slices.SortFunc(tasks, func(a, b *store.Record) int { return queuedAt(a).Compare(queuedAt(b)) })
	for _, r := range tasks {
		if w := s.workers[r.Session]; w != nil {
			w.wake()
			continue
		}
		w := &worker{Services: Services{Store: s.Store, Log: s.Log}, supervisor: s, record: r, woken: make(chan struct{}, 1)}
		s.workers[r.Session] = w
		if r.Equipped {
			s.loans.add(r)
		}
		// The claims are made here, since workers would make them in any order.
		prompt := r.OpenPrompt()
		if prompt != nil && !r.LimitsOnly {
			s.places.enter(placeFor(w, prompt, !hadPlace(r, prompt)))
		}
		if prompt == nil && r.IsLanding() {
			s.landings.enter(landingFor(w, r))
		}
		s.helpers.Go(func() { s.runWorker(ctx, w) })
	}
	return len(s.workers)
}

// hadPlace reports whether an earlier supervisor set a prompt to work. DSH may have it, though the record does not say so yet.
func hadPlace(r *store.Record, prompt *store.Prompt) bool {
	return prompt.LastMessage().Sent || r.Equipped && !prompt.Queued
}

// queuedAt is zero for a task that waits neither for a place nor for its landing.
func queuedAt(r *store.Record) time.Time {
	prompt := r.OpenPrompt()
	switch {
	case prompt == nil && r.IsLanding():
		return r.Landing.At
	case prompt == nil, hadPlace(r, prompt):
		return time.Time{}
	}
	return prompt.At
}

func (s *Supervisor) runWorker(ctx context.Context, w *worker) {
	for {
		w.run(ctx)
		s.mu.Lock()
		// A caller may have woken it just as it came to rest.
		if len(w.woken) == 0 || ctx.Err() != nil {
			delete(s.workers, w.record.Session)
			s.mu.Unlock()
			return
		}
		s.mu.Unlock()
		<-w.woken
	}
}

func (s *Supervisor) servicesAt(address store.Address) (Services, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if services, known := s.services[address]; known {
		return services, nil
	}
	services, err := s.Connect(address)
	if err == nil {
		s.services[address] = services
	}
	return services, err
}

// admit keeps the queues in step with a decision, and reports whether that may be carried out now.
func (s *Supervisor) admit(w *worker, f Facts, d Decision) bool {
	if d.Next != Land {
		s.landings.leave(w)
	}
	if d.Status.NeedsDecision() || !f.Record.IsLanding() {
		s.mendings.leave(w)
	}
	isAtWork := f.Prompt != nil && f.Prompt.Ending == nil && d.Next != Rest && !d.Status.NeedsDecision()
	if !isAtWork || f.Record.LimitsOnly || !f.Prompt.WasSent() && !d.Next.needsPlace() {
		s.places.leave(w)
		return true
	}
	return s.places.enter(placeFor(w, f.Prompt, d.Next.needsPlace() && f.Prompt.Command == ""))
}

func placeFor(w *worker, prompt *store.Prompt, mustFit bool) claim {
	place := claim{worker: w, at: prompt.At, dsh: w.record.Bridge.Address}
	if !mustFit {
		return place
	}
	jobs := cmp.Or(w.record.Bridge.Jobs, DefaultJobs)
	place.fits = func(ahead []claim) bool {
		taken := 0
		for _, other := range ahead {
			if !other.isAway || other.dsh == place.dsh { // a DSH that is gone holds up only its own tasks
				taken++
			}
		}
		return taken < jobs
	}
	return place
}

func (s *Supervisor) leaveQueues(w *worker) {
	s.places.leave(w)
	s.landings.leave(w)
	s.mendings.leave(w)
}
