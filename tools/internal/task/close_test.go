package task

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"dshbridge/dsh"
	"dshbridge/dsh/dshtest"
	"dshbridge/dsh/dshtest/remotehost"
	"dshbridge/tools/internal/chain"
	"dshbridge/tools/internal/folder"
	"dshbridge/tools/internal/project"
	"dshbridge/tools/limit"
	"dshbridge/tools/oldstore"
)

// changed begins a task that has had a turn, and has changed a.txt.
func (f *fixture) changed(request Request) *oldstore.Task {
	f.t.Helper()
	request.Folder = cmp.Or(request.Folder, f.checkout())
	id := f.begin(request)
	f.write(id, "a.txt", "task\n")
	f.run(id, dshtest.Say("done"))
	t, err := f.Store.Find(id)
	f.must(err)
	return t
}

func (f *fixture) close(t *oldstore.Task, action Action) (Closed, error) {
	return f.Close(f.t.Context(), CloseRequest{Session: t.Session, Action: action})
}

func (f *fixture) send(prompt dsh.Prompt) error {
	waiter, err := f.Send(f.t.Context(), prompt, limit.Limits{})
	if err == nil {
		waiter.Close()
	}
	return err
}

func (f *fixture) startLongTurn(id string) {
	f.t.Helper()
	f.must(f.send(dsh.Prompt{Session: id, Text: dshtest.Script(dshtest.Step{DelayMs: 60_000})}))
}

func (f *fixture) holds(dir, want string) {
	f.t.Helper()
	if got, _ := os.ReadFile(filepath.Join(dir, "a.txt")); string(got) != want {
		f.t.Errorf("a.txt in %s holds %q, want %q", dir, got, want)
	}
}

func (f *fixture) failsWith(err error, text string) {
	f.t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		f.t.Errorf("got error %v, want one with %q", err, text)
	}
}

func TestEachCloseCanBeUndone(t *testing.T) {
	for action, want := range map[Action]struct {
		state oldstore.State
		text  string
	}{Apply: {oldstore.Applied, "task\n"}, Branch: {oldstore.Branched, "one\n"}, Discard: {oldstore.Discarded, "one\n"}} {
		t.Run(string(action), func(t *testing.T) {
			f := newFixture(t)
			task := f.changed(Request{Isolate: true})
			closed, err := f.close(task, action)
			f.must(err)
			if task.State() != want.state || folder.Exists(task.Workdir) || (closed.Branch != "") != (action == Branch) {
				t.Errorf("the task is %s, after %+v", task.State(), closed)
			}
			f.holds(task.Source, want.text)
			if diff, err := f.Diff(t.Context(), task.Session, ""); !strings.Contains(diff, "+task") {
				t.Errorf("the closed task's diff is %q, error %v", diff, err)
			}
			f.failsWith(f.send(dsh.Prompt{Session: task.Session, Text: "more"}), "folder that is gone")
			for _, second := range []Action{Apply, Keep, Discard} {
				_, err = f.close(task, second)
				f.failsWith(err, "it was "+string(want.state))
			}

			undone, err := f.Undo(t.Context(), task.Session)
			f.must(err)
			f.holds(undone.KeptAt, "task\n")
			f.holds(task.Source, "one\n")
			_, err = f.Undo(t.Context(), task.Session)
			f.failsWith(err, "nothing to undo")
		})
	}
}

