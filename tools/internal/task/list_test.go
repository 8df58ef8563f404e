package task

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"dshbridge/dsh"
	"dshbridge/dsh/dshtest"
	"dshbridge/tools/oldstore"
)

type listed struct {
	Session string
	State   oldstore.State
	Status  dsh.Status
	Files   int
}

func (f *fixture) expectList(query Query, want ...listed) List {
	f.t.Helper()
	list := f.List(f.t.Context(), query)
	var got []listed
	for _, row := range list.Rows {
		got = append(got, listed{row.Session, row.State, row.Status, row.Files})
	}
	if diff := cmp.Diff(want, got); diff != "" {
		f.t.Errorf("%+v (-want +got):\n%s", query, diff)
	}
	return list
}

func TestListPutsWhatNeedsSomebodyFirst(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	project := f.checkout()
	f.must(os.Mkdir(filepath.Join(project, "lib"), 0o755))
	task := func(folder string, step dshtest.Step) string {
		id := f.begin(Request{Folder: folder, Isolate: true})
		f.write(id, "new.txt", "new\n")
		f.run(id, step)
		return id
	}
	asking := listed{task(project, dshtest.Risky("true")), oldstore.Open, dsh.AwaitingApproval, 1}
	failed := listed{task(project, dshtest.Step{Status: 402, Text: "no balance"}), oldstore.Open, dsh.Failed, 1}
	older := listed{task(project, dshtest.Say("done")), oldstore.Open, dsh.Completed, 1}
	elsewhere := listed{task(f.checkout(), dshtest.Say("done")), oldstore.Open, dsh.Completed, 1}
	fork := listed{f.begin(Request{ForkFrom: older.Session}), oldstore.Open, dsh.Completed, 0}
	f.run(fork.Session, dshtest.Say("done"))

	f.expectList(Query{}, asking, failed, fork, elsewhere, older)
	f.expectList(Query{Folder: project}, asking, failed, fork, older)
	f.expectList(Query{Folder: filepath.Join(project, "lib")})

	f.host.Crash()
	asking.Status = Unknown
	if list := f.expectList(Query{Folder: project}, failed, fork, older, asking); list.DSHErr == nil {
		t.Error("the list does not say that DSH is away")
	}
	f.must(f.host.Restart())
	asking.Status = dsh.Interrupted
	for _, row := range f.List(t.Context(), Query{}).Rows {
		if row.Session == asking.Session && row.Status != asking.Status {
			t.Errorf("after a restart: %+v", row)
		}
	}
}

func TestListFollowsTurnsThatNoBridgeSaw(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	id := f.begin(Request{Folder: f.checkout(), Isolate: true})
	f.run(id, dshtest.Say("done"))
	f.expectList(Query{}, listed{id, oldstore.Open, dsh.Completed, 0})

	waiter, err := f.client.Send(t.Context(), dsh.Prompt{Session: id, Text: dshtest.Script(dshtest.Step{Status: 402, Text: "no balance", DelayMs: 5})})
	f.must(err)
	defer waiter.Close()
	f.write(id, "new.txt", "new\n")
	_, err = waiter.Wait(t.Context(), t.Context(), func(dsh.Turn) bool { return false })
	f.must(err)
	f.expectList(Query{}, listed{id, oldstore.Open, dsh.Failed, 1})
}

func TestListFollowsATurnThatDSHStarted(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	id := f.begin(Request{Folder: f.checkout(), Isolate: true})
	f.CacheRow(id, "", f.run(id, dshtest.Say("done")).Number, nil)
	f.write(id, "new.txt", "new\n")
	f.host.Remind(id, dshtest.Script(dshtest.Step{Status: 402, Text: "no balance"}))
	f.awaitTurn(id, 2)
	f.expectList(Query{}, listed{id, oldstore.Open, dsh.Failed, 1})
}

