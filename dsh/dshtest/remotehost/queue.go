package remotehost

import (
	"crypto/rand"
	"slices"
	"strings"
)

type prompt struct {
	id, requestID, text string
	noticeOf            string // the kind of source, if DSH itself sent it
	sender              string // the subagent that a notice is about
}

func (p prompt) message() object {
	source := object{"kind": "user"}
	if p.noticeOf == "schedule" {
		source = object{"kind": p.noticeOf}
	} else if p.noticeOf != "" {
		source = object{"kind": p.noticeOf, "form": "notice"}
	}
	if p.sender != "" {
		source["senderSessionId"] = p.sender
	}
	if p.requestID != "" {
		source["rpcId"] = p.requestID
	}
	return object{"id": p.id, "role": "user", "content": textParts(p.text), "source": source}
}

func cloneQueues(queues map[string][]prompt) map[string][]prompt {
	return map[string][]prompt{"next-turn": slices.Clone(queues["next-turn"]), "next-step": slices.Clone(queues["next-step"])}
}

func textParts(text string) []object { return []object{{"type": "text", "text": text}} }

func (s *session) prompt(args arguments) (any, *Fault) {
	queued := slices.ContainsFunc(slices.Concat(s.queues["next-turn"], s.queues["next-step"]),
		func(p prompt) bool { return p.requestID == args.RequestID })
	switch {
	case len(args.Content) == 0:
		s.host.seen.Misuse = append(s.host.seen.Misuse, "a prompt without content, which retries a failed turn")
	case args.RequestID == "" || args.Mode != "queue" && args.Mode != "steer":
		return nil, fail("gateway/input-invalid", "a prompt needs a requestId and a mode")
	case strings.TrimSpace(args.Content[0].Text) == "":
		return nil, fail("gateway/bad-request", "the prompt is blank")
	case s.host.since(V015) && (queued || s.taken[args.RequestID]):
	case args.Mode == "steer":
		s.enqueue("next-step", args.RequestID, args.Content[0].Text)
	default:
		s.enqueue("next-turn", args.RequestID, args.Content[0].Text)
	}
	return object{"accepted": true}, nil
}

func (s *session) enqueue(target, requestID, text string) {
	s.deliver(target, prompt{id: rand.Text(), requestID: requestID, text: text})
}

// deliver queues a message, and wakes the session.
func (s *session) deliver(target string, p prompt) {
	s.append("agent/inbox/spliced", object{"target": target, "start": len(s.queues[target]), "inserted": []object{p.message()}})
	s.queues[target] = append(s.queues[target], p)
	if s.stop != nil {
		s.promptedSinceCancel = true
	} else if !s.frozen {
		s.wake()
	}
}

// take moves up to so many prompts from a queue into the running turn.
func (s *session) take(target string, most int) []prompt {
	queue := s.queues[target]
	n := min(most, len(queue))
	if n > 0 {
		s.append("agent/inbox/spliced", object{"target": target, "start": 0, "removedCount": n, "inserted": []object{}})
	}
	s.queues[target], s.claimed = slices.Clone(queue[n:]), append(s.claimed, queue[:n]...)
	return queue[:n]
}

// putBack returns prompts to the head of the queue, and wakes nothing. Older releases lose them.
func (s *session) putBack(prompts []prompt) {
	if len(prompts) == 0 || !s.host.since(V023) {
		return
	}
	var messages []object
	for _, p := range prompts {
		messages = append(messages, p.message())
	}
	s.append("agent/inbox/spliced", object{"target": "next-turn", "start": 0, "inserted": messages})
	s.queues["next-turn"] = slices.Concat(prompts, s.queues["next-turn"])
}

func (s *session) remove(args arguments) (any, *Fault) {
	for target, queue := range s.queues {
		if i := slices.IndexFunc(queue, func(p prompt) bool { return p.id == args.ItemID }); i >= 0 {
			s.queues[target] = slices.Delete(queue, i, i+1)
			s.append("agent/inbox/spliced", object{"target": target, "start": i, "removedCount": 1, "inserted": []object{}, "outcome": "canceled"})
			return object{"accepted": true}, nil
		}
	}
	return nil, fail("session/queue-item-not-found", "it is no longer queued")
}

func (s *session) cancel(arguments) (any, *Fault) {
	if !s.live {
		return nil, fail("session/not-found", "the session is not live")
	}
	s.abort()
	return object{"accepted": true}, nil
}

// abort ends the running turn, and keeps the queue.
func (s *session) abort() {
	if s.stop != nil {
		s.stop()
		s.cancelled, s.promptedSinceCancel = true, false
	}
}
