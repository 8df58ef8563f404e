package main

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestCopiesLieWhereToolsCanBuildThem(t *testing.T) {
	home := t.TempDir()
	for name, dir := range map[string]string{"HOME": "", "USERPROFILE": "", "APPDATA": "App Data", "XDG_CONFIG_HOME": ".config"} {
		t.Setenv(name, filepath.Join(home, dir))
	}
	standard, err := defaultStateDir()
	if err != nil {
		t.Fatal(err)
	}
	dir, err := taskStore(standard).NewDir()
	if below, _ := strings.CutPrefix(dir, home); err != nil || below == dir || strings.ContainsAny(below, ". ") {
		t.Errorf("by default a task is kept in %s: %v", dir, err)
	}
	chosen := t.TempDir()
	if dir, err := taskStore(chosen).NewDir(); err != nil || !strings.HasPrefix(dir, chosen) {
		t.Errorf("with a state folder of the user's choice, a task is kept in %s: %v", dir, err)
	}
}
