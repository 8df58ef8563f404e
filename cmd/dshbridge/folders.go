package main

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/alecthomas/kong"

	"dshbridge/tools/store"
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

// taskStore keeps the copies out of the default state folder, which is no place to build in. Its path
// has a dot on Linux, and some tools skip such folders. On macOS it has a space, which breaks many
// scripts. On Windows a packaged client's writes there are redirected to where DSH does not see them.
func taskStore(stateDir string) *store.Store {
	tasks := &store.Store{Dir: stateDir}
	standard, _ := defaultStateDir()
	home, err := os.UserHomeDir()
	if err == nil && stateDir == standard {
		tasks.Copies = filepath.Join(home, "dshbridge-work")
		tasks.EarlierCopies = filepath.Join(home, ".dshbridge", "work")
	}
	return tasks
}
