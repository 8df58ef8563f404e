package toolchain

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// A tool is a row of the table: a package manager or build tool, with its part of a cache.
type tool struct {
	manifests []string // the files that say what it installs; * stands for any text
	programs  []string // by which a command runs it

	variables       map[string]string // each names a folder in the cache
	needsSteadyPath bool
	kept            []string // the folders that pass from task to task; all else is deleted in between
	unverified      []string // those whose files the tool uses by name or time, whatever they hold

	configure func(*workplace)     // carries the user's settings over
	warm      func(*workplace)     // fills the cache from the user's own, if the project uses the tool
	forget    func(*os.Root) error // removes from the kept folders what was built from the project's code
}

var tools = []tool{
	{ // Go
		manifests: []string{"go.mod", "go.sum", "go.work", "go.work.sum"},
		programs:  []string{"go"},
		variables: map[string]string{
			"GOCACHE": "go/build", "GOMODCACHE": goModules, "GOPATH": "go", // for the checksum database
			"GOLANGCI_LINT_CACHE": "golangci-lint", "STATICCHECK_CACHE": "staticcheck",
		},
		needsSteadyPath: true,
		kept:            []string{"go/build", "go/pkg"},
		unverified:      []string{goModules, "go/bin"},
	},
	{ // npm, with what all of Node's package managers run
		manifests:  []string{"package.json", "package-lock.json", "npm-shrinkwrap.json"},
		programs:   []string{"npm", "npx"},
		variables:  map[string]string{"npm_config_cache": "npm", "npm_config_devdir": "node-gyp"},
		kept:       []string{"npm/_cacache", "node-gyp"},
		unverified: []string{"npm/_npx", "node-gyp"},
	},
}

// ChangesDependencies reports whether a manifest or a lock file is among some paths.
func ChangesDependencies(paths []string) bool {
	for _, t := range tools {
		if slices.ContainsFunc(paths, func(file string) bool { return matches(filepath.ToSlash(file), t.manifests...) }) {
			return true
		}
	}
	return false
}

// forgetProject leaves in a cache only what any version of the project may use.
func forgetProject(cache *os.Root) error {
	var kept []string
	for _, t := range tools {
		kept = append(kept, t.kept...)
	}
	err := keepOnly(cache, ".", kept)
	for _, t := range tools {
		if t.forget != nil {
			err = errors.Join(err, t.forget(cache))
		}
	}
	return err
}

// holdsUnverified reports whether a cache has a file that a tool would use without noticing an edit.
func holdsUnverified(cache *os.Root) (found bool) {
	for _, t := range tools {
		for _, dir := range t.unverified {
			walk(cache, dir, func(name string, entry fs.DirEntry) bool {
				isDownloads := name == path.Join(goModules, "cache") // Go checks these against go.sum
				found = found || entry.Type().IsRegular()
				return !found && !isDownloads
			})
		}
	}
	return found
}

const goModules = "go/pkg/mod"
