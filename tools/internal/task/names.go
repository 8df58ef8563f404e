package task

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"dshbridge/dsh"
	"dshbridge/internal/atomicfile"
	"dshbridge/internal/textfile"
	"dshbridge/tools/oldstore"
)

const (
	nameVersion = 1
	// keepNames is how long a record is kept, unless its task is still there.
	keepNames = 90 * 24 * time.Hour
)

// A nameRecord keeps a session's id under a name, for what must be known after its task is closed:
// which session a prompt id was given, and that a session's private copy is gone.
type nameRecord struct {
	Version int            `json:"version"`
	Session string         `json:"sessionId"`
	State   oldstore.State `json:"state,omitempty"` // of a closed copy that had changes
}

func (m *Manager) namePath(kind, name string) string {
	sum := sha256.Sum256([]byte(name))
	return filepath.Join(m.NameDir, fmt.Sprintf("%s-%x.json", kind, sum[:16]))
}

// beginOnce begins a task once for each prompt id in a scope, whichever bridge process is asked.
func (m *Manager) beginOnce(ctx context.Context, scope, promptID string, begin func() (string, error)) (string, error) {
	if promptID == "" {
		return begin()
	}
	path := m.namePath("prompt", scope+"\x00"+promptID)
	lock, err := m.DSH.Lock(ctx, filepath.Base(path))
	if err != nil {
		return "", err
	}
	defer lock.Release()

	session, err := readName(path)
	if err == nil && session != "" {
		// A record of another DSH's session, or of one that a crash lost, names nothing here.
		if _, err = m.DSH.Projections(ctx, session); dsh.IsUnknownSession(err) {
			session, err = "", nil
		}
	}
	if err == nil && session == "" {
		if session, err = begin(); err == nil {
			if err = writeName(path, session); err != nil {
				m.abandon(ctx, session)
			}
		}
	}
	if err == nil {
		lock.Retire()
	}
	return session, err
}

func readName(path string) (session string, err error) {
	record, err := readRecord(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err == nil && record.Version != nameVersion {
		err = fmt.Errorf("its format is version %d, and this dshbridge reads %d", record.Version, nameVersion)
	}
	if err != nil {
		return "", fmt.Errorf("cannot tell whether this prompt_id was used: %s: %w. Nothing was sent; upgrade dshbridge, or use another prompt_id", path, err)
	}
	return record.Session, nil
}

func writeName(path, session string) error {
	text, err := json.Marshal(nameRecord{Version: nameVersion, Session: session})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(path, text)
}

// noteClosedCopy leaves word that a session's copy is closed, for when its task has been deleted.
// It spares a close the wait for the disk, since even a damaged record says that much.
func (m *Manager) noteClosedCopy(session string, how oldstore.Closing) error {
	record := nameRecord{Version: nameVersion, Session: session}
	if !how.Unchanged {
		record.State = how.State
	}
	text, err := json.Marshal(record)
	if err := errors.Join(err, os.MkdirAll(m.NameDir, 0o700)); err != nil {
		return err
	}
	return os.WriteFile(m.namePath("closed", session), text, 0o600)
}

func (m *Manager) closedCopy(session string) (state oldstore.State, closed bool) {
	record, err := readRecord(m.namePath("closed", session))
	return record.State, !errors.Is(err, fs.ErrNotExist)
}

func readRecord(path string) (record nameRecord, err error) {
	text, err := textfile.Read(path)
	if err == nil {
		err = json.Unmarshal(text, &record)
	}
	return record, err
}

func (m *Manager) expireNames(ctx context.Context) {
	files, _ := os.ReadDir(m.NameDir)
	for _, file := range files {
		if info, err := file.Info(); err != nil || time.Since(info.ModTime()) < keepNames || ctx.Err() != nil {
			continue
		}
		path := filepath.Join(m.NameDir, file.Name())
		record, _ := readRecord(path)
		if t, err := m.Store.FindAny(record.Session); t == nil && err == nil {
			_ = os.Remove(path) // the next round tries again
		}
	}
}
