package delegation

import (
	"testing"

	. "dshbridge/conformance/internal/rig"
	. "dshbridge/dsh/dshtest"
)

func TestWaitForTheFirstOfMany(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	start := func(steps ...Step) Session {
		return p.SessionOf(p.delegate(isolated, NoWait, Prompt(append([]Step{Gate()}, steps...)...)).Is("running"))
	}
	slow, quick, asking := start(Say("slow")), start(Bash("echo quick > quick.txt"), Say("quick")), start(Risky("true"))
	among := func(sessions ...Session) Args {
		var ids []string
		for _, s := range sessions {
			ids = append(ids, s.ID)
		}
		return Args{"session_ids": ids}
	}
	running := func(s Session) Args { return Args{"sessionId": s.ID, "status": "running"} }

	none := p.Call("dsh_wait_turn", among(slow, quick, asking), NoWait).Is("running").Has("others.#", 2)
	Mentions(t, none.Next, "session_ids")
	first := Connect(t).Go("dsh_wait_turn", among(slow, quick, asking))
	quick.OpenGate()
	first().Says("quick").Has("sessionId", quick.ID).Has("others", []Args{running(slow), running(asking)}).Has("changes.files.0.path", "quick.txt")
	asking.OpenGate()
	p.Call("dsh_wait_turn", among(slow, asking)).Is("awaiting-approval").Has("sessionId", asking.ID).Has("others", []Args{running(slow)})
	p.Call("dsh_wait_turn", among(slow, quick, asking)).Says("quick").Has("others.1.status", "awaiting-approval")
	p.Call("dsh_wait_turn", among(slow, Session{ID: "session-unheard-of"})).Fails("session-unheard-of")
	slow.OpenGate()
}

func TestPromptIDNamesOneTask(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	task := Merge(Prompt(Bash("echo once >> count.txt")), isolated, Args{"workspace_path": p.dir, "prompt_id": "job"})
	other := Connect(t)
	a, b := p.Go("dsh_delegate", task), other.Go("dsh_delegate", task, Args{"workspace_path": p.dir + "/"})
	s := p.SessionOf(a().Succeeds())
	b().Succeeds().Has("sessionId", s.ID).Has("turn", 1)
	other.Call("dsh_delegate", task, Prompt(Say("another text"))).Fails("prompt_id")

	fork := Merge(Prompt(Say("forked")), Args{"fork_from": s.ID, "prompt_id": "job"})
	other.Call("dsh_delegate", fork).Says("forked").Has("sessionId", p.Call("dsh_delegate", fork).SessionID)

	closeWith(s, "apply").Succeeds()
	other.Call("dsh_delegate", task).Has("sessionId", s.ID)
	p.holds(map[string]string{"count.txt": "once\n"})
	if newProject(t).delegate(Prompt(), Args{"prompt_id": "job"}).Succeeds().SessionID == s.ID {
		t.Error("a task in another folder joined the first")
	}
}

// Not parallel: the scripted model's cache holds only the last few requests.
func TestForkReadsItsParentsContextFromTheCache(t *testing.T) {
	RealOnly(t, "a model with a cache")
	p := newProject(t)
	study := Bash("echo parent > parent.txt")
	study.Text, study.Repeat = "what was learnt ", 10_000
	parent := p.delegate(inPlace, Prompt(study, Say("read it all"))).Succeeds()
	fork := p.Call("dsh_delegate", Prompt(Bash("echo child > child.txt"), Say("forked")), Args{"fork_from": parent.SessionID, "title": "The fork"}).
		Says("forked").Has("title", "The fork").Has("workspacePath", p.dir).Has("usageChunks.#", 2).Has("subagentUsage", nil)
	if fork.SessionID == parent.SessionID || fork.UsageChunks[0].CacheReadTokens < 40_000 || fork.Usage.OutputTokens > 100 {
		t.Errorf("not a fork with a warm cache and figures of its own: %s", fork.Raw)
	}
	Same(t, "the fork's changes", paths(fork.Changes.Files), []string{"child.txt"})

	fresh := Connect(t)
	fresh.SessionOf(fork).Wait().Says("forked").Has("usage", fork.At("usage"))
	fresh.SessionOf(fork).Wait(Args{"prompt_id": parent.PromptID}).Fails()
	fresh.SessionOf(parent).Wait().Has("promptId", parent.PromptID).Has("subagentUsage", nil).Has("title", parent.At("title"))
}

func TestForkOfARunningParent(t *testing.T) {
	t.Parallel()
	c := Connect(t)
	parent := c.Create()
	from := Args{"fork_from": parent.ID}
	c.Call("dsh_delegate", from, Prompt()).Fails()
	parent.Play(Say("first")).Succeeds()
	held := parent.Hold(Say("the parent's second"))
	queued := parent.Send(Prompt(Say("the parent's third")), NoWait)

	fork := c.SessionOf(c.Call("dsh_delegate", from, Prompt(Say("the fork's"))).Says("the fork's").Has("turn", 2))
	fork.Via(Connect(t)).Wait().Says("the fork's")
	fork.Call("dsh_cancel_turn").Has("removedPrompts", 0)
	c.Call("dsh_delegate", Args{"fork_from": fork.ID}, Prompt(Say("the fork's fork's"))).Says("the fork's fork's")
	parent.OpenGate()
	parent.Wait(held).Says("the parent's second")
	parent.Wait(Args{"prompt_id": queued.PromptID}).Says("the parent's third")

	c.Call("dsh_delegate", from, Prompt(), isolated).Fails("fork_from", "isolate")
	c.Call("dsh_delegate", from, Prompt(), Args{"workspace_path": c.Host.Folder()}).Fails("workspace_path")
	c.Call("dsh_delegate", Args{"fork_from": "session-unheard-of"}, Prompt()).Fails("session-unheard-of")
}

func TestForkOfAnIsolatedTaskWorksInItsCopy(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	parent := p.task("echo parent > parent.txt")
	from := Args{"fork_from": parent.ID}
	fork := p.SessionOf(p.Call("dsh_delegate", from, NoWait, Prompt(Bash("echo fork > fork.txt"), Gate())).Has("workspacePath", parent.Dir))
	fork.AwaitGate()
	closeWith(parent, "discard").Fails(fork.ID)
	closeWith(parent, "apply").Fails(fork.ID)
	fork.OpenGate()
	Same(t, "the fork's changes", paths(fork.Wait().Succeeds().Changes.Files), []string{"fork.txt"})

	// The fork's work is not in the user's folder yet, so the refusal has to lead there.
	closeWith(fork, "apply").Fails(parent.ID)
	closeWith(fork, "").Succeeds()
	p.isUntouched()
	closeWith(parent, "apply").Succeeds()
	p.holds(map[string]string{"parent.txt": "parent\n", "fork.txt": "fork\n"})
	p.Call("dsh_delegate", from, Prompt()).Fails("gone")
}

func TestDelegationAloneIsEnough(t *testing.T) {
	t.Parallel()
	c := Connect(t, "--toolsets", "delegation")
	awaiting := c.Call("dsh_delegate", Prompt(Risky("true")), Args{"workspace_path": c.Host.Folder()}).Is("awaiting-approval")
	session := Args{"session_id": awaiting.SessionID}
	c.Call("dsh_respond_approval", session, Args{"approval_id": awaiting.Approval().ApprovalID, "outcome": "rejected"}).Succeeds()
	c.Call("dsh_wait_turn", session).Is("completed")
}
