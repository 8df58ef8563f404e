package store

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"dshbridge/dsh"
	"dshbridge/internal/versioned"
)

// Three prompts of a checked task. The first failed after a follow-up, the second passed its limit,
// and the last passed after a follow-up.
const oldPromptsText = `{"version":1,
	"settings":{"check":"make","rounds":1,"protect":["/**/.env"],"protected":[".env"],"limits":{"steps":9}},
	"prompts":{"second":{"limits":{"steps":1},"overLimit":"too many steps"}},
	"followUps":{"1000001":{"verdict":{"status":"failed"},"accepted":true},"4000004":{"verdict":{"status":"failed"},"accepted":true}},
	"endings":{
		"2000002":{"status":"check-failed","reason":"exit 1","verdict":{"status":"failed"}},
		"5000005":{"status":"completed","verdict":{"status":"passed","ranAt":"1970-01-01T00:00:05Z"}}},
	"costs":{"1000001":1,"2000002":2,"3000003":4,"4000004":8,"5000005":16},
	"pass":{"ranAt":"1970-01-01T00:00:05Z","fingerprint":"the-files"},
	"unlisted":{".env":"the-digest"},
	"last":{"promptId":"third","status":"completed","check":"passed","updatedAt":"1970-01-01T00:00:06Z"}}`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func writeFiles(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
}

func filesIn(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(text)
		return err
	}))
	return files
}

// storeOld leaves a task with a copy as a release did on macOS, unless files has another record.
func storeOld(t *testing.T, s *Store, session string, files map[string]string) (dir string) {
	t.Helper()
	dir = filepath.Join(s.EarlierCopies, "tasks", session)
	writeFiles(t, dir, map[string]string{recordFile: `{"version":1,"isolated":true,"tracked":true,"root":"/shop","session":"` + session + `"}`})
	writeFiles(t, dir, files)
	writeFiles(t, s.work("sessions"), map[string]string{Digest(session): session})
	return dir
}

func newOldStore(t *testing.T) *Store {
	return &Store{Dir: t.TempDir(), Copies: t.TempDir(), EarlierCopies: t.TempDir()}
}

func find(t *testing.T, s *Store, session string) *Record {
	t.Helper()
	r, err := s.Find(session)
	if r == nil {
		t.Fatalf("%s is not found: %v", session, err)
	}
	return r
}

func save(t *testing.T, s *Store, r *Record) {
	t.Helper()
	_, err := s.Update(t.Context(), r, func(*Record) {})
	must(t, err)
}

func TestOldPromptsOpenWhole(t *testing.T) {
	s := newOldStore(t)
	storeOld(t, s, "one", map[string]string{
		oldPromptsFile: oldPromptsText, oldWarningFile: "An apply was cut short.", oldLeftOutFile: `{"version":1,"names":["out/"]}`,
		oldRowFile: `{"version":1,"at":"1970-01-01T00:00:07Z","title":"Chore","files":1,"added":2,"removed":3}`,
	})
	for range 2 { // as converted, and as saved
		r := find(t, s, "one")
		last := r.LastPrompt()
		same(t, "the messages", last.Messages, []Message{{ID: "third", Sent: true}, {ID: "third/dshbridge-check-1", Sent: true}})
		same(t, "the verdict", last.Ending.Verdict, &Verdict{Status: Passed, Files: "the-files"})
		same(t, "the costs", []float64{*r.Earlier.CostUSD, *last.CostUSD}, []float64{7, 24})
		same(t, "the limit", last.Limits.Steps, 9)
		same(t, "what was seen", r.Seen, Seen{Totals: Totals{1, 2, 3}, LeftOut: []string{"out/"}})
		same(t, "the texts", []string{r.Title, r.Warning, r.Settings.Check}, []string{"Chore", "An apply was cut short.", "make"})
		first := dsh.TurnLog{Started: time.UnixMilli(1000)}
		first.Number = 1
		same(t, "the first prompt", r.Earlier.EndingOf(first).Status, "check-failed")
		var second dsh.TurnLog
		second.PromptID = "second"
		same(t, "the second prompt", r.Earlier.EndingOf(second).Reason, "too many steps")
		save(t, s, r)
	}
}

func TestAnOldPromptInItsFollowUpGoesOn(t *testing.T) {
	for name, c := range map[string]struct {
		followUp, sentAt string
		want             []bool // whether each message was sent
	}{
		"accepted":             {`{"accepted":true}`, "00:00:01", []bool{true, true}},
		"perhaps not sent":     {`{}`, "00:00:01", []bool{true, false}},
		"of an earlier prompt": {`{"accepted":true}`, "00:01:00", []bool{true}},
	} {
		s := newOldStore(t)
		storeOld(t, s, "one", map[string]string{oldPromptsFile: `{"version":1,"settings":{"check":"make","rounds":3},"followUps":{"1000001":` + c.followUp +
			`},"last":{"promptId":"p","status":"running","updatedAt":"1970-01-01T` + c.sentAt + `Z"}}`})
		var sent []bool
		for _, message := range find(t, s, "one").OpenPrompt().Messages {
			sent = append(sent, message.Sent)
		}
		same(t, name, sent, c.want)
	}
}

func TestThePlaceOfAnOldCopyGivesItsState(t *testing.T) {
	const applied = `{"version":1,"state":"applied","keepDays":2}`
	for name, c := range map[string]struct {
		files map[string]string
		want  State
	}{
		"open":                     {nil, Open},
		"closed":                   {map[string]string{oldStateFile: applied, "closed/a": ""}, Applied},
		"killed before the rename": {map[string]string{oldStateFile: applied, "copy/a": ""}, Kept},
		"damaged":                  {map[string]string{oldStateFile: "{", "closed/a": ""}, Discarded},
	} {
		s := newOldStore(t)
		storeOld(t, s, "one", c.files)
		same(t, name, find(t, s, "one").Closing.State, c.want)
	}
}