func TestListDoesNotKeepAStatusThatItCouldNotConfirm(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	id := f.begin(Request{Folder: f.checkout(), Isolate: true})
	f.run(id, dshtest.Say("done"))
	f.host.Remind(id, dshtest.Script(dshtest.Step{Status: 402, Text: "no balance"}))
	f.awaitTurn(id, 2)
	// DSH lists the session, and then does not show its log.
	f.Chains.DSH = dsh.NewClient(dsh.Options{})
	f.Chains.DSH.Close()
	f.List(t.Context(), Query{})
	f.Chains.DSH = f.client
	f.expectList(Query{}, listed{id, oldstore.Open, dsh.Failed, 0})
}

// awaitTurn waits for a turn's end as DSH's own page would, so that no record has it.
func (f *fixture) awaitTurn(id string, number int) {
	f.t.Helper()
	for ctx, turn := f.t.Context(), (dsh.Turn{}); turn.Number < number; {
		waiter, err := f.client.Await(ctx, id, "")
		f.must(err)
		turn, err = waiter.Wait(ctx, ctx, func(dsh.Turn) bool { return false })
		waiter.Close()
		f.must(err)
	}
}

func TestListTakesAForkAsPartOfItsCopy(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	id := f.begin(Request{Folder: f.checkout(), Isolate: true})
	f.run(id, dshtest.Say("done"))
	f.expectList(Query{}, listed{id, oldstore.Open, dsh.Completed, 0})
	fork := f.begin(Request{ForkFrom: id})
	f.write(fork, "new.txt", "new\n")
	f.run(fork, dshtest.Say("done"))
	f.expectList(Query{Folder: f.workdir(id)}, listed{fork, oldstore.Open, dsh.Completed, 1}, listed{id, oldstore.Open, dsh.Completed, 1})
	_, err := f.Close(t.Context(), CloseRequest{Session: id, Action: Apply})
	f.must(err)
	f.expectList(Query{})
}

func TestListLeavesTheUsersEditsOutOfATaskWithoutACopy(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	id := f.begin(Request{Folder: f.checkout()})
	f.write(id, "new.txt", "new\n")
	_, err := f.Report(t.Context(), id, f.run(id, dshtest.Say("done")).Number, nil)
	f.must(err)
	f.expectList(Query{}, listed{id, oldstore.Open, dsh.Completed, 1})
	f.write(id, "mine.txt", "mine\n")
	for _, files := range []int{0, 1} {
		_, err = f.Undo(t.Context(), id)
		f.must(err)
		f.expectList(Query{}, listed{id, oldstore.Open, dsh.Completed, files})
	}
	_, err = f.Close(t.Context(), CloseRequest{Session: id})
	f.must(err)
	f.expectList(Query{Closed: true}, listed{id, oldstore.Applied, dsh.Completed, 1})
}

func TestListKeepsTheCostOfATurnThatACloseEnded(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	id := f.begin(Request{Folder: f.checkout(), Isolate: true})
	f.run(id, dshtest.Risky("true"))
	_, err := f.Close(t.Context(), CloseRequest{Session: id, Action: Discard})
	f.must(err)
	for _, offline := range []bool{false, true} {
		rows := f.expectList(Query{Closed: true, Offline: offline}, listed{id, oldstore.Discarded, dsh.Cancelled, 0}).Rows
		if len(rows) != 1 || rows[0].CostUSD == nil || *rows[0].CostUSD == 0 {
			t.Errorf("offline %v: no cost in %+v", offline, rows)
		}
	}
}

func TestListOutlastsADamagedRecord(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	good, bad := f.begin(Request{Folder: t.TempDir()}), f.begin(Request{Folder: t.TempDir()})
	f.run(good, dshtest.Say("done"))
	for id, name := range map[string]string{good: rowCacheFile, bad: "task.json"} {
		task, err := f.Store.Find(id)
		f.must(err)
		f.must(os.WriteFile(task.RecordPath(name), []byte(`{"vers`), 0o600))
	}
	if list := f.expectList(Query{}, listed{good, oldstore.Open, dsh.Completed, 0}); list.RecordErr == nil {
		t.Error("the damaged task is not named")
	}
}
