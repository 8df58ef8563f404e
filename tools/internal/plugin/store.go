// Package plugin saves dynamic plugins, which DSH keeps in memory alone, and starts them again.
package plugin

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"dshbridge/dsh/companion"
	"dshbridge/internal/versioned"
)

var format = versioned.Format{Version: 1}

// Saved is a plugin's file in the state folder.
type Saved struct {
	versioned.Header
	Name    string         `json:"name"`
	Purpose string         `json:"purpose"`
	Code    companion.Code `json:"code"`
	// Pending is an update that was waiting for a person when last seen.
	Pending companion.Code `json:"pending,omitzero"`

	// Where Code last ran. DSH gives out the same plugin and package ids again after a restart.
	SessionID string `json:"sessionId"`
	PluginID  string `json:"pluginId"`
	PackageID string `json:"packageId"`
}

// isOf reports whether s was saved from p, a plugin of that session.
func (s Saved) isOf(session string, p companion.Plugin) bool {
	return s.SessionID == session && s.PluginID == p.PluginID &&
		slices.ContainsFunc(p.Packages, func(pkg companion.Package) bool { return pkg.Name == s.Name })
}

// A Store is a folder with a file for each name. Without a folder it saves nothing.
type Store struct{ Dir string }

// path is made of a hash, since a name may be any text.
func (s Store) path(name string) string {
	sum := sha256.Sum256([]byte(name))
	return filepath.Join(s.Dir, fmt.Sprintf("%x.json", sum[:16]))
}

// All gives the saved plugins by name. A file that cannot be read is an error, and hides no other.
func (s Store) All() (all []Saved, problem error) {
	entries, err := os.ReadDir(s.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		if saved, err := read(filepath.Join(s.Dir, entry.Name())); err == nil {
			all = append(all, saved)
		} else if !errors.Is(err, fs.ErrNotExist) {
			problem = errors.Join(problem, err)
		}
	}
	slices.SortFunc(all, func(a, b Saved) int { return cmp.Compare(a.Name, b.Name) })
	return all, problem
}

func read(path string) (Saved, error) {
	var saved Saved
	err := format.Read(path, &saved)
	nameless := err == nil && saved.Name == ""
	if nameless || versioned.IsDamaged(err) {
		return Saved{}, fmt.Errorf("the saved plugin %s is damaged: mend it or delete it", path)
	}
	if err != nil {
		return Saved{}, err
	}
	return saved, nil
}

func (s Store) put(saved Saved) error {
	if s.Dir == "" {
		return nil
	}
	return format.Write(s.path(saved.Name), &saved)
}

// Forget deletes what is saved under a name.
func (s Store) Forget(name string) error {
	if err := os.Remove(s.path(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
