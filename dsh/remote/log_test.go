package remote_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"dshbridge/dsh"
	"dshbridge/dsh/dshtest"
	"dshbridge/dsh/dshtest/remotehost"
)

func TestFollowJoinsPagesAndEventsWithoutAGap(t *testing.T) {
	eachRelease(t, func(r *rig, _ remotehost.Release) {
		r.run("first", dshtest.Bash("true"), dshtest.Say("one"))
		page := must(r.wire.Follow(r.Context(), r.session))(r.T)
		log := page.Events
		for page.More {
			page = must(r.wire.Page(r.Context(), r.session, log[0].Seq, 1))(r.T)
			log = slices.Concat(page.Events, log)
		}
		r.run("second", dshtest.Step{Text: "x", Repeat: 100_000})
		log = append(log, r.recorder.now().events...)
		for i, event := range log {
			if event.Seq != i {
				r.Fatalf("event %d has seq %d", i, event.Seq)
			}
		}
		newest := must(r.wire.Page(r.Context(), r.session, dsh.Newest, 1))(r.T)
		pastTheEnd := must(r.wire.Page(r.Context(), r.session, 1000, 1))(r.T)
		for _, page := range []dsh.Page{newest, pastTheEnd} {
			if last := page.Events[len(page.Events)-1]; last.Seq != len(log)-1 || last.Type != "turn/end" {
				r.Fatalf("the newest page ends in %s %d, of %d events", last.Type, last.Seq, len(log))
			}
		}
	})
}

func TestFollowingAgainOrNoMoreLeavesNoStream(t *testing.T) {
	r := newRig(t, remotehost.Options{})
	for range 3 {
		must(r.wire.Follow(t.Context(), r.session))(t)
	}
	must(r.wire.Page(t.Context(), r.session, dsh.Newest, 1))(t)
	r.wire.Unfollow(r.session)
	r.until("no stream is left", func() bool { return len(r.host.Observed().Followed) == 0 })
}

func TestReadingLeavesAStoredSessionStoredWhereDSHAllows(t *testing.T) {
	eachRelease(t, func(r *rig, release remotehost.Release) {
		r.run("key", dshtest.Say("hello"))
		r.restart()
		if sessions := r.sessions(); sessions[0].Live || sessions[0].Preset != "standard" {
			r.Fatalf("listed as %+v", sessions[0])
		}
		page := must(r.wire.Page(r.Context(), r.session, dsh.Newest, 50))(r.T)
		values := must(r.wire.Projections(r.Context(), r.session))(r.T)
		if page.More || page.Events[len(page.Events)-1].Type != "turn/end" || values.Permission() != "workspace-write" {
			r.Fatalf("read %+v and %s", page, values)
		}
		if release >= remotehost.V017 && r.isLive() {
			r.Fatal("reading loaded the session")
		}
		r.check(r.wire.Load(r.Context(), r.session))
		if sessions := r.sessions(); !sessions[0].Live {
			r.Fatal("not listed as live after Load")
		}
	})
}

func TestAMissingCallIsTriedOnce(t *testing.T) {
	for release, missing := range map[remotehost.Release]string{remotehost.V015: "session/projections", remotehost.Newest: "session/page"} {
		r := newRig(t, remotehost.Options{Release: release})
		for range 3 {
			must(r.wire.Page(t.Context(), r.session, dsh.Newest, 1))(t)
		}
		if calls := r.host.Observed().Calls[missing]; calls != 1 {
			t.Errorf("%s: %s was called %d times", release, missing, calls)
		}
	}
}

func TestALogThatNeedsMigrationIsReadByFollowing(t *testing.T) {
	r := newRig(t, remotehost.Options{Release: remotehost.V022})
	r.run("key", dshtest.Say("hello"))
	r.restart()
	r.host.NeedMigration(r.session)
	page := must(r.wire.Page(t.Context(), r.session, dsh.Newest, 1))(t)
	if values := must(r.wire.Projections(t.Context(), r.session))(t); len(page.Events) == 0 || values.Permission() == "" {
		t.Fatalf("read %+v and %s", page, values)
	}
}

