package sessions

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	. "dshbridge/conformance/internal/rig"
	. "dshbridge/dsh/dshtest"
)

// enqueue sends a prompt that has to queue, and returns what waits for its result.
func enqueue(s Session, answer string, more ...Args) func() Result {
	result := s.Go("dsh_send_message", Merge(Prompt(Say(answer)), more...))
	s.AwaitLog("agent/inbox/spliced", answer)
	return result
}

// inDSH changes a queued prompt as a person does in DSH's page.
func inDSH(s Session, words string, action Args) {
	t := s.Client.T
	t.Helper()
	for _, event := range s.Events("agent/inbox/spliced") {
		var splice struct{ Inserted []struct{ ID string } }
		if Must(t, json.Unmarshal(event, &splice)); strings.Contains(string(event), words) {
			Must(t, s.Client.Host.RPC(t.Context(), "session.updateQueue", Args{"sessionId": s.ID, "itemId": splice.Inserted[0].ID, "action": action}, nil))
			return
		}
	}
	t.Fatalf("no queued prompt has %q", words)
}

func parts(steps ...Step) []Args { return []Args{{"type": "text", "text": Script(steps...)}} }

// promptInDSH sends a prompt as a person does in DSH's page.
func promptInDSH(s Session, steps ...Step) {
	t := s.Client.T
	t.Helper()
	Must(t, s.Client.Host.RPC(t.Context(), "session.prompt", Args{"sessionId": s.ID, "mode": "queue", "content": parts(steps...)}, nil))
}

func TestQueuedPromptsGetTheirOwnTurns(t *testing.T) {
	t.Parallel()
	s := Connect(t).Create()
	held := s.Hold(Say("first"))
	promptInDSH(s, Say("someone else's"))
	third, fourth := enqueue(s, "third"), enqueue(s.Via(Connect(t)), "fourth")
	fifth := s.Send(Prompt(Say("fifth")), NoWait).Is("running").Has("assistantText", "").Has("toolCalls", Args{})
	s.Wait(NoWait).Is("running").Has("promptId", held["prompt_id"])
	s.OpenGate()
	third().Says("third").Has("turn", 3)
	fourth().Says("fourth").Has("turn", 4)
	s.Wait(Args{"prompt_id": fifth.PromptID}).Says("fifth")
	s.Wait(held).Says("first")
}

func TestSteerJoinsTheRunningTurn(t *testing.T) {
	t.Parallel()
	s := Connect(t).Create()
	steer := Args{"mode": "steer"}
	s.Send(Prompt(Say("idle")), steer).Says("idle").Has("turn", 1)
	held := s.Hold(Say("the old course"))
	queued := enqueue(s, "afterwards")
	steered := enqueue(s, "the new course", steer, Args{"prompt_id": "turn-left"})
	s.OpenGate()
	steered().Says("the new course").Has("turn", 2).Has("promptId", "turn-left")
	s.Wait(held).Says("the new course").Has("promptId", held["prompt_id"])
	queued().Says("afterwards").Has("turn", 3)
}

func TestSomeoneElseChangesTheQueue(t *testing.T) {
	t.Parallel()
	s := Connect(t).Create()
	RealOnly(t, "a queue that its page edits")
	s.Hold()
	removed, edited, steered, last := enqueue(s, "to-remove"), enqueue(s, "to-edit", Args{"prompt_id": "e"}), enqueue(s, "to-steer"), enqueue(s, "last")
	inDSH(s, "to-edit", Args{"kind": "edit", "content": parts(Say("edited"))})
	inDSH(s, "to-remove", Args{"kind": "remove"})
	inDSH(s, "to-steer", Args{"kind": "steer"})
	gone := removed().Is("cancelled").Has("assistantText", "")
	s.OpenGate()
	steered().Says("to-steer").Has("turn", 1)
	edited().Says("edited").Has("turn", 2)
	last().Says("last").Has("turn", 3)

	fresh := s.Via(Connect(t))
	fresh.Wait(Args{"prompt_id": gone.PromptID}).Is("cancelled")
	fresh.Send(Prompt(Say("to-edit")), Args{"prompt_id": "e"}).Says("edited").Has("turn", 2)
}

func TestParkedPromptsAreWithdrawn(t *testing.T) {
	t.Parallel()
	for ending, end := range map[string]func(Session){
		"failed": Session.OpenGate,
		"cancelled": func(s Session) {
			Must(s.Client.T, s.Client.Host.RPC(s.Client.T.Context(), "session.cancel", Args{"sessionId": s.ID}, nil))
		},
	} {
		t.Run(ending+" with a waiter", func(t *testing.T) {
			s := Connect(t).Create()
			held := s.Hold(Step{Status: 401})
			first, second := enqueue(s, "parked-1"), enqueue(s, "parked-2")
			end(s)
			first().Is("cancelled").Fails("parked")
			second().Is("cancelled").Fails("parked")
			s.Wait(held).Is(ending)
			promptInDSH(s, Say("next"))
			s.Wait().Says("next").Has("turn", 2)
		})
		t.Run(ending+" with its bridge gone", func(t *testing.T) {
			s := Connect(t).Create()
			s.Hold(Step{Status: 401})
			parked := s.Send(Prompt(Say("parked")), NoWait)
			s.Client.Close()
			end(s)
			s.AwaitLog("turn/end", "reason")
			s = s.Via(Connect(t))
			s.Play(Say("next")).Says("next").Has("turn", 2)
			s.Wait(Args{"prompt_id": parked.PromptID}).Is("cancelled").Fails("parked")
		})
	}
}

