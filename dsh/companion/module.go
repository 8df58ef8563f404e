// Package companion carries the plugin that does inside DSH what its web API does not offer: it runs commands with no model,
// and relays dynamic plugin calls. The package installs that plugin into DSH's home, finds the running copies of it, and calls them.
package companion

import (
	"crypto/sha256"
	"embed"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"dshbridge/internal/atomicfile"
)

const (
	// version covers the module, its discovery file and its calls. It equals VERSION in start.js.
	version = 1
	// rowID names the companion's row in a patch file, and starts the name of its module.
	rowID = "dshbridge-companion"
)

// commandsPrefix starts the name of a module for commands only. start.js goes by it too.
const commandsPrefix = rowID + "-commands-"

//go:embed js/*.js
var sources embed.FS

// A module is the companion as a Node package.
type module struct {
	name  string
	files []moduleFile
}

var (
	// fullModule is what `dshbridge install` installs.
	fullModule = sync.OnceValue(func() module { return newModule(rowID+"-", sourceFiles()) })
	// commandsModule is installed unasked, so it lacks the code that runs plugins and that publishes DSH's login.
	commandsModule = sync.OnceValue(func() module { return newModule(commandsPrefix, sourceFiles("plugins.js", "login.js")) })
)

func isFull(name string) bool { return !strings.HasPrefix(name, commandsPrefix) }

func sourceFiles(except ...string) []moduleFile {
	var files []moduleFile
	entries, _ := sources.ReadDir("js")
	for _, entry := range entries {
		if !slices.Contains(except, entry.Name()) {
			text, _ := sources.ReadFile("js/" + entry.Name())
			files = append(files, moduleFile{entry.Name(), string(text)})
		}
	}
	return files
}

// newModule names a module after its code, because Node never loads new code under a name that it has seen.
func newModule(prefix string, files []moduleFile) module {
	hash := sha256.New()
	for _, file := range files {
		hash.Write([]byte(file.text))
	}
	name := fmt.Sprintf("%s%x", prefix, hash.Sum(nil)[:6])
	manifest := fmt.Sprintf(`{"name":%q,"version":"%d.0.0","type":"module",`+
		`"exports":{".":"./index.js","./package.json":"./package.json"}}`+"\n", name, version)
	return module{name, append(files, moduleFile{"package.json", manifest})}
}

type moduleFile struct{ path, text string }

// missingFiles lists the files of m that are absent from home or differ there.
func (m module) missingFiles(home string) []moduleFile {
	var missing []moduleFile
	for _, file := range m.files {
		file.path = filepath.Join(modulesDir(home), m.name, file.path)
		have, err := atomicfile.Read(file.path)
		if err != nil || string(have) != file.text {
			missing = append(missing, file)
		}
	}
	return missing
}

// modulesDir is shared by all profiles.
func modulesDir(home string) string { return filepath.Join(home, "profiles", "node_modules") }

// refuseNewer fails if the installed module of that name has a later version than this program knows.
func refuseNewer(home, name string) error {
	var manifest struct{ Version string }
	data, _ := atomicfile.Read(filepath.Join(modulesDir(home), name, "package.json"))
	_ = json.Unmarshal(data, &manifest) // A missing or damaged module may be replaced.
	var major int
	if _, err := fmt.Sscanf(manifest.Version, "%d.", &major); err == nil && major > version {
		return fmt.Errorf("the installed companion has version %d and this dshbridge knows version %d: "+
			"upgrade dshbridge, or run `dshbridge uninstall` first", major, version)
	}
	return nil
}

// writeFile replaces a file in one step and keeps its mode. A new file is private to the user.
func writeFile(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(path, []byte(text))
}
