package remotehost

import (
	"cmp"
	"context"
	"crypto/rand"
	"math"
	"slices"
	"strings"
	"time"

	"dshbridge/dsh/dshtest"
)

// wake runs turns until the queue is empty. A turn that does not complete leaves the rest parked.
// Like DSH's one thread, the work holds the host's lock except while it waits.
func (s *session) wake() {
	h := s.host
	ctx, stop := context.WithCancel(context.Background())
	s.stop, s.cancelled = stop, false
	h.emit("status", s.id, true)
	h.workers.Go(func() {
		defer stop()
		h.mu.Lock()
		defer h.mu.Unlock()
		waiting := func() bool { return len(s.queues["next-turn"])+len(s.queues["next-step"]) > 0 }
		for going := true; going && h.up && ctx.Err() == nil && waiting(); {
			reason := s.runTurn(ctx)
			going = reason["kind"] == "completed"
			if ctx.Err() != nil {
				reason = object{"kind": "aborted", "reason": object{"kind": "user"}}
			}
			s.endTurn(reason)
		}
		s.stop = nil
		h.emit("status", s.id, false)
		if h.up && ctx.Err() != nil && s.promptedSinceCancel && waiting() {
			s.wake()
		} else if h.up && s.mode == "continuable" {
			s.unloadSubagent()
		}
	})
}

func (s *session) endTurn(reason object) {
	if s.inTurn {
		if reason["kind"] != "blocked" {
			s.putBack(s.claimed)
		}
		if reason["kind"] != "completed" {
			s.disarmGoal()
		}
		s.claimed = nil
		s.inTurn, s.atCut = false, cloneQueues(s.queues)
		s.append("turn/end", object{"turn": s.turn, "reason": reason})
	}
}

// runTurn returns the reason for its end, or nil once the context has ended.
func (s *session) runTurn(ctx context.Context) (reason object) {
	h := s.host
	s.turn++
	s.inTurn = true
	s.append("turn/start", object{"turn": s.turn})
	prompts := slices.Concat(s.take("next-step", math.MaxInt), s.take("next-turn", 1))
	if h.since(V017) && slices.Contains(h.archived, s.id) {
		return object{"kind": "blocked"}
	}
	for number := 1; ; number++ {
		if prepare := h.beforeStep; prepare != nil {
			h.beforeStep = nil
			h.mu.Unlock()
			ok := prepare(ctx)
			h.mu.Lock()
			if !ok {
				return object{"kind": "error", "error": object{"code": "UNKNOWN", "message": "the step could not be prepared"}}
			}
		}
		if ctx.Err() != nil {
			return nil
		}
		s.claimed = nil
		s.append("step/start", object{"turn": s.turn, "step": number})
		for _, p := range prompts {
			s.append("user/message", p.message())
			s.taken[p.requestID] = true
			h.seen.Runs[p.text]++
			s.told += p.text + "\n"
			if script, scripted := scriptIn(p.text); scripted {
				s.script = script
			}
		}
		step := dshtest.Say(dshtest.DefaultReply)
		if len(s.script) > 0 {
			step, s.script = s.script[0].Given(s.told), s.script[1:]
		}
		if reason = s.runStep(ctx, number, step); ctx.Err() != nil {
			return nil
		}
		s.append("step/end", object{"turn": s.turn, "step": number})
		if reason != nil {
			return reason
		}
		if prompts = s.take("next-step", math.MaxInt); step.Tool == "" && len(prompts) == 0 {
			return object{"kind": "completed"}
		}
	}
}

// runStep returns a reason if the step ends the turn early.
func (s *session) runStep(ctx context.Context, number int, step dshtest.Step) (reason object) {
	h := s.host
	if s.lastModel == nil && s.nextModel == nil {
		s.nextModel = h.defaultModel()
	}
	if s.nextModel != nil {
		s.lastModel, s.nextModel = s.nextModel, nil
		s.append("request/header", object{"header": object{"config": s.lastModel}})
	}
	s.append("added/later", object{"turn": "of another type"})
	h.mu.Unlock()
	select {
	case <-time.After(time.Duration(step.DelayMs) * time.Millisecond):
	case <-ctx.Done():
	}
	h.mu.Lock()
	switch {
	case ctx.Err() != nil:
		return nil
	case step.Status != 0:
		s.append("assistant/attempt", object{"turn": s.turn, "step": number, "stream": []object{}})
		return object{"kind": "error", "error": object{"code": "SERVER", "message": cmp.Or(step.Text, "the model failed")}}
	}
	text := strings.Repeat(step.Text, max(1, step.Repeat))
	output := len(text)/bytesPerToken + 1
	s.steps, s.outputTokens = s.steps+1, s.outputTokens+output
	s.append("assistant/message", object{
		"turn": s.turn, "step": number, "stream": []object{},
		"message": object{"role": "assistant", "content": textParts(text), "source": s.lastModel},
		"usage":   object{"inputTokens": stepInput, "cacheReadTokens": stepCached, "outputTokens": output},
	})
	switch {
	case step.Finish == "length":
		return object{"kind": "max-tokens"}
	case step.Finish != "":
		return object{"kind": "error", "error": object{"code": "UNKNOWN", "message": "the model stopped: " + step.Finish}}
	case step.Tool == "":
		return nil
	}
	callID := "call-" + rand.Text()
	s.append("tool/call", object{"turn": s.turn, "step": number, "callId": callID, "name": step.Tool, "arguments": string(encode(step.Args))})
	if text, ok := s.runTool(ctx, callID, step); ctx.Err() == nil {
		result := object{"role": "tool", "toolCallId": callID, "content": textParts(text), "isError": !ok}
		if h.logFormat() < 4 {
			result["type"] = "tool-result"
			result = object{"role": "user", "content": []object{result}}
		}
		result["source"] = object{"kind": "tool", "callId": callID}
		s.append("tool/result", object{"turn": s.turn, "step": number, "message": result})
	}
	return nil
}
