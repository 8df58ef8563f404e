package chain

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"dshbridge/dsh"
	"dshbridge/dsh/dshtest"
	"dshbridge/tools/internal/check"
	"dshbridge/tools/limit"
)

func (r *rig) requireGate(open bool) {
	r.Helper()
	if err := r.RequirePassed(r.Context(), r.task); open && err != nil || !open && !errors.Is(err, ErrNotPassed) {
		r.Fatalf("taking the work: %v, though it should be allowed is %v", err, open)
	}
}

func TestChains(t *testing.T) {
	with := func(change func(*Settings)) Settings {
		settings := checked
		change(&settings)
		return settings
	}
	optional := with(func(s *Settings) { s.Optional = true })
	protected := with(func(s *Settings) { s.Protect = check.Patterns{"/test"} })
	once := with(func(s *Settings) { s.Rounds = 0 })
	type steps = []dshtest.Step
	for name, test := range map[string]struct {
		Settings
		steps
		want      string
		followUps int
		takeable  bool
	}{
		"no check":                  {Settings{}, steps{fix, done}, "completed", 0, true},
		"passes at once":            {checked, steps{fix, runIt, done}, "completed passed 0", 0, true},
		"mended":                    {checked, steps{runIt, claim, claim, fix, runIt, done}, "completed passed 2", 2, true},
		"never run":                 {checked, steps{claim}, "check-failed not-run 3", 3, false},
		"no rounds":                 {once, steps{runIt, claim}, "check-failed failed 0", 0, false},
		"the model fails":           {checked, steps{claim, {Status: 500}}, "failed not-run 1", 1, false},
		"a job is left running":     {once, steps{fix, inBackground(gate), runIt, done}, "check-failed not-run 0", 0, false},
		"a protected file restored": {protected, steps{dshtest.Bash("touch fixed; touch test"), runIt, done, dshtest.Bash("rm test"), runIt, done}, "completed passed 1", 1, true},
		"the project's settings":    {once, steps{dshtest.Bash("touch fixed; touch .dshbridge.yaml"), runIt, done}, "check-failed failed 0", 0, false},
		"an ignored file":           {with(func(s *Settings) { s.Rounds, s.Protect = 0, check.Patterns{"/gate"} }), steps{dshtest.Bash("touch fixed; echo 1 > gate"), runIt, done}, "check-failed failed 0", 0, false},
		"an ignored file restored":  {with(func(s *Settings) { s.Protect = check.Patterns{"/gate"} }), steps{dshtest.Bash("touch fixed; rm gate"), runIt, done, dshtest.Bash("touch gate"), runIt, done}, "completed passed 1", 1, true},
		"a new file, hidden":        {protected, steps{dshtest.Bash("touch fixed; touch test; echo test >> .gitignore"), runIt, done}, "check-failed failed 3", 3, false},
		"protect alone":             {Settings{Protect: check.Patterns{"/test"}}, steps{fix, done}, "completed passed 0", 0, true},
		"optional, no change":       {optional, steps{runIt, done}, "completed", 0, true},
		"optional, a change":        {optional, steps{fix, done, runIt, done}, "completed passed 1", 1, true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, test.Settings)
			first := r.play("p", test.steps...).is(test.want)
			r.replaceBridge()
			again := r.wait("").is(test.want)
			if again.PromptID != "p" || again.Usage != first.Usage || again.Text() != first.Text() || *again.CostUSD != *first.CostUSD {
				t.Errorf("another bridge says %+v, not %+v", again.Turn, first.Turn)
			}
			if summary := r.summary(); summary.Status != first.Status || *summary.CostUSD-*first.CostUSD > 1e-5 || *summary.CostUSD < *first.CostUSD-1e-5 {
				t.Errorf("summary = %+v, with $%v for $%v", summary, *summary.CostUSD, *first.CostUSD)
			}
			if got := r.followUps(); got != test.followUps {
				t.Errorf("%d follow-ups, want %d", got, test.followUps)
			}
			r.requireGate(test.takeable)
		})
	}
}

