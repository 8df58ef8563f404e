package mcp

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"dshbridge/jsonrpc/rawjson"
)

// A job is the handler of a stateless call, which can outlive its request. In that revision the
// server cannot send a question: the client fetches it, in a round or by polling a task. The handler
// runs once, through all these requests, and only sees an ask that takes a while.
type job struct {
	peer      peer
	cancel    context.CancelCauseFunc
	asked     chan struct{} // signals a new question
	allowed   chan struct{} // closed once task is set
	task      Task
	ready     chan struct{} // closed at the first progress, question or result
	markReady func()

	done    chan struct{} // closed once the next three are set
	result  json.RawMessage
	err     error
	stopped bool // its context ended first, so the result tells nothing of the work

	mu        sync.Mutex
	open      map[string]*question
	rounds    int
	isTask    bool
	message   string // the latest progress
	updatedAt time.Time
}

type question struct {
	Request
	shown  bool // the client has been given it
	answer chan answer
}

type answer struct {
	result json.RawMessage
	err    error
}

func newJob(r *requestScope, earlyResponses json.RawMessage) *job {
	j := &job{
		asked: make(chan struct{}, 1), allowed: make(chan struct{}), ready: make(chan struct{}), done: make(chan struct{}),
		open: map[string]*question{},
	}
	j.markReady = sync.OnceFunc(func() { close(j.ready) })
	j.peer.request, j.peer.asker, j.peer.early = r, j, earlyResponses
	return j
}

func (e *Endpoint) start(j *job, m method, p *params) error {
	size := len(p.raw)
	if err := e.jobs.Enter(size); err != nil {
		return err
	}
	var caller Caller = &j.peer
	if !m.asks {
		caller = NoCaller{}
	} else if e.tasks != nil && p.method == methodCallTool && j.peer.request.client.tasks {
		caller = taskCaller{&j.peer, j}
	}
	var ctx context.Context
	ctx, j.cancel = context.WithCancelCause(e.ctx)
	go func() {
		defer e.jobs.Leave(size)
		defer j.cancel(nil)
		j.result, j.err = e.server.run(ctx, m, caller, p)
		j.mu.Lock()
		defer j.mu.Unlock()
		j.stopped, j.updatedAt = ctx.Err() != nil, time.Now()
		close(j.done)
		j.markReady()
	}()
	return nil
}

func (j *job) exhausted() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.rounds == maxRounds && !j.isTask
}

func (j *job) ask(ctx context.Context, requests map[string]Request) (map[string]json.RawMessage, error) {
	if j.exhausted() {
		return nil, errNoMoreRounds
	}
	questions := map[string]*question{}
	j.mu.Lock()
	for key, request := range requests {
		questions[key] = &question{Request: request, answer: make(chan answer, 1)}
		j.open[key] = questions[key]
	}
	j.updatedAt = time.Now()
	j.mu.Unlock()
	defer j.withdraw(questions)
	j.markReady()
	select {
	case j.asked <- struct{}{}:
	default:
	}

	results := map[string]json.RawMessage{}
	for key, q := range questions {
		select {
		case a := <-q.answer:
			if a.err != nil {
				return nil, a.err
			}
			results[key] = a.result
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return results, nil
}

func (j *job) withdraw(questions map[string]*question) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for key := range questions {
		delete(j.open, key)
	}
	j.updatedAt = time.Now()
}

// showLocked returns the open questions as inputRequests. Only from then on can they be answered.
func (j *job) showLocked() json.RawMessage {
	for _, q := range j.open {
		q.shown = true
	}
	return rawjson.Must(j.open)
}

// takeAnswers hands over inputResponses. A question that gets none stays open, and is asked again.
func (j *job) takeAnswers(responses json.RawMessage) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for key, result := range rawjson.Members(responses) {
		if q := j.open[key]; q != nil && q.shown && rawjson.IsObject(result) {
			j.answerLocked(key, answer{result: result})
		}
	}
}

// dropUnanswerableLocked fails the questions for which a client lacks the capability.
func (j *job) dropUnanswerableLocked(c client) {
	for key, q := range j.open {
		if !c.answers(q.Method) {
			j.answerLocked(key, answer{err: missingCapability(q.Method)})
		}
	}
}

func (j *job) failQuestionsLocked(err error) {
	for key := range j.open {
		j.answerLocked(key, answer{err: err})
	}
}

func (j *job) answerLocked(key string, a answer) {
	j.open[key].answer <- a
	delete(j.open, key)
}