func TestRefusedCloseChangesNothing(t *testing.T) {
	inSubfolder := func(f *fixture, task *oldstore.Task) {
		sub := filepath.Join(task.Workdir, "sub")
		f.must(os.Mkdir(sub, 0o777))
		f.startLongTurn(f.begin(Request{Folder: sub}))
	}
	running := func(f *fixture, task *oldstore.Task) { f.startLongTurn(task.Session) }
	job := func(f *fixture, task *oldstore.Task) { f.host.AddJob(task.Session, "j", "running") }
	for _, c := range []struct {
		name    string
		request CloseRequest
		prepare func(*fixture, *oldstore.Task)
		want    string
	}{
		{"no decision", CloseRequest{}, nil, "changed 1 file(s)"},
		{"a name for no branch", CloseRequest{Action: Apply, Branch: "x"}, nil, "leave branch out"},
		{"a bad name", CloseRequest{Action: Branch, Branch: "a b"}, nil, "does not allow"},
		{"paths to discard", CloseRequest{Action: Discard, Paths: []string{"a.txt"}}, nil, "leave paths out"},
		{"a mistyped path", CloseRequest{Action: Apply, Paths: []string{"b.txt"}}, nil, "changed nothing at"},
		{"a turn", CloseRequest{Action: Branch}, running, "still running"},
		{"a job", CloseRequest{Action: Apply, Force: true}, job, "background work"},
		{"a turn below the copy", CloseRequest{Action: Apply}, inSubfolder, "works in this task's copy"},
		{"another's turn in a discarded copy", CloseRequest{Action: Discard}, inSubfolder, "works in this task's copy"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t)
			task := f.changed(Request{Isolate: true})
			if c.request.Session = task.Session; c.prepare != nil {
				c.prepare(f, task)
			}
			_, err := f.Close(t.Context(), c.request)
			f.failsWith(err, c.want)
			f.holds(task.Source, "one\n")
			f.holds(task.Workdir, "task\n")
		})
	}
}

func TestOnlyOneOfRacingClosesSucceeds(t *testing.T) {
	f := newFixture(t)
	task := f.changed(Request{Isolate: true})
	var closes sync.WaitGroup
	var applyErr, discardErr error
	closes.Go(func() { _, applyErr = f.close(task, Apply) })
	closes.Go(func() { _, discardErr = f.close(task, Discard) })
	closes.Wait()
	if errors.Is(applyErr, ErrAlreadyClosed) == errors.Is(discardErr, ErrAlreadyClosed) {
		t.Fatalf("apply: %v; discard: %v", applyErr, discardErr)
	}
	f.holds(task.Source, map[bool]string{true: "task\n", false: "one\n"}[applyErr == nil])
}

func TestNoPromptEntersATaskThatIsBeingClosed(t *testing.T) {
	f := newFixture(t)
	task := f.changed(Request{Isolate: true})
	sent := make(chan error, 1)
	f.host.Before("workspace/archiveSession", func() *remotehost.Fault {
		go func() { sent <- f.send(dsh.Prompt{Session: task.Session, Text: "late"}) }()
		time.Sleep(100 * time.Millisecond)
		return nil
	})
	_, err := f.close(task, Apply)
	f.must(err)
	f.failsWith(<-sent, "folder that is gone")
}

func TestDiscardAfterAnUnfinishedCloseSaysThatItWasApplied(t *testing.T) {
	f := newFixture(t)
	task := f.changed(Request{Isolate: true})
	f.host.Before("workspace/archiveSession", func() *remotehost.Fault { return &remotehost.Fault{Code: "internal", Message: "no"} })
	if closed, err := f.close(task, Apply); err == nil || !closed.Applied {
		t.Fatalf("%+v, error %v", closed, err)
	}
	closed, err := f.close(task, Discard)
	if err != nil || task.State() != oldstore.Applied || len(closed.Warnings) != 1 {
		t.Errorf("the task is %s, after %+v, error %v", task.State(), closed, err)
	}
}

func TestBackgroundWorkIsStopped(t *testing.T) {
	for _, action := range []Action{Discard, Keep, "cancel"} {
		f := newFixture(t)
		task := f.changed(Request{Isolate: true})
		f.host.AddJob(task.Session, "j", "running")
		if ended, err := f.Cancel(t.Context(), task.Session, "", false); len(ended.Background) != 1 {
			t.Fatalf("a plain cancel leaves %+v, error %v", ended, err)
		}
		var err error
		if action == "cancel" {
			_, err = f.Cancel(t.Context(), task.Session, "", true)
		} else {
			_, err = f.close(task, action)
		}
		f.must(err)
		if left, err := f.client.Activity(t.Context(), task.Session); err != nil || requireIdle(left) != nil {
			t.Errorf("%s leaves %+v, error %v", action, left, err)
		}
	}
}