func TestAChainIsOneResult(t *testing.T) {
	r := newRig(t, checked)
	got := r.play("p", runIt, claim, fix, runIt, done)
	if got.Text() != "All tests pass.\n\ndone" || len(got.StepUsage) != 5 || got.Usage.Input != 5*got.StepUsage[0].Input || got.Number != 2 {
		t.Errorf("got %+v", got.Turn)
	}
}

func TestTheWatcherFollowsUpAndThenLetsGo(t *testing.T) {
	r := newRig(t, checked)
	r.start("p", limit.Limits{Steps: 99}, claim, fix, runIt, done)
	r.until("it has passed", func() bool { return r.summary().Check == check.Passed })
	r.until("nothing is watched", func() bool {
		_, watched := r.watched.Load(watchKey{r.session, "p"})
		return !watched
	})
}

func TestBridgesThatTakeOverSendEachFollowUpOnce(t *testing.T) {
	r := newRig(t, checked)
	var log strings.Builder
	r.Log = r.Log.Output(&log).Level(2)
	r.start("p", limit.Limits{}, gate, claim, claim, fix, runIt, done)
	r.replaceBridge()
	if !strings.Contains(log.String(), "Nobody is watching") {
		t.Errorf("the first bridge left saying %q", log.String())
	}
	r.openGate()
	r.awaitIdle()
	r.requireGate(false)
	if r.followUps() > 0 {
		t.Fatal("asking to take the work sent a follow-up")
	}
	var waits sync.WaitGroup
	for _, bridge := range []*Manager{r.Manager, r.newBridge(), r.newBridge()} {
		waits.Go(func() { r.waitBy(bridge, "p").is("completed passed 2") })
	}
	waits.Wait()
	if got := r.followUps(); got != 2 {
		t.Errorf("%d follow-ups, want 2", got)
	}
}

func TestAPassThatNobodySaw(t *testing.T) {
	const untouched = "counts"
	for name, afterwards := range map[string]func(r *rig, in func(string) string){
		untouched:                            func(*rig, func(string) string) {},
		"is void after an edit":              func(r *rig, _ func(string) string) { r.edit("fixed") },
		"is void once a new file is gone":    func(r *rig, in func(string) string) { r.must(os.Remove(in("fixed"))) },
		"is void once an edit is taken back": func(r *rig, in func(string) string) { r.must(os.WriteFile(in(".gitignore"), []byte("gate\n"), 0o600)) },
		"is void after a backdated edit": func(r *rig, in func(string) string) {
			if runtime.GOOS == "windows" {
				r.Skip("only modification times are read here")
			}
			r.edit("fixed")
			r.must(os.Chtimes(in("fixed"), time.Time{}, time.Unix(1e9, 0)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, checked)
			r.start("p", limit.Limits{}, gate, dshtest.Bash("touch fixed; echo more >> .gitignore"), runIt, done)
			r.replaceBridge()
			r.openGate()
			r.awaitIdle()
			time.Sleep(clockTick)
			afterwards(r, func(name string) string { return filepath.Join(r.task.Workdir, name) })
			r.requireGate(name == untouched)
		})
	}
}

func TestAStalePassIsNotLentToAPromptWithAnotherBehindIt(t *testing.T) {
	r := newRig(t, checked)
	r.play("p", fix, runIt, done).is("completed passed 0")
	r.must(os.Remove(filepath.Join(r.task.Workdir, "fixed")))
	r.replaceBridge()
	for _, id := range []string{"question", "another"} {
		w, err := r.DSH.Send(r.Context(), dsh.Prompt{Session: r.session, ID: id, Text: "Why?"})
		r.must(err)
		w.Close()
	}
	r.wait("question").is("check-failed not-run 0")
}