func TestSomeoneElsesParkedPromptIsLeftToThem(t *testing.T) {
	t.Parallel()
	s := Connect(t).Create()
	held := s.Hold(Step{Status: 401})
	promptInDSH(s, Say("theirs"))
	s.OpenGate()
	s.Wait(held).Is("failed")
	s.Play(Say("ours")).Says("ours").Has("turn", 3)
}

func TestCancelEndsTheTurnAndItsQueue(t *testing.T) {
	t.Parallel()
	s := Connect(t).Create()
	s.Call("dsh_cancel_turn").Succeeds().Has("wasRunning", false).Has("removedPrompts", 0).Has("background.#", 0)

	// DSH logs no end for a turn that is cancelled before the model has begun to answer.
	slow := s.Go("dsh_send_message", Prompt(Step{Text: "never", DelayMs: 600_000}))
	s.AwaitLog("request/header", "model")
	queued := enqueue(s, "queued")
	s.Via(Connect(t)).Call("dsh_cancel_turn").Has("wasRunning", true).Has("removedPrompts", 1)
	cancelled := slow().Is("cancelled")
	queued().Is("cancelled")
	s.Via(Connect(t)).Wait().Is("cancelled")

	awaiting := s.Play(sayAndGoOn("so far"), Risky("touch ran"))
	s.Call("dsh_cancel_turn").Has("wasRunning", true)
	s.Wait(NoWait).Is("cancelled").Has("assistantText", "so far").Has("pendingApprovals.#", 0)
	s.Decide(awaiting, "allowed-once").Fails("not pending")
	s.Play(Say("next")).Says("next")
	s.Via(Connect(t)).Wait(Args{"prompt_id": cancelled.PromptID}).Is("cancelled").Has("assistantText", "")
	Same(t, "the command ran", Exists(s.Dir, "ran"), false)
}

func TestQueuedPromptShowsWhatHoldsItUp(t *testing.T) {
	t.Parallel()
	s := Connect(t).Create()
	s.Play(Risky("true"), Say("first")).Is("awaiting-approval")
	queued := s.Send(Prompt(Say("second")), Args{"timeout_s": 0.5}).Has("assistantText", "")
	s.Decide(queued, "rejected").Succeeds()
	s.Wait(Args{"prompt_id": queued.PromptID}).Says("second")
}

func TestSteerThatNoStepTookIsWithdrawn(t *testing.T) {
	t.Parallel()
	s := Connect(t).Create()
	awaiting := s.Play(Risky("true"))
	steered := s.Send(Prompt(Say("unheard")), NoWait, Args{"mode": "steer"})
	s.Call("dsh_cancel_turn").Has("wasRunning", true).Has("removedPrompts", 1)
	s.Wait(Args{"prompt_id": awaiting.PromptID}).Is("cancelled")
	s.Wait(Args{"prompt_id": steered.PromptID}).Is("cancelled")
	s.Play(Say("next")).Says("next")
	Omits(t, s.Log("user/message"), "unheard")
}

func TestCancelRacesWithSends(t *testing.T) {
	t.Parallel()
	s := Connect(t).Create()
	other := s.Via(Connect(t))
	var sends []func() Result
	for i := range 12 {
		sends = append(sends, s.Go("dsh_send_message", Prompt(Step{Text: fmt.Sprint("answer ", i, "."), DelayMs: 20 * i})))
		if i%2 == 1 {
			other.Call("dsh_cancel_turn").Succeeds()
		}
	}
	for i, send := range sends {
		r, answer := send(), fmt.Sprint("answer ", i, ".")
		if r.OK {
			r.Says(answer)
		} else if r.Is("cancelled").AssistantText != "" {
			r.Has("assistantText", answer)
		}
		other.Wait(Args{"prompt_id": r.PromptID}).Is(r.Status).Has("turn", r.Turn)
	}
	s.Play(Say("last")).Says("last")
}
func TestCancelOnePrompt(t *testing.T) {
	t.Parallel()
	s := Connect(t).Create()
	ended := Args{"prompt_id": s.Play().PromptID}
	held, name := s.Hold(Say("held")), Args{"prompt_id": "unwanted"}
	dropped, kept := enqueue(s, "dropped", name), enqueue(s, "kept")
	other := s.Via(Connect(t))
	other.Call("dsh_cancel_turn", name).Has("wasRunning", false).Has("removedPrompts", 1)
	dropped().Is("cancelled")
	for _, over := range []Args{name, ended} {
		other.Call("dsh_cancel_turn", over).Has("wasRunning", false).Has("removedPrompts", 0)
	}
	other.Call("dsh_cancel_turn", Args{"prompt_id": "never-sent"}).Fails("never-sent")
	s.OpenGate()
	s.Wait(held).Says("held")
	kept().Says("kept").Has("turn", 3)

	held = s.Hold()
	other.Call("dsh_cancel_turn", held).Has("wasRunning", true)
	s.Wait(held, NoWait).Is("cancelled")
}