func TestAnOldClosedTaskExpiresWhenItWouldHave(t *testing.T) {
	s := newOldStore(t)
	for session, age := range map[string]time.Duration{"young": day, "old": 3 * day} {
		dir := storeOld(t, s, session, map[string]string{oldStateFile: `{"version":1,"state":"applied","keepDays":2}`, "closed/a": ""})
		must(t, os.Chtimes(filepath.Join(dir, oldStateFile), time.Time{}, time.Now().Add(-age)))
		save(t, s, find(t, s, session))
	}
	s.Expire(t.Context(), 1<<30)
	same(t, "the tasks left", s.dirs(), []string{filepath.Join(s.EarlierCopies, "tasks", "young")})
}

func TestAnOldTaskWithAFileOfALaterReleaseIsRefusedAndLeftAlone(t *testing.T) {
	for _, name := range []string{oldStateFile, oldPromptsFile} {
		s := newOldStore(t)
		dir := storeOld(t, s, "one", map[string]string{lockFile: "", "closed/a": ""})
		r := find(t, s, "one")
		writeFiles(t, dir, map[string]string{name: `{"version":2}`})
		before := filesIn(t, dir)
		_, err := s.Update(t.Context(), r, func(*Record) {})
		s.Expire(t.Context(), 0)
		same(t, "whether it is refused", errors.Is(err, versioned.ErrNewer), true)
		same(t, "the files", filesIn(t, dir), before)
	}
}

func TestAKillAtAnyStepOfTheFirstSaveLosesNothing(t *testing.T) {
	s := newOldStore(t)
	dir := storeOld(t, s, "one", map[string]string{
		oldPromptsFile: oldPromptsText, oldStateFile: `{"version":1,"state":"branched","branch":"b","keepDays":2}`, "closed/a": "", lockFile: "",
	})
	old := filesIn(t, dir)
	r := find(t, s, "one")
	_, err := s.List()
	must(t, err)
	same(t, "the files after reading", filesIn(t, dir), old)
	save(t, s, r)
	saved := filesIn(t, dir)
	same(t, "the files after a save", slices.Sorted(maps.Keys(saved)), []string{"closed/a", lockFile, "protected.json", recordFile})
	same(t, "whether the digests are kept", strings.Contains(saved["protected.json"], "the-digest"), true)

	want := find(t, s, "one")
	killed := maps.Clone(old)
	for _, step := range []string{"protected.json", recordFile, oldStateFile, oldPromptsFile} {
		must(t, os.RemoveAll(dir))
		killed[step] = saved[step]
		maps.DeleteFunc(killed, func(name, text string) bool { return name == step && text == "" })
		writeFiles(t, dir, killed)
		save(t, s, find(t, s, "one"))
		got := find(t, s, "one")
		got.Revision = want.Revision
		got.Created = want.Created // these are the times of files that were written anew
		got.Closing.At = want.Closing.At
		same(t, "the record after a kill at "+step, got, want)
	}
}

func TestOldForksAndTheirOwnerKnowEachOther(t *testing.T) {
	s := newOldStore(t)
	copied := filepath.Join(storeOld(t, s, "owner", nil), "copy", "shop")
	for _, fork := range []string{"saved", "unsaved"} {
		storeOld(t, s, fork, map[string]string{recordFile: `{"version":1,"session":"` + fork + `","workdir":` + strconv.Quote(copied) + `}`})
	}
	save(t, s, find(t, s, "saved"))
	same(t, "the forks", find(t, s, "owner").Forks, []string{"saved", "unsaved"})
	save(t, s, find(t, s, "owner"))
	same(t, "the owner", find(t, s, "unsaved").Owner, "owner")
}

func TestOldLimitsOfASessionOpen(t *testing.T) {
	s := newOldStore(t)
	old := string(s.name("limits", "one"))
	writeFiles(t, "", map[string]string{old: `{"version":1,"prompts":{"p":{"limits":{"steps":4}}},"last":{"promptId":"p","status":"running"}}`})
	must(t, s.index(find(t, s, "one"))) // as a kill in the first save leaves it
	for range 2 {
		r, err := s.Reload(find(t, s, "one"))
		must(t, err)
		same(t, "the limit", r.OpenPrompt().Limits.Steps, 4)
		save(t, s, r)
	}
	same(t, "the old files", filesIn(t, filepath.Dir(old)), map[string]string{})
}

func TestSetupIsFoundInAnOldNote(t *testing.T) {
	const (
		bash       = `c="$PWD/.dshbridge-cache"; export GOFLAGS="-modcacherw $(go env GOFLAGS)" GOPATH="$c/go";`
		powerShell = `$c="$PWD/.dshbridge-cache"; $env:GOPATH="$c/go"; $env:PYTHONPATH="$PWD/src;$env:PYTHONPATH".TrimEnd(';');`
	)
	for block, want := range map[string]string{
		"```setup\n" + bash + " npm ci\n```":                                    "npm ci",
		"````setup\n" + bash + " set -e\na\n```\nb\n````":                       "a\n```\nb",
		"```setup\n" + powerShell + " $ErrorActionPreference='Stop'\na\nb\n```": "a\nb",
		"": "",
	} {
		same(t, block, setupIn("First run this:\n"+block+"\n\n```check\n"+bash+" make\n```"), want)
	}
}
