package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"dshbridge/internal/versioned"
)

// keepNames is how long a name is kept, unless its task is still there.
const keepNames = 90 * day

var nameFormat = versioned.Format{Version: 1}

// A nameRecord keeps a session's id under a name, for what must be known without a task's record.
type nameRecord struct {
	versioned.Header
	Session string `json:"sessionId"`
	State   State  `json:"state,omitempty"` // of a deleted copy that had changes
}

// A Name is the file that has one session's id.
type Name string

func (s *Store) name(kind, text string) Name {
	return Name(filepath.Join(s.Dir, "names", kind+"-"+Digest(text)[:32]+".json"))
}

// PromptName names the task that was begun for a prompt id, in a folder or from a parent.
func (s *Store) PromptName(scope, promptID string) Name {
	return s.name("prompt", scope+"\x00"+promptID)
}

// CommandsName names the session without a model that runs commands in a folder, with a permission.
func (s *Store) CommandsName(home, folder, permission string) Name {
	return s.name("commands", home+"\x00"+folder+"\x00"+permission)
}

// Session is empty if the name has not been given.
func (n Name) Session() (string, error) {
	var record nameRecord
	err := nameFormat.Read(string(n), &record)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return record.Session, err
}

// Give gives the name to a session.
func (n Name) Give(session string) error {
	return nameFormat.Write(string(n), &nameRecord{Session: session})
}

// Forget frees the name.
func (n Name) Forget() { _ = os.Remove(string(n)) }

// noteDeletedCopy leaves word that a session's folder is gone. DSH would make it anew for a prompt.
func (s *Store) noteDeletedCopy(r *Record) error {
	record := nameRecord{Session: r.Session}
	if !r.Closing.Unchanged {
		record.State = r.Closing.State
	}
	if err := nameFormat.Write(string(s.name("closed", r.Session)), &record); err != nil {
		return fmt.Errorf("cannot note that the copy of %s is gone: %w", r.Session, err)
	}
	return nil
}

// DeletedCopy reports whether a session without a record worked in a copy, and how that was closed if it had changes.
func (s *Store) DeletedCopy(session string) (state State, deleted bool) {
	var record nameRecord
	err := nameFormat.Read(string(s.name("closed", session)), &record)
	return record.State, !errors.Is(err, fs.ErrNotExist)
}

func (s *Store) expireNames(ctx context.Context) {
	files, _ := os.ReadDir(filepath.Join(s.Dir, "names"))
	for _, file := range files {
		info, err := file.Info()
		if err != nil || time.Since(info.ModTime()) < keepNames || ctx.Err() != nil {
			continue
		}
		name := Name(filepath.Join(s.Dir, "names", file.Name()))
		session, err := name.Session()
		if errors.Is(err, versioned.ErrNewer) {
			continue
		}
		if r, err := s.Find(session); r == nil && err == nil {
			name.Forget()
		}
	}
}
