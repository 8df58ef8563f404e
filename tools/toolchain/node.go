package toolchain

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"go.yaml.in/yaml/v3"
)

var integrityPattern = regexp.MustCompile(`sha512-([A-Za-z0-9+/]{86}==)`)

// digestsIn returns each SHA-512 that a text holds as an integrity, in hexadecimal as caches name their files.
func digestsIn(text string) (digests []string) {
	for _, match := range integrityPattern.FindAllStringSubmatch(text, -1) {
		sum, _ := base64.StdEncoding.DecodeString(match[1])
		digests = append(digests, hex.EncodeToString(sum))
	}
	return digests
}

// linkCorepack shows the package managers that the user's Corepack has fetched, and which of them is the default.
func linkCorepack(w *workplace) {
	caches := userFolder("XDG_CACHE_HOME", ".cache")
	if runtime.GOOS == "windows" {
		caches = userFolder("LOCALAPPDATA", "AppData", "Local")
	}
	users := cmp.Or(os.Getenv("COREPACK_HOME"), filepath.Join(caches, "node", "corepack"))
	linkBelow(w.cache, "corepack/v1", filepath.Join(users, "v1"), 2)
	_ = w.cache.Remove("corepack/lastKnownGood.json")
	copyIn(w.cache, "corepack/lastKnownGood.json", filepath.Join(users, "lastKnownGood.json"))
}

// prepareNpm shows the packages of the lock file from the user's cache. npm checks each against its hash.
func prepareNpm(w *workplace) {
	linkCorepack(w)
	locks := w.readLocks("package-lock.json", "package.json") + w.read("npm-shrinkwrap.json")
	// npm warns of each setting that is not its own, so this one is given only where it is needed.
	if strings.Contains(locks+w.read("pnpm-lock.yaml", "yarn.lock", "bun.lock"), "gyp") || len(w.find("binding.gyp")) > 0 {
		w.env["npm_config_devdir"] = filepath.Join(w.dir, "node-gyp")
	}
	users := userFolder("npm_config_cache", ".npm")
	if runtime.GOOS == "windows" {
		users = userFolder("npm_config_cache", "AppData", "Local", "npm-cache")
	}
	w.once("npm/_cacache", locks, func() {
		for _, digest := range digestsIn(locks) {
			name := path.Join("_cacache/content-v2/sha512", digest[:2], digest[2:4], digest[4:])
			showIn(w.cache, path.Join("npm", name), filepath.Join(users, name))
		}
	})
}

func preparePnpm(w *workplace) {
	for name, value := range map[string]string{
		"store_dir": filepath.Join(w.dir, "pnpm", "store"),
		"cache_dir": filepath.Join(w.dir, "pnpm", "cache"),
		"state_dir": filepath.Join(w.dir, "pnpm", "state"),
		// Through hard links, an edit in one copy's node_modules would change another's.
		"package_import_method": "clone-or-copy",
	} {
		w.env["npm_config_"+name] = value // up to pnpm 10
		w.env["pnpm_config_"+name] = value
	}
	for _, lock := range w.find("pnpm-lock.yaml") {
		var installed struct {
			StoreDir string `yaml:"storeDir"`
		}
		text := textOf(w.top, lock)
		w.once("pnpm/store", text, func() {
			_ = yaml.Unmarshal([]byte(w.readInCheckout(path.Join(path.Dir(lock), "node_modules/.modules.yaml"))), &installed)
			if filepath.IsAbs(installed.StoreDir) {
				copyPnpmPackages(w.cache, installed.StoreDir, digestsIn(text))
			}
		})
	}
}

// copyPnpmPackages copies packages from the user's store, in its layouts v3 and v10. pnpm checks each file against its hash.
func copyPnpmPackages(cache *os.Root, users string, digests []string) {
	store := os.DirFS(users)
	bring := func(name string) {
		copyIn(cache, path.Join("pnpm/store", filepath.Base(users), name), filepath.Join(users, name))
	}
	for _, digest := range digests {
		indexes, _ := fs.Glob(store, path.Join("index", digest[:2], digest[2:64]+"-*.json"))
		for _, name := range append(indexes, path.Join("files", digest[:2], digest[2:]+"-index.json")) {
			var index struct {
				Files map[string]struct {
					Integrity string
					Mode      int
				}
			}
			text, _ := fs.ReadFile(store, name)
			if json.Unmarshal(text, &index) != nil {
				continue
			}
			for _, file := range index.Files {
				for _, digest := range digestsIn(file.Integrity) {
					if file.Mode&0o111 != 0 {
						digest += "-exec"
					}
					bring(path.Join("files", digest[:2], digest[2:]))
				}
			}
			bring(name)
		}
	}
}

// configureYarn moves the cache of Yarn 1. Later ones keep theirs in the global folder, or in the project, where it may be committed.
func configureYarn(w *workplace) {
	isLater := len(w.find(".yarnrc.yml")) > 0 || strings.Contains(w.read("yarn.lock"), "\n__metadata:")
	if !isLater {
		w.env["YARN_CACHE_FOLDER"] = filepath.Join(w.dir, "yarn", "classic")
	}
}
