package sessions

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gofrs/flock"

	. "dshbridge/conformance/internal/rig"
	. "dshbridge/dsh/dshtest"
)

func subagent(background bool, steps ...Step) Step {
	return Step{Tool: "subagent", Args: Args{"description": "A side task", "prompt": Script(steps...), "run_in_background": background}}
}

func TestSubagentUsageIsAddedUp(t *testing.T) {
	t.Parallel()
	s := Connect(t).Create()
	r := s.Play(subagent(false, Step{Text: "abcd", Repeat: 500}), Say("the parent's words"))
	Until(t, "the subagent has reported", func() bool {
		r = s.Wait(Args{"prompt_id": r.PromptID})
		return len(r.Background) == 0
	})
	if r.SubagentUsage.OutputTokens < 500 || r.Usage.OutputTokens >= 500 {
		t.Errorf("usage is %+v and subagentUsage %+v", r.Usage, r.SubagentUsage)
	}
	s.Via(Connect(t)).Wait(Args{"prompt_id": r.PromptID}).Has("subagentUsage", r.At("subagentUsage"))
	s.Client.Call("dsh_sessions", Args{"all": true, "workspace_path": s.Dir}).Has("sessions.#", 1)
}

func TestBackgroundSubagentStartsALaterTurn(t *testing.T) {
	t.Parallel()
	s := Connect(t).Create()
	first := s.Play(subagent(true, Gate(), Say("the child's words")), Say("started it"), Say("heard back")).Says("started it").
		HasKeys("background.0.id").Has("background.0.kind", "subagent")
	s.Call("dsh_cancel_turn").Has("wasRunning", false).Has("background", first.At("background"))
	s.Client.Call("dsh_send_message", Args{"session_id": first.Background[0].ID, "prompt": "hello"}).Fails("dsh returned")
	s.OpenGate()
	s.AwaitLog("turn/start", "2")
	s.Wait().Says("heard back").Has("turn", 2).Has("promptId", nil).Has("background.#", 0)
	s.Wait(Args{"prompt_id": first.PromptID}).Says("started it")
}

func TestSubagentQuestionThatDSHRefusesHoldsNothingUp(t *testing.T) {
	t.Parallel()
	s := Connect(t).Create()
	if s.Client.Host.Release != V02 {
		t.Skip("it needs DSH 0.2, whose subagents may not ask")
	}
	first := s.Play(subagent(true, Ask("Which way?", "left", "right"), Gate()), Say("started it"), Say("heard back")).Says("started it").
		HasKeys("background.0.id")
	s.AwaitGate()
	Mentions(t, Session{Client: s.Client, ID: first.Background[0].ID}.Log("tool/result"), "DELEGATED_CALLER")
	s.Call("dsh_list_pending_approvals").Has("questions.#", 0)
	s.OpenGate()
	s.AwaitLog("turn/start", "2")
	s.Wait().Says("heard back").Has("pendingQuestions.#", 0)
}

func TestSubagentQuestionReachesItsParent(t *testing.T) {
	t.Parallel()
	ClassicOnly(t, Shared(t), "a subagent that may ask")
	s := Connect(t).Create()
	asked := s.Play(subagent(true, Ask("Which way?", "left", "right")), Gate()).Is("awaiting-answer")
	child := Session{Client: s.Client, ID: asked.Question().SessionID}
	if child.ID == s.ID {
		t.Errorf("the question does not name the subagent: %s", asked.Raw)
	}
	s = s.Via(Connect(t))
	s.Call("dsh_list_pending_approvals").Has("questions", asked.At("pendingQuestions"))
	s.OpenGate()
	s.AwaitLog("turn/end", "completed")
	late := s.Via(Connect(t)).Wait().Has("pendingQuestions", asked.At("pendingQuestions"))
	Mentions(t, late.Next, "dsh_answer_question")
	s.Answer(asked, Args{"id": QuestionID, "selected": []string{"right"}}).Succeeds()
	child.AwaitLog("tool/result", "right")
}

func TestJobIsReportedWhileItRuns(t *testing.T) {
	t.Parallel()
	s := Connect(t).Create()
	first := s.Play(Job(Gate()), Say("started it"), Say("heard back")).Says("started it").Has("background.0.kind", "job")
	s.Via(Connect(t)).Wait().Has("background", first.At("background"))
	s.OpenGate()
	s.AwaitLog("turn/start", "2")
	s.Wait().Says("heard back").Has("background.#", 0)
}

func TestGoalGoesOnAfterItsTurn(t *testing.T) {
	t.Parallel()
	s := Connect(t).Create()
	goal := Step{Tool: "create_goal", Args: Args{"objective": "Keep at it", "max_goal_rounds": 2}}
	first := s.Play(goal, Say("set"), Gate()).Says("set").Has("turn", 1).Has("background.0.kind", "goal").Has("background.0.label", "Keep at it")
	s.AwaitGate()
	s.Wait(NoWait).Is("running").Has("turn", 2)
	s.Call("dsh_cancel_turn").Has("wasRunning", true)
	s.Wait().Is("cancelled").Has("turn", 2)
	s.Wait(Args{"prompt_id": first.PromptID}).Says("set")
	s.Play(Say("mine")).Says("mine")
}

func TestWhatAPersistentShellLeftRunningIsListedAndStopped(t *testing.T) {
	t.Parallel()
	RealOnly(t, "the minimal preset")
	if _, err := exec.LookPath("flock"); err != nil {
		t.Skip("it needs flock")
	}
	for tool, args := range map[string]Args{"dsh_cancel_turn": {"background": true}, "dsh_close_session": {}} {
		s := Connect(t).Create(Args{"preset": "minimal"})
		// The command holds a lock for as long as it lives.
		s.Play(Step{Tool: "bash", Args: Args{"command": "flock held sh -c 'touch begun; sleep 600' &"}}).Succeeds()
		Until(t, "the command has begun", func() bool { return Exists(s.Dir, "begun") })
		s.Call("dsh_cancel_turn").Succeeds().Has("background.0.kind", "shell")
		s.Call(tool, args).Succeeds().Has("background.#", 0)
		lock := flock.New(filepath.Join(s.Dir, "held"))
		Until(t, tool+" has ended the command", func() bool {
			free, _ := lock.TryLock()
			return free
		})
		Must(t, lock.Close())
	}
}
