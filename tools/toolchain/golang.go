package toolchain

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

const (
	goBuilds  = "go/build"
	goModules = "go/pkg/mod"
)

// goSetting returns what "go env" would for a variable that the user has set, without running Go.
func goSetting(name string) string {
	value := os.Getenv(name)
	if value != "" {
		return value
	}
	config, _ := os.UserConfigDir()
	text, _ := os.ReadFile(cmp.Or(os.Getenv("GOENV"), filepath.Join(config, "go", "env")))
	for line := range strings.Lines(string(text)) {
		rest, isIt := strings.CutPrefix(line, name+"=")
		if isIt {
			value = strings.TrimSpace(rest)
		}
	}
	return value
}

func userGoPath() string {
	first, _, _ := strings.Cut(goSetting("GOPATH"), string(filepath.ListSeparator))
	return cmp.Or(first, inHome("go"))
}

// linkGoPrograms keeps "$(go env GOPATH)/bin/x" working.
func linkGoPrograms(w *workplace) {
	linkBelow(w.cache, "go/bin", filepath.Join(userGoPath(), "bin"), 1)
}

func prepareGo(w *workplace) {
	// Go would repeat a test's pass after a change to a script that the test runs. It ignores passes from before this time.
	writeIn(w.cache, goBuilds+"/testexpire.txt", strconv.FormatInt(math.MaxInt64, 10)+"\n")
	linkGoModules(w)
	w.once(goBuilds, "", func() { linkGoBuilds(w) })
	wrapFormatters(w)
}

// linkGoModules shows the project's modules from the user's cache in the lent one. It leaves GOPROXY alone:
// as a proxy, that cache would hide newer versions, and private modules would pass it by.
func linkGoModules(w *workplace) {
	users := cmp.Or(goSetting("GOMODCACHE"), filepath.Join(userGoPath(), "pkg", "mod"))
	sums := w.read("go.sum") + w.readLocks("go.work.sum", "go.work")
	for _, match := range goUses.FindAllStringSubmatch(textOf(w.top, "go.work"), -1) {
		sums += textOf(w.top, path.Join(match[1], "go.sum"))
	}
	var changed time.Time // as by "go clean -modcache", which leaves links to nothing
	info, err := os.Stat(users)
	if err == nil {
		changed = info.ModTime()
	}
	// The mark is not kept, so each task looks again.
	w.once("go", sums+changed.String(), func() { linkSummed(w, users, sums) })
}

// linkSummed links the modules that some lines of go.sum name.
func linkSummed(w *workplace, users, sums string) {
	needsRealFolders := w.mentions("mod verify") // which rejects a link
	add := func(module, version string) {
		download := path.Join("cache/download", module, "@v", version)
		version, isModFileOnly := strings.CutSuffix(version, "/go.mod")
		if isModFileOnly {
			download = path.Dir(download)
			for _, name := range []string{download + ".mod", download + ".info"} {
				copyIn(w.cache, path.Join(goModules, name), filepath.Join(users, name))
			}
			return
		}
		source := path.Join(goModules, module+"@"+version)
		isWhole := linkIn(w.cache, path.Join(goModules, download+".zip"), filepath.Join(users, download+".zip")) &&
			copyIn(w.cache, path.Join(goModules, download+".ziphash"), filepath.Join(users, download+".ziphash")) &&
			!exists(filepath.Join(users, download+".partial"))
		switch {
		case isWhole && !needsRealFolders:
			linkIn(w.cache, source, filepath.Join(users, module+"@"+version))
		case !isFolder(w.cache, source):
			_ = w.cache.Remove(source)
		}
	}
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(sums))) {
		fields := strings.Fields(line)
		if len(fields) == 3 && fs.ValidPath(fields[0]+"/"+fields[1]) {
			add(escapeModule(fields[0]), escapeModule(fields[1]))
		}
	}
	// No go.sum names the toolchains that Go has fetched.
	toolchains, _ := os.ReadDir(filepath.Join(users, "golang.org"))
	for _, entry := range toolchains {
		version, isToolchain := strings.CutPrefix(entry.Name(), "toolchain@")
		if isToolchain {
			add("golang.org/toolchain", version)
		}
	}
}

// escapeModule spells a module's path or version as its cache does, with "!a" for "A".
func escapeModule(name string) string {
	var escaped strings.Builder
	for _, r := range name {
		if unicode.IsUpper(r) {
			escaped.WriteByte('!')
		}
		escaped.WriteRune(unicode.ToLower(r))
	}
	return escaped.String()
}

// linkGoBuilds starts a new build cache from the user's, which spares it the standard library.
// The outputs are hard links outside the session's folder: the agent cannot write them, and Go's trimming cannot take them away.
func linkGoBuilds(w *workplace) {
	if w.slotDir == "" {
		return
	}
	userCaches, _ := os.UserCacheDir()
	users := cmp.Or(goSetting("GOCACHE"), filepath.Join(userCaches, "go-build"))
	outputs := filepath.Join(w.slotDir, "go-outputs")
	if os.MkdirAll(outputs, 0o700) != nil {
		return
	}
	builds, err := w.cache.OpenRoot(goBuilds)
	if err != nil {
		return
	}
	defer builds.Close()
	for _, action := range lastingGoActions(users) {
		output := filepath.Join(outputs, path.Base(action.output))
		err := os.Link(filepath.Join(users, action.output), output)
		if (err == nil || errors.Is(err, fs.ErrExist)) && linkIn(builds, action.output, output) {
			copyIn(builds, action.name, filepath.Join(users, action.name))
		}
	}
}

// A goAction is an entry of a build cache.
type goAction struct {
	name   string
	output string
	size   int64
	made   int64
}

// lastingGoActions lists the oldest entries of a build cache, as far as they are worth their time and disk.
// Go drops what five days have not used, so these are what the user's builds keep needing.
func lastingGoActions(dir string) (actions []goAction) {
	const (
		mostActions = 10_000
		mostBytes   = 1 << 30
	)
	cache := os.DirFS(dir)
	names, _ := fs.Glob(cache, "??/*-a")
	for _, name := range names {
		action := goAction{name: name}
		var id, output string
		text, _ := fs.ReadFile(cache, name)
		_, err := fmt.Sscanf(string(text), "v1 %s %s %d %d", &id, &output, &action.size, &action.made)
		if err == nil && len(output) == 64 {
			action.output = path.Join(output[:2], output+"-d")
			actions = append(actions, action)
		}
	}
	slices.SortFunc(actions, func(a, b goAction) int { return cmp.Compare(a.made, b.made) })
	var total int64
	for i, action := range actions {
		total += action.size
		if i == mostActions || total > mostBytes {
			return actions[:i]
		}
	}
	return actions
}

//go:embed formatter.sh
var formatterScript string

// wrapFormatters keeps the modules that a task downloads from the formatters, which walk even .git.
func wrapFormatters(w *workplace) {
	if runtime.GOOS == "windows" {
		return
	}
	for _, name := range []string{"goimports", "gofumpt"} {
		if _, err := exec.LookPath(name); err == nil {
			w.install("bin/"+name, formatterScript)
		}
	}
	wrappers := w.install("bin/gofmt", formatterScript)
	if wrappers != "" {
		w.env[before+"PATH"] = wrappers
	}
}
