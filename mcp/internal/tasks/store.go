package tasks

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"dshbridge/internal/versioned"
)

const (
	lockName    = "lock"
	lockTimeout = 5 * time.Second
)

var format = versioned.Format{Version: 1}

// A record is what every process knows of a task.
type record struct {
	versioned.Header
	ID        string    `json:"taskId"`
	CreatedAt time.Time `json:"createdAt"`
	Resume    Call      `json:"resume"`
	Final     *State    `json:"final,omitempty"`
}

func (r record) task(state State) Task {
	if state.UpdatedAt = timestamp(state.UpdatedAt); state.UpdatedAt.Before(r.CreatedAt) {
		state.UpdatedAt = r.CreatedAt
	}
	return Task{r.ID, r.CreatedAt, lifetime.Milliseconds(), pollInterval.Milliseconds(), state}
}

// A store is a folder with a file for each record. Processes share it.
type store string

// path hashes the id, which comes from the client.
func (s store) path(id string) string {
	sum := sha256.Sum256([]byte(id))
	return filepath.Join(string(s), fmt.Sprintf("%x.json", sum[:16]))
}

func (s store) read(id string) (record, error) {
	var r record
	err := format.Read(s.path(id), &r)
	return r, err
}

func (s store) write(r record) error { return format.Write(s.path(r.ID), &r) }

// finish stores a record with its final state, unless one is stored already, and returns the one
// that holds. So all processes report the same end.
func (s store) finish(ctx context.Context, r record) (record, error) {
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	lock := flock.New(filepath.Join(string(s), lockName))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return r, err
	}
	defer lock.Close()
	if stored, err := s.read(r.ID); err == nil && stored.Final != nil {
		return stored, nil
	}
	return r, s.write(r)
}

// prune deletes the files of expired tasks. What it cannot delete is left for the next time.
func (s store) prune() {
	files, _ := os.ReadDir(string(s))
	for _, file := range files {
		if info, err := file.Info(); err == nil && file.Name() != lockName && time.Since(info.ModTime()) > lifetime {
			_ = os.Remove(filepath.Join(string(s), file.Name()))
		}
	}
}