func TestRepeatOfADiscardedTaskIsRefused(t *testing.T) {
	for _, days := range []int{0, 7} {
		f := newFixture(t)
		f.KeepDays = days
		task := f.changed(Request{Isolate: true})
		prompt := dsh.Prompt{Session: task.Session, Text: "work", ID: "p"}
		f.must(f.send(prompt))
		_, err := f.close(task, Discard)
		f.must(err)
		report, _ := f.Report(t.Context(), task.Session, 1, nil)
		if err := f.send(prompt); !errors.Is(err, ErrDiscarded) || task.IsRemoved() != (days == 0) || report.Warning == "" {
			t.Errorf("kept for %d days: error %v, removed %v, warning %q", days, err, task.IsRemoved(), report.Warning)
		}
	}
}

func TestUnchangedCopyNeedsNoDecision(t *testing.T) {
	f := newFixture(t)
	task := f.changed(Request{Isolate: true})
	f.write(task.Session, "a.txt", "one\n")
	f.write(task.Session, ".gitignore", "*\n")
	f.startLongTurn(task.Session)
	closed, err := f.close(task, "")
	if err != nil || !closed.WasRunning || len(closed.LeftOut) != 1 || !task.Closing().Unchanged {
		t.Errorf("%+v, error %v", closed, err)
	}
}

func TestUndoInPlace(t *testing.T) {
	for _, closeFirst := range []bool{false, true} {
		f := newFixture(t)
		task := f.changed(Request{}) // whose turn no result has shown
		_, err := f.close(task, Discard)
		f.failsWith(err, "already in its folder")
		if closeFirst {
			_, err := f.close(task, "")
			f.must(err)
			f.must(os.WriteFile(filepath.Join(task.Source, "later.txt"), nil, 0o644))
		}
		for _, want := range []string{"one\n", "task\n", "one\n"} {
			if undone, err := f.Undo(t.Context(), task.Session); len(undone.Files) != 1 {
				t.Fatalf("%+v, error %v", undone, err)
			}
			f.holds(task.Source, want)
		}
		if report, _ := f.Report(t.Context(), task.Session, 1, nil); !strings.Contains(report.Warning, "undone") {
			t.Errorf("the turn's result says %+v", report)
		}
	}
}

func TestRefresh(t *testing.T) {
	f := newFixture(t)
	task := f.changed(Request{Isolate: true})
	f.must(os.WriteFile(filepath.Join(task.Source, "a.txt"), []byte("user\n"), 0o644))
	isConflict := func(unresolved bool) {
		t.Helper()
		_, err := f.Close(t.Context(), CloseRequest{Session: task.Session, Action: Apply, Force: true})
		if conflict, is := errors.AsType[*ConflictError](err); !is || conflict.Unresolved != unresolved {
			t.Fatalf("got %#v", err)
		}
	}
	isConflict(false)
	prompt := dsh.Prompt{Session: task.Session, Text: dshtest.Script(dshtest.Step{DelayMs: 60_000}), ID: "p"}
	if prompt.Note, _ = f.Refresh(t.Context(), prompt); !strings.Contains(prompt.Note, `"a.txt" has conflict markers`) {
		t.Fatalf("the note is %q", prompt.Note)
	}
	f.must(f.send(prompt))
	if note, err := f.Refresh(t.Context(), prompt); note != "" || err != nil {
		t.Errorf("a repeat gives %q, error %v", note, err)
	}
	_, err := f.Refresh(t.Context(), dsh.Prompt{Session: task.Session})
	f.failsWith(err, "still running")
	_, err = f.Cancel(t.Context(), task.Session, "", false)
	f.must(err)
	isConflict(true)

	_, err = f.Refresh(t.Context(), dsh.Prompt{Session: f.changed(Request{}).Session})
	f.failsWith(err, "no private copy")
}

func TestRefreshMakesAPassStale(t *testing.T) {
	f := newFixture(t)
	task := f.changed(Request{Isolate: true, Given: project.Settings{Protect: []string{"tests"}}})
	f.must(f.Chains.RequirePassed(t.Context(), task))
	_, err := f.Refresh(t.Context(), dsh.Prompt{Session: task.Session})
	f.must(err)
	if _, err := f.close(task, Apply); !errors.Is(err, chain.ErrNotPassed) {
		t.Fatalf("got %v", err)
	}
	_, err = f.Close(t.Context(), CloseRequest{Session: task.Session, Action: Apply, Force: true})
	f.must(err)
}

