package chain

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"dshbridge/dsh"
	"dshbridge/internal/atomicfile"
	"dshbridge/tools/internal/check"
	"dshbridge/tools/internal/folder"
	"dshbridge/tools/internal/price"
	"dshbridge/tools/limit"
	"dshbridge/tools/oldstore"
)

const (
	recordVersion = 1
	lockPoll      = 2 * time.Millisecond
	// saveWithin bounds a write that goes on after its call was cancelled.
	saveWithin = 15 * time.Second
)

// A record is what DSH's log cannot tell about a session's chains.
type record struct {
	Version   int                        `json:"version"`
	Settings  Settings                   `json:"settings,omitzero"`
	Prompts   map[string]promptRecord    `json:"prompts,omitempty"`   // by id
	Endings   map[turnKey]ending         `json:"endings,omitempty"`   // of checked chains, by their last turn
	FollowUps map[turnKey]followUpRecord `json:"followUps,omitempty"` // by the turn that called for it
	Costs     map[turnKey]*float64       `json:"costs,omitempty"`     // with subagents; nil for want of a price
	Pass      *pass                      `json:"pass,omitempty"`      // the latest
	Unlisted  digests                    `json:"unlisted,omitempty"`
	BusyUntil time.Time                  `json:"busyUntil,omitzero"` // just after the last turn that left background work running
	Last      Summary                    `json:"last,omitzero"`
}

// A turnKey is when a turn began, and the end of its number. The number alone would not do,
// since DSH reuses those after a crash.
type turnKey int64

func keyOf(turn dsh.TurnLog) turnKey {
	return turnKey(turn.Started.UnixMilli()*1000 + int64(turn.Number%1000))
}

type promptRecord struct {
	Limits    limit.Limits `json:"limits,omitzero"`
	OverLimit string       `json:"overLimit,omitempty"` // why it was stopped
	Cancelled bool         `json:"cancelled,omitempty"` // so it gets no more follow-ups
}

// An ending is kept because it depends on the files as they were.
type ending struct {
	Status  dsh.Status     `json:"status"`
	Reason  string         `json:"reason,omitempty"`
	Verdict *check.Verdict `json:"verdict,omitempty"` // nil if the check was not asked for
	At      time.Time      `json:"at"`
}

type followUpRecord struct {
	Verdict  check.Verdict `json:"verdict"`
	Accepted bool          `json:"accepted,omitempty"` // by DSH, so it is not sent again even if a crash loses it
}

// A pass is the state of the files that a run of the check vouches for.
type pass struct {
	RanAt       time.Time `json:"ranAt,omitzero"`
	Fingerprint string    `json:"fingerprint"`
}

// A Summary is how a task's last prompt stood when a bridge last saw it sent or ended.
type Summary struct {
	PromptID  string       `json:"promptId,omitempty"`
	Status    dsh.Status   `json:"status,omitempty"` // empty if no bridge has; running may be out of date
	Check     check.Status `json:"check,omitempty"`  // empty while it runs, and without a check
	UpdatedAt time.Time    `json:"updatedAt,omitzero"`
	CostUSD   *float64     `json:"-"` // of all its prompts that were seen to end; nil if unknown
}

// SummaryOf reads a task's summary from the state folder alone.
func SummaryOf(t *oldstore.Task) (Summary, error) {
	r, err := recordOfTask(t).read()
	var total float64
	for _, cost := range r.Costs {
		if cost == nil {
			return r.Last, err
		}
		total += *cost
	}
	if len(r.Costs) > 0 {
		r.Last.CostUSD = new(price.Round(total))
	}
	return r.Last, err
}

// SettingsOf reads a task's settings, which are zero for one that has none.
func SettingsOf(t *oldstore.Task) (Settings, error) {
	r, err := recordOfTask(t).read()
	return r.Settings, err
}

// limitsOf falls back on the task's, for a prompt whose bridge died just after sending it.
func (r record) limitsOf(promptID string) limit.Limits {
	return r.Prompts[promptID].Limits.Or(r.Settings.Limits)
}

// isLimited errs towards yes for a turn that DSH started, whose prompt only the log tells.
func (r record) isLimited(promptID string) bool {
	return r.limitsOf(promptID) != (limit.Limits{}) || promptID == "" && len(r.Prompts) > 0
}

// A recordFile is the path of a record.
type recordFile string

func recordOfTask(t *oldstore.Task) recordFile { return recordFile(t.RecordPath("prompts.json")) }

func (f recordFile) hasFolder() bool { return folder.Exists(filepath.Dir(string(f))) }

func (f recordFile) read() (record, error) {
	r := record{
		Version: recordVersion, Prompts: map[string]promptRecord{},
		Endings: map[turnKey]ending{}, FollowUps: map[turnKey]followUpRecord{}, Costs: map[turnKey]*float64{},
	}
	text, err := atomicfile.Read(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	}
	if err == nil {
		err = json.Unmarshal(text, &r)
	}
	if err == nil && r.Version != recordVersion {
		err = fmt.Errorf("its format is version %d, and this dshbridge reads %d", r.Version, recordVersion)
	}
	if err != nil {
		return r, dsh.Errorf("state-folder", "cannot read the check and the limits in %s: %v. Upgrade dshbridge, or delete that file to go on without them.", f, err)
	}
	return r, nil
}

func (f recordFile) write(r record) error {
	text, err := json.Marshal(r)
	if old, _ := atomicfile.Read(string(f)); err != nil || bytes.Equal(old, text) {
		return err
	}
	return atomicfile.Write(string(f), text)
}

// update changes the record, with every other update in any process kept out.
func (f recordFile) update(ctx context.Context, change func(*record) error) error {
	lock := flock.New(string(f) + ".lock")
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return err
	}
	defer lock.Close()
	r, err := f.read()
	if err == nil {
		err = change(&r)
	}
	if err != nil {
		return err
	}
	return f.write(r)
}

// A session is one of DSH's, with its record and its task if it is one.
type session struct {
	*Manager
	id      string
	task    *oldstore.Task
	taskErr error // why it is unknown whether it is a task
	file    recordFile
}

func (m *Manager) open(id string) (*session, record, error) {
	t, taskErr := m.Store.FindAny(id) // a closed task's prompts still ended as they did
	sum := sha256.Sum256([]byte(id))
	s := &session{m, id, t, taskErr, recordFile(filepath.Join(m.Dir, fmt.Sprintf("limits-%x.json", sum[:16])))}
	if t != nil {
		s.file = recordOfTask(t)
	}
	r, err := s.file.read()
	return s, r, err
}

// tryUpdate is for what must not cost a caller its result.
func (s *session) tryUpdate(ctx context.Context, change func(*record)) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveWithin)
	defer cancel()
	_ = os.MkdirAll(s.Dir, 0o700) // the update says what is wrong
	if err := s.file.update(ctx, func(r *record) error { change(r); return nil }); err != nil {
		s.Log.Warn().Err(err).Str("session", s.id).Msg("a prompt's limits, status or cost could not be stored")
	}
}
