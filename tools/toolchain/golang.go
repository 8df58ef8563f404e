package toolchain

import (
	"bytes"
	"cmp"
	_ "embed"
	"errors"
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

func configureGo(w *workplace) {
	linkBelow(w.cache, "go/bin", filepath.Join(userGoPath(), "bin"), 1) // for "$(go env GOPATH)/bin/x"
	// Go repeats a test's pass though a script or program that the test runs has changed. It ignores those from before this time.
	writeIn(w.cache, goBuilds+"/testexpire.txt", strconv.FormatInt(math.MaxInt64, 10)+"\n")
}

func prepareGo(w *workplace) {
	linkGoModules(w)
	w.once(goBuilds, "", func() { linkGoBuilds(w) })
	wrapFormatters(w)
}

// linkGoModules shows the project's modules from the user's cache in the lent one. It leaves GOPROXY alone:
// as a proxy, that cache would hide newer versions, and private modules would pass it by.
func linkGoModules(w *workplace) {
	users := cmp.Or(goSetting("GOMODCACHE"), filepath.Join(userGoPath(), "pkg", "mod"))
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
	sums := w.read("go.sum") + w.readLocks("go.work.sum", "go.work")
	for _, match := range goUses.FindAllStringSubmatch(textOf(w.top, "go.work"), -1) {
		sums += textOf(w.top, path.Join(match[1], "go.sum"))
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
	for _, action := range recentGoActions(users) {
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
	used   time.Time
}

// recentGoActions lists the entries that a build cache has used last, as far as they are worth their time and disk.
func recentGoActions(dir string) (actions []goAction) {
	const (
		mostActions = 10_000
		mostBytes   = 1 << 30
	)
	folders, _ := os.ReadDir(dir)
	for _, folder := range folders {
		entries, _ := os.ReadDir(filepath.Join(dir, folder.Name()))
		for _, entry := range entries {
			if !strings.HasSuffix(entry.Name(), "-a") {
				continue
			}
			info, err := entry.Info()
			if err == nil {
				actions = append(actions, goAction{name: path.Join(folder.Name(), entry.Name()), used: info.ModTime()})
			}
		}
	}
	slices.SortFunc(actions, func(a, b goAction) int { return b.used.Compare(a.used) })
	var chosen []goAction
	total := 0
	for _, action := range actions[:min(len(actions), mostActions)] {
		text, _ := os.ReadFile(filepath.Join(dir, action.name))
		fields := bytes.Fields(text) // v1, the action's hash, the output's hash, its size, the time
		if len(fields) != 5 || len(fields[2]) != 64 {
			continue
		}
		size, _ := strconv.Atoi(string(fields[3]))
		if total+size <= mostBytes {
			total += size
			action.output = path.Join(string(fields[2][:2]), string(fields[2])+"-d")
			chosen = append(chosen, action)
		}
	}
	return chosen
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
	w.env["DSHBRIDGE_PATH"] = w.install("bin/gofmt", formatterScript) // the companion puts it before the shell's PATH
}