func TestFailedBindLeavesNothing(t *testing.T) {
	f := newFixture(t)
	state := filepath.Dir(f.NameDir)
	f.must(os.MkdirAll(filepath.Join(state, "work"), 0o700))
	f.must(os.WriteFile(filepath.Join(state, "work", "sessions"), nil, 0o600))
	_, err := f.Begin(t.Context(), Request{Folder: f.checkout(), Isolate: true})
	tasks, _ := os.ReadDir(filepath.Join(state, "work", "tasks"))
	if archived := f.host.Observed().Calls["workspace/archiveSession"]; err == nil || len(tasks) > 0 || archived != 1 {
		t.Errorf("error %v, %d tasks, %d sessions archived", err, len(tasks), archived)
	}
}

func TestOldNamesExpireUnlessTheirTaskIsThere(t *testing.T) {
	f := newFixture(t)
	old := time.Now().Add(-keepNames - time.Hour)
	for name, session := range map[string]string{"old": "gone", "young": "gone", "in use": f.begin(Request{Folder: t.TempDir()})} {
		path := f.namePath("prompt", name)
		if f.must(writeName(path, session)); name != "young" {
			f.must(os.Chtimes(path, old, old))
		}
		f.expireNames(t.Context())
		if got, _ := readName(path); (got == "") != (name == "old") {
			t.Errorf("the name %q now gives %q", name, got)
		}
	}
}

func TestEveryCloseNamesWhatIsLeftOut(t *testing.T) {
	for _, action := range []Action{Apply, Branch, Discard, Keep} {
		for _, seen := range []bool{true, false} {
			f := newFixture(t)
			task := f.changed(Request{Isolate: true})
			report := func() {
				_, err := f.Report(t.Context(), task.Session, 1, nil)
				f.must(err)
			}
			report()
			f.run(task.Session, dshtest.Say("more"))
			f.write(task.Session, ".gitignore", "*.log\n")
			f.write(task.Session, "audit.log", "findings\n")
			if seen {
				report()
			}
			closed, err := f.close(task, action)
			if f.must(err); strings.Join(closed.LeftOut, ", ") != "audit.log (ignored)" {
				t.Errorf("%s, with the last turn seen %t: left out %q", action, seen, closed.LeftOut)
			}
		}
	}
}

func TestADiscardNamesWhatAForkLeftOut(t *testing.T) {
	for _, seenMeanwhile := range []bool{false, true} {
		f := newFixture(t)
		task := f.changed(Request{Isolate: true})
		report := func() {
			_, err := f.Report(t.Context(), task.Session, 1, nil)
			f.must(err)
		}
		report()
		fork := f.begin(Request{ForkFrom: task.Session})
		f.run(fork, dshtest.Say("more"))
		if seenMeanwhile {
			report()
		}
		f.write(fork, ".gitignore", "*.log\n")
		f.write(fork, "audit.log", "findings\n")
		if seenMeanwhile {
			f.CacheRow(fork, "", 2, nil) // as the fork's result does
		}
		closed, err := f.close(task, Discard)
		if f.must(err); strings.Join(closed.LeftOut, ", ") != "audit.log (ignored)" {
			t.Errorf("with the parent seen meanwhile %t: left out %q", seenMeanwhile, closed.LeftOut)
		}
	}
}

func TestAKeptOrUndoneTaskTakesPrompts(t *testing.T) {
	for _, action := range []Action{Keep, Discard} {
		f := newFixture(t)
		task := f.changed(Request{Isolate: true})
		_, err := f.close(task, action)
		if f.must(err); action == Discard {
			_, err = f.Undo(t.Context(), task.Session)
			f.must(err)
		}
		if turn := f.run(task.Session, dshtest.Say("again")); turn.Status != dsh.Completed {
			t.Errorf("after %s, the turn is %s", action, turn.Status)
		}
	}
}
