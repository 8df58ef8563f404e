package main

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/alecthomas/kong"

	"dshbridge/tools/oldstore"
)

// decodePath reads ~ as DSH does, from HOME. Kong's own asks the list of users, which may name another folder.
func decodePath(ctx *kong.DecodeContext, target reflect.Value) error {
	var path string
	if err := ctx.Scan.PopValueInto("path", &path); err != nil || path == "" {
		return err
	}
	if rest, found := strings.CutPrefix(path, "~"); found && (rest == "" || os.IsPathSeparator(rest[0])) {
		if home, err := os.UserHomeDir(); err == nil {
			path = filepath.Join(home, rest)
		}
	}
	target.SetString(kong.ExpandPath(path))
	return nil
}

func defaultStateDir() (string, error) {
	config, err := os.UserConfigDir()
	return filepath.Join(config, "dshbridge"), err
}

// taskStore keeps new tasks in ~/.dshbridge where the default state folder is no place to build in.
// On macOS its path has a space, which breaks many build scripts. On Windows it is in the roaming
// profile, and a packaged client's writes there are redirected to where DSH does not see them.
func taskStore(stateDir, goos string) *oldstore.Store {
	store := oldstore.NewStore(filepath.Join(stateDir, "work"))
	standard, _ := defaultStateDir()
	home, err := os.UserHomeDir()
	if err == nil && stateDir == standard && (goos == "darwin" || goos == "windows") {
		return store.WithNewTasksIn(filepath.Join(home, ".dshbridge", "work"))
	}
	return store
}
