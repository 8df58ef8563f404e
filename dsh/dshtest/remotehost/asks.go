package remotehost

import (
	"context"
	"crypto/rand"
	"slices"
)

type ask struct {
	id      string
	frame   object
	outcome chan object
}

func (h *Host) events(_ arguments, s *stream) *Fault {
	s.topic, s.clientID = "$events", rand.Text()
	s.send(object{"type": "ready", "clientId": s.clientID, "host": object{"home": "/"}})
	s.send(object{"type": "emit", "event": "added/later", "args": []any{}})
	for _, a := range h.asks {
		s.send(a.frame)
	}
	return nil
}

// raise asks every client and waits, without the lock. The outcome is nil if the context ends first.
func (s *session) raise(ctx context.Context, event string, request object) (outcome object) {
	h, a := s.host, &ask{id: rand.Text(), outcome: make(chan object, 1)}
	a.frame = object{"type": "waterfall", "event": event, "eventId": a.id, "agentId": s.id, "request": request}
	if h.options.AskTimeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, h.options.AskTimeout)
		defer cancel()
	}
	h.asks = append(h.asks, a)
	h.publish("$events", a.frame)
	h.mu.Unlock()
	select {
	case outcome = <-a.outcome:
	case <-ctx.Done():
	}
	h.mu.Lock()
	if slices.Contains(h.asks, a) {
		h.settle(a, nil, nil)
	}
	return outcome
}

// settle tells every client but the one whose reply won.
func (h *Host) settle(a *ask, winner *stream, outcome object) {
	h.asks = slices.DeleteFunc(h.asks, func(other *ask) bool { return other == a })
	for _, s := range h.streams("$events") {
		if s != winner {
			s.send(object{"type": "cancel", "eventId": a.id})
		}
	}
	if outcome != nil {
		h.seen.Replies = append(h.seen.Replies, string(encode(outcome)))
	}
	a.outcome <- outcome
}

// result says ok to a reply that comes too late, too.
func (h *Host) result(args arguments) (any, *Fault) {
	clients := h.streams("$events")
	client := slices.IndexFunc(clients, func(s *stream) bool { return s.clientID == args.ClientID })
	kind, _ := args.Outcome["kind"].(string)
	if shape := kind + ": " + keysOf(args.Outcome); shape != "result: kind value" && shape != "rejected: error kind" {
		h.seen.Misuse = append(h.seen.Misuse, "the outcome "+string(encode(args.Outcome)))
		return nil, fail("gateway/internal", "a bad outcome")
	}
	if client < 0 {
		return nil, fail("gateway/internal", "no such client")
	}
	if i := slices.IndexFunc(h.asks, func(a *ask) bool { return a.id == args.EventID }); i >= 0 {
		h.settle(h.asks[i], clients[client], args.Outcome)
	}
	return nil, nil
}