func TestAnUnknownSessionIsNamed(t *testing.T) {
	eachRelease(t, func(r *rig, _ remotehost.Release) {
		_, err := r.wire.Follow(r.Context(), "none")
		r.wantCode(err, "session/not-found")
		_, err = r.wire.Page(r.Context(), "none", dsh.Newest, 1)
		r.wantCode(err, "session/not-found")
		_, err = r.wire.Projections(r.Context(), "none")
		r.wantCode(err, "session/not-found")
	})
}

func TestSubagentsAreReadLikeAnySession(t *testing.T) {
	eachRelease(t, func(r *rig, _ remotehost.Release) {
		for _, mode := range []string{"one-shot", "continuable"} {
			child := r.host.Spawn(r.session, mode, "hello")
			r.until("it is announced", func() bool { return slices.Contains(r.recorder.now().spawned, r.session+">"+child) })
			for range 2 { // the second wire has not heard of it
				must(r.wire.Follow(r.Context(), child))(r.T)
				must(r.wire.Page(r.Context(), child, 1, 1))(r.T)
				must(r.wire.Projections(r.Context(), child))(r.T)
				r.dial()
			}
			if sessions := r.sessions(); sessions[len(sessions)-1].Parent != r.session {
				r.Fatalf("listed as %+v", sessions)
			}
		}
	})
}

func TestASubagentThatIsNotYetDescribed(t *testing.T) {
	r := newRig(t, remotehost.Options{})
	child := r.host.Spawn(r.session, "continuable", "hello")
	r.until("it is announced", func() bool { return len(r.recorder.now().spawned) > 0 })
	corrupt := &remotehost.Fault{Code: "subagent/catalog-diagnostic"}
	var always func() *remotehost.Fault
	always = func() *remotehost.Fault {
		r.host.Before("session/follow", always)
		return corrupt
	}
	r.host.Before("session/follow", always)
	if _, err := r.wire.Follow(t.Context(), child); !dsh.IsUnknownSession(err) {
		t.Errorf("one that never is gave %v", err)
	}
	r.host.Before("session/follow", func() *remotehost.Fault { return corrupt })
	must(r.wire.Follow(t.Context(), child))(t)
}

func TestTheOldestRemoteHostIsRefusedBeforeAnythingRuns(t *testing.T) {
	r := newRig(t, remotehost.Options{Release: remotehost.V012})
	_, err := r.client().Send(t.Context(), dsh.Prompt{Session: r.session, Text: "hello"})
	if err == nil || !strings.Contains(err.Error(), "upgrade DSH") || r.host.Observed().Calls["session/prompt"] > 0 {
		t.Fatalf("got %v after %v", err, r.host.Observed().Calls)
	}
}

func TestAStreamThatEnds(t *testing.T) {
	r := newRig(t, remotehost.Options{})
	must(r.wire.Follow(t.Context(), r.session))(t)
	r.host.EndStreams(r.session)
	r.check(r.wire.Ping(t.Context()))
	if stale := r.recorder.now().stale; !slices.Equal(stale, []string{r.session}) {
		t.Fatalf("stale: %v", stale)
	}
	r.host.EndStreams("")
	select {
	case <-r.wire.Lost():
	case <-time.After(timeout):
		t.Fatal("the wire outlived its $events")
	}
}

// slowListener holds the socket's reader up, as decoding a huge frame does.
type slowListener struct {
	recorder
	resume chan struct{}
}

func (l *slowListener) Event(string, dsh.Event) { <-l.resume }

func TestABusyReaderMissesNoPongs(t *testing.T) {
	t.Parallel()
	r, slow := newRig(t, remotehost.Options{}), &slowListener{resume: make(chan struct{})}
	wire := must(r.connector.Dial(t.Context(), slow))(t)
	defer wire.Close()
	must(wire.Follow(t.Context(), r.session))(t)
	r.run("key")
	time.Sleep(7 * time.Second) // the host gives up at its third ping, after 6 s
	close(slow.resume)
	if err := wire.Ping(t.Context()); err != nil || r.host.Observed().Dropped > 0 {
		t.Fatalf("the socket was dropped: %v", err)
	}
}
