// Package companion carries the plugin that relays DSH's dynamic plugin calls, which DSH's web API does not offer.
// It installs that plugin into DSH's home, finds the running copies of it, and calls them.
package companion

import (
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"dshbridge/internal/atomicfile"
)

const (
	// version covers the module, its discovery file and its calls. It equals VERSION in index.js.
	version = 1
	// rowID names the companion's row in a patch file, and starts the name of its module.
	rowID = "dshbridge-companion"
)

//go:embed index.js
var source string

// A module is the companion as a Node package.
type module struct{ source string }

// name changes with the code, because Node never loads new code under a name that it has seen.
func (m module) name() string {
	sum := sha256.Sum256([]byte(m.source))
	return fmt.Sprintf("%s-%x", rowID, sum[:6])
}

type moduleFile struct{ path, text string }

// missingFiles lists the files of m that are absent from home or differ there.
func (m module) missingFiles(home string) []moduleFile {
	dir := filepath.Join(modulesDir(home), m.name())
	manifest := fmt.Sprintf(`{"name":%q,"version":"%d.0.0","type":"module",`+
		`"exports":{".":"./index.js","./package.json":"./package.json"}}`+"\n", m.name(), version)
	var missing []moduleFile
	for _, file := range []moduleFile{{filepath.Join(dir, "index.js"), m.source}, {filepath.Join(dir, "package.json"), manifest}} {
		if have, err := atomicfile.Read(file.path); err != nil || string(have) != file.text {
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
