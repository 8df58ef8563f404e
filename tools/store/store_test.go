package store

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"dshbridge/internal/versioned"
	"dshbridge/tools/worktree"
)

func newRecord(t *testing.T, s *Store, session string, closing Closing) *Record {
	t.Helper()
	dir, err := s.NewDir()
	if err != nil {
		t.Fatal(err)
	}
	r := &Record{Session: session, Created: time.Now(), Started: true, Closing: closing, Tree: worktree.Tree{Dir: dir, Isolated: true}}
	if err := s.Create(r); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestARecordOfALaterReleaseIsRefusedAndLeftAlone(t *testing.T) {
	s := &Store{Dir: t.TempDir()}
	r := newRecord(t, s, "one", Closing{State: Discarded})
	file := filepath.Join(r.Tree.Dir, recordFile)
	const later = `{"version":3,"session":"one"}`
	if err := os.WriteFile(file, []byte(later), 0o600); err != nil {
		t.Fatal(err)
	}
	_, findErr := s.Find("one")
	_, updateErr := s.Update(t.Context(), r, func(*Record) {})
	s.Expire(t.Context(), 0)
	now, _ := os.ReadFile(file)
	if !errors.Is(findErr, versioned.ErrNewer) || !errors.Is(updateErr, versioned.ErrNewer) || string(now) != later {
		t.Errorf("find: %v, update: %v, stored: %s", findErr, updateErr, now)
	}
}

func TestOnlyClosedTasksExpire(t *testing.T) {
	s := &Store{Dir: t.TempDir()}
	longAgo := time.Now().Add(-400 * day)
	for session, closing := range map[string]Closing{
		"open":    {State: Open},
		"kept":    {State: Kept, At: longAgo},
		"recent":  {State: Applied, At: time.Now(), KeepDays: 7},
		"expired": {State: Discarded, At: longAgo, KeepDays: 7},
	} {
		newRecord(t, s, session, closing)
	}
	s.Expire(t.Context(), 0)
	for session, want := range map[string]bool{"open": true, "kept": true, "recent": true, "expired": false} {
		if r, err := s.Find(session); err != nil || (r != nil) != want {
			t.Errorf("%s: %v, %v", session, r, err)
		}
	}
	if state, deleted := s.DeletedCopy("expired"); !deleted || state != Discarded {
		t.Errorf("of the expired copy is known: %q, %v", state, deleted)
	}
}

func TestWorkIsFoundByARunningSupervisorAndByTheNext(t *testing.T) {
	s := &Store{Dir: t.TempDir()}
	held, err := s.Hold(t.Context(), newRecord(t, s, "one", Closing{State: Open}))
	if err != nil {
		t.Fatal(err)
	}
	defer held.Release()
	if err := held.SaveWork(); err != nil {
		t.Fatal(err)
	}
	if woken, again, active := len(s.TakeWoken()), len(s.TakeWoken()), len(s.Active()); woken != 1 || again != 0 || active != 1 {
		t.Errorf("woken %d, then %d; active %d", woken, again, active)
	}
	held.MarkIdle()
	if s.HasWork() {
		t.Error("an idle task keeps a supervisor running")
	}
}

func TestATaskStaysUntilItsCallerKnowsThatItLanded(t *testing.T) {
	s := &Store{Dir: t.TempDir()}
	r := newRecord(t, s, "one", Closing{State: Applied, At: time.Now(), KeepDays: 0})
	for _, landing := range []Landing{{}, {Done: true}, {Done: true, Told: true}} {
		if _, err := s.Update(t.Context(), r, func(r *Record) { r.Landing = &landing }); err != nil {
			t.Fatal(err)
		}
		s.Expire(t.Context(), 1<<30)
		now, err := s.Find("one")
		if err != nil || (now == nil) != landing.Told {
			t.Fatalf("with the landing %+v, the record is %+v: %v", landing, now, err)
		}
	}
}
