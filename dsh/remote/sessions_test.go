package remote_test

import (
	"slices"
	"strings"
	"testing"

	"dshbridge/dsh"
	"dshbridge/dsh/dshtest"
	"dshbridge/dsh/dshtest/remotehost"
)

// The host refuses a call with a missing, extra or null argument.
func TestEveryCallHasTheArgumentsThatDSHTakes(t *testing.T) {
	eachRelease(t, func(r *rig, _ remotehost.Release) {
		ctx, wire := r.Context(), r.wire
		workspace := must(wire.AddWorkspace(ctx, "/work"))(r.T)
		if list := must(wire.Workspaces(ctx))(r.T); len(list.Items) != 1 {
			r.Fatalf("workspaces: %s", list.Items)
		}
		session, preset, err := wire.Create(ctx, dsh.NewSession{In: workspace, Preset: "code"})
		if err != nil || preset != "ptc" {
			r.Fatalf("the preset code became %q: %v", preset, err)
		}
		r.session = session
		r.check(wire.Rename(ctx, session, "named"))
		must(wire.Command(ctx, session, "/permission read-only"))(r.T)
		_, err = wire.Command(ctx, session, "/none")
		r.wantCode(err, "unknown-command")
		if values := must(wire.Projections(ctx, session))(r.T); values.Title() != "named" || values.Permission() != "read-only" {
			r.Fatalf("projections: %s", values)
		}
		r.run("key")
		fork := must(wire.Fork(ctx, session))(r.T)
		if last := r.sessions()[2]; last.ID != fork || last.Parent != "" || last.Cwd != "/work" || !last.Live {
			r.Fatalf("the fork is listed as %+v", last)
		}
		if len(must(wire.Presets(ctx))(r.T)) != 3 || len(must(wire.Catalog(ctx))(r.T).Models) != 2 {
			r.Fatal("presets or models are missing")
		}
		r.check(wire.ReplaceSetting(ctx, must(wire.Settings(ctx))(r.T)[0]))
		if must(wire.Withdraw(ctx, session, "gone"))(r.T) {
			r.Fatal("withdrew a message that was not queued")
		}
		r.check(wire.RemoveWorkspace(ctx, workspace.ID))
		if list := must(wire.Workspaces(ctx))(r.T); len(list.Items) != 0 {
			r.Fatalf("workspaces: %s", list.Items)
		}
		r.restart()
		r.check(r.wire.Cancel(ctx, session))
	})
}

func TestACommandFallsBackOnItsFirstKey(t *testing.T) {
	r := newRig(t, remotehost.Options{Release: remotehost.V012})
	if said := must(r.wire.Command(t.Context(), r.session, "/permission read-only"))(t); said != "preset read-only" {
		t.Fatalf("it said %q", said)
	}
}

func TestASessionsModelIsItsNextElseItsLastElseTheDefault(t *testing.T) {
	eachRelease(t, func(r *rig, _ remotehost.Release) {
		want := func(model dsh.Selection) {
			r.Helper()
			if got := must(r.wire.Model(r.Context(), r.session))(r.T); got != model {
				r.Fatalf("got %v, want %v", got, model)
			}
		}
		small := dsh.Selection{Provider: remotehost.Provider, Model: remotehost.SmallModel}
		large := dsh.Selection{Provider: remotehost.Provider, Model: remotehost.LargeModel, Effort: "low"}
		want(small)
		r.run("first")
		other, _, err := r.wire.Create(r.Context(), dsh.NewSession{})
		r.check(err)
		must(r.wire.SelectModel(r.Context(), other, large))(r.T)
		r.until("the default is saved", func() bool { return r.host.Observed().DefaultModel == large.Model })
		want(small)
		must(r.wire.SelectModel(r.Context(), r.session, large))(r.T)
		want(large)
	})
}

func TestAnUnknownPresetIsRefusedWithTheKnownOnes(t *testing.T) {
	r := newRig(t, remotehost.Options{})
	if _, _, err := r.wire.Create(t.Context(), dsh.NewSession{Preset: "lavish"}); err == nil || !strings.Contains(err.Error(), "standard, ptc") {
		t.Errorf("got %v", err)
	}
}

func TestASessionThatMissedItsWorkspaceIsUsed(t *testing.T) {
	r := newRig(t, remotehost.Options{})
	unattachedSession := func() *remotehost.Fault {
		return &remotehost.Fault{Code: "session/workspace-attach-failed", Details: map[string]any{"sessionId": r.session}}
	}
	r.host.Before("session/create", unattachedSession)
	r.host.Before("session/fork", unattachedSession)
	if session, preset, err := r.wire.Create(t.Context(), dsh.NewSession{In: dsh.Workspace{ID: "workspace"}}); session != r.session || preset != "standard" || err != nil {
		t.Errorf("Create: %q, %q, %v", session, preset, err)
	}
	if fork, err := r.wire.Fork(t.Context(), r.session); fork != r.session || err != nil {
		t.Errorf("Fork: %q, %v", fork, err)
	}
}

func TestJobsAreFoundWhereverTheReleaseKeepsThem(t *testing.T) {
	eachRelease(t, func(r *rig, _ remotehost.Release) {
		r.host.AddJob(r.session, "a", "completed")
		r.host.AddJob(r.session, "b", "running")
		for range 2 {
			if jobs := must(r.wire.Jobs(r.Context(), r.session))(r.T); !slices.Equal(jobs, []dsh.Job{{ID: "b", Kind: "bash", Label: "job b"}}) {
				r.Fatalf("jobs: %v", jobs)
			}
		}
	})
}

func TestAHostWithoutJobsIsAskedOnce(t *testing.T) {
	r := newRig(t, remotehost.Options{})
	r.host.Before("job/list", func() *remotehost.Fault { return &remotehost.Fault{Code: "gateway/invocation-unavailable"} })
	for range 3 {
		if jobs := must(r.wire.Jobs(t.Context(), r.session))(t); len(jobs) > 0 {
			t.Fatalf("jobs: %v", jobs)
		}
	}
	if calls := r.host.Observed().Calls; calls["job/list"] != 1 || calls["session/control"] != 1 {
		t.Fatalf("calls: %v", calls)
	}
}

func TestAPromptToAnArchivedSessionRunsOrIsRefused(t *testing.T) {
	eachRelease(t, func(r *rig, release remotehost.Release) {
		r.check(r.wire.Prompt(r.Context(), r.session, "busy", dshtest.Script(dshtest.Step{DelayMs: 60_000}), false))
		first := r.wire
		r.dial()
		second := r.wire
		r.check(first.Archive(r.Context(), r.session))
		r.check(second.Ping(r.Context()))
		r.dial()
		code := ""
		if release >= remotehost.V017 {
			code = "session-archived"
		}
		for _, wire := range []dsh.Wire{first, second, r.wire} { // it archived, heard of it, came later
			r.wantCode(wire.Prompt(r.Context(), r.session, "late", "hello", false), code)
		}
	})
}
