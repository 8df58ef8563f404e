package remote_test

import (
	"slices"
	"testing"
	"time"

	"dshbridge/dsh"
	"dshbridge/dsh/dshtest"
	"dshbridge/dsh/dshtest/remotehost"
)

// endless is a step that only a cancel ends.
var endless = dshtest.Step{DelayMs: 600_000}

func kinds(work []dsh.Work) (names []string) {
	for _, w := range work {
		names = append(names, w.Kind)
	}
	return names
}

func TestStopBackgroundLeavesWhatTheReleaseCannotStop(t *testing.T) {
	eachRelease(t, func(r *rig, release remotehost.Release) {
		client := r.client()
		running := r.send(client, endless)
		child := r.host.Spawn(r.session, "continuable", dshtest.Script(endless))
		r.host.Spawn(child, "continuable", dshtest.Script(endless))
		r.host.AddJob(r.session, "bash-1", "running")
		r.host.SetGoal(r.session, "Keep at it")
		r.host.ReplyToNotices(endless)

		var want []string
		if release < remotehost.V017 {
			want = []string{"job"}
		}
		if left := must(client.StopBackground(r.Context(), r.session))(r.T); !slices.Equal(kinds(left), want) {
			r.Errorf("left %v, want %v", left, want)
		}
		r.await(running, dsh.Cancelled)
		if live := r.host.Observed().Live; !slices.Equal(live, []string{r.session}) {
			r.Errorf("a subagent can still wake its parent: %v are live", live)
		}
		if now := must(client.Activity(r.Context(), r.session))(r.T); now.Running || !slices.Equal(kinds(now.Background), want) {
			r.Errorf("afterwards: %+v", now)
		}
	})
}

func TestStopBackgroundListsWhatIsRefused(t *testing.T) {
	r := newRig(t, remotehost.Options{Release: remotehost.V016})
	client := r.client()
	r.host.Spawn(r.session, "one-shot", dshtest.Script(endless))
	r.host.AddJob(r.session, "bash-1", "running")
	r.host.SetGoal(r.session, "Keep at it")
	r.host.Before("commands/execute", func() *remotehost.Fault { return &remotehost.Fault{Code: "gateway/internal"} })
	left := must(client.StopBackground(t.Context(), r.session))(t)
	unexplained := slices.ContainsFunc(left, func(w dsh.Work) bool { return w.Error == "" })
	if !slices.Equal(kinds(left), []string{"subagent", "job", "goal"}) || unexplained {
		t.Errorf("left %v", left)
	}
}

func TestASubagentIsListedUntilItsReportWakesTheParent(t *testing.T) {
	r := newRig(t, remotehost.Options{ReportDelay: 500 * time.Millisecond})
	client := r.client()
	r.run("first", dshtest.Step{Tool: "subagent", Args: map[string]any{"prompt": dshtest.Script(dshtest.Say("done"))}})
	r.until("the subagent is put away", func() bool { return len(r.host.Observed().Live) == 1 })
	r.until("the session is at rest", func() bool { return !must(client.Activity(r.Context(), r.session))(t).Busy() })
	if turns := must(client.Projections(r.Context(), r.session))(t).Turns(); turns != 2 {
		t.Errorf("at rest after %d turns, before the report had woken the second", turns)
	}
}