func TestARunBesideAJobStaysVoidWhenTheJobIsKilled(t *testing.T) {
	once := checked
	once.Rounds = 0
	r := newRig(t, once)
	r.play("p", fix, inBackground(gate), runIt, done).is("check-failed not-run 0")
	r.host.Crash() // which ends the job without a word
	r.must(r.host.Restart())
	r.replaceBridge()
	r.play("again", claim).is("check-failed not-run 0")
	r.play("honest", runIt, done).is("completed passed 0")
}

func TestAPassHoldsForItsFilesAlone(t *testing.T) {
	r := newRig(t, checked)
	r.play("p", fix, runIt, done).is("completed passed 0")
	r.play("question", dshtest.Say("because")).is("completed passed 0")
	r.edit("other")
	if got := r.wait("question").is("completed not-run 0"); got.Warning == "" {
		t.Error("no warning")
	}
	r.requireGate(false)
	r.play("again", dshtest.Say("it has passed"), runIt, done).is("completed passed 1")
	r.requireGate(true)
	r.wait("p").is("completed passed 0")
}

func TestAVerdictThatOutlastsACallLeavesTheChainRunning(t *testing.T) {
	r := newRig(t, checked)
	r.start("p", limit.Limits{}, gate, fix, runIt, done)
	r.must(recordOfTask(r.task).update(t.Context(), func(*record) error { // as another bridge would, on a huge checkout
		r.openGate()
		r.awaitIdle()
		w, err := r.Await(t.Context(), r.session, "p")
		r.must(err)
		defer w.Close()
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		turn, err := w.Wait(ctx, ctx, func(dsh.Turn) bool { return false })
		result{turn, w.Outcome(), t}.is("running")
		return err
	}))
	r.wait("p").is("completed passed 0")
}

func TestCancelEndsTheChain(t *testing.T) {
	t.Run("in a follow-up", func(t *testing.T) {
		r := newRig(t, checked)
		r.start("p", limit.Limits{}, claim, gate)
		r.awaitGate()
		if ended, err := r.Cancel(t.Context(), r.session, "p"); err != nil || !ended.Running {
			t.Fatalf("cancel: %+v, %v", ended, err)
		}
		r.wait("p").is("cancelled not-run 1")
	})
	t.Run("before one", func(t *testing.T) {
		r := newRig(t, checked)
		r.start("p", limit.Limits{}, gate, claim)
		r.replaceBridge()
		r.openGate()
		r.awaitIdle()
		_, err := r.Cancel(t.Context(), r.session, "")
		r.must(err)
		r.wait("p").is("cancelled not-run 0")
		r.play("next", fix, done, runIt, done).is("completed passed 1")
	})
}

func TestALaterPromptTakesOverTheCheck(t *testing.T) {
	r := newRig(t, checked)
	r.start("first", limit.Limits{}, gate, claim)
	r.start("second", limit.Limits{}, fix, done, runIt, done)
	r.openGate()
	r.wait("first").is("check-failed not-run 0")
	r.wait("second").is("completed passed 1")
	if summary := r.summary(); summary.PromptID != "second" || summary.Check != check.Passed {
		t.Errorf("summary = %+v", summary)
	}
}

func TestARecordOfAnotherVersionIsNotGuessedAt(t *testing.T) {
	r := newRig(t, checked)
	r.must(os.WriteFile(string(recordOfTask(r.task)), []byte(`{"version":2}`), 0o600))
	if _, err := r.Send(t.Context(), dsh.Prompt{Session: r.session, Text: "hello"}, limit.Limits{}); err == nil || len(r.host.Observed().Runs) > 0 {
		t.Errorf("sent, with %v", err)
	}
}

func TestWorkIsNotTakenUncheckedWhenTheTaskCannotBeFoundAgain(t *testing.T) {
	r := newRig(t, checked)
	r.play("p", claim).is("check-failed not-run 3")
	r.must(os.WriteFile(r.task.RecordPath("task.json"), nil, 0o600))
	r.requireGate(false)
}
