package toolchain

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"dshbridge/tools/internal/folder"
)

const cargoTarget = "cargo/target"

func userCargoHome() string { return userFolder("CARGO_HOME", ".cargo") }

func linkCargoSettings(w *workplace) {
	users := userCargoHome()
	names := []string{"credentials.toml", "credentials"}
	// Cargo also reads .cargo in each folder above, and would join the lists of a file that it reads twice.
	isReadAnyway := filepath.Base(users) == ".cargo" && folder.Contains(filepath.Dir(users), w.Workdir)
	if !isReadAnyway {
		names = append(names, "config.toml", "config")
	}
	for _, name := range names {
		showIn(w.cache, path.Join("cargo", name), filepath.Join(users, name))
	}
}

var (
	lockedCrate      = regexp.MustCompile(`name = "([\w-]+)"\s+version = "([\w.+-]+)"\s+source = "(?:registry|sparse)\+`)
	lockedRepository = regexp.MustCompile(`source = "git\+[^"?#]*/([\w.-]+?)(?:\.git)?/?[?#]`)
)

// prepareCargo copies the crates of the lock file from the user's cache, with their index, so that --offline works.
func prepareCargo(w *workplace) {
	hasWorkspaceAbove := slices.ContainsFunc(w.find("Cargo.toml"), func(file string) bool {
		return w.own() != "." && !strings.HasPrefix(file, w.own()+"/")
	})
	// Then Cargo 1.91 and later still keep all but the final programs in the cache.
	if w.mentions("target/debug", "target/release") && !hasWorkspaceAbove {
		delete(w.env, "CARGO_TARGET_DIR")
	}

	users := userCargoHome()
	bring := func(name string) { copyIn(w.cache, path.Join("cargo", name), filepath.Join(users, name)) }
	locks := w.readLocks("Cargo.lock", "Cargo.toml")
	w.once("cargo/registry", locks, func() {
		registries, _ := os.ReadDir(filepath.Join(users, "registry", "index"))
		for _, registry := range registries {
			index := path.Join("registry/index", registry.Name())
			bring(path.Join(index, "config.json"))
			for _, crate := range lockedCrate.FindAllStringSubmatch(locks, -1) {
				entry := path.Join(index, ".cache", indexPath(crate[1]))
				archive := path.Join("registry/cache", registry.Name(), crate[1]+"-"+crate[2]+".crate")
				if !holds(w.cache, path.Join("cargo", archive)) && exists(filepath.Join(users, archive)) {
					_ = w.cache.Remove(path.Join("cargo", entry)) // it may be older than this version
				}
				bring(entry)
				bring(archive)
			}
		}
		for _, repository := range lockedRepository.FindAllStringSubmatch(locks, -1) {
			databases, _ := fs.Glob(os.DirFS(users), "git/db/"+repository[1]+"-*")
			for _, database := range databases {
				_ = fs.WalkDir(os.DirFS(users), database, func(name string, entry fs.DirEntry, err error) error {
					if err == nil && entry.IsDir() {
						return w.cache.MkdirAll(path.Join("cargo", name), 0o700)
					}
					bring(name)
					return nil
				})
			}
		}
	})
}

// indexPath is where a registry's index has a crate.
func indexPath(crate string) string {
	crate = strings.ToLower(crate)
	switch len(crate) {
	case 1:
		return "1/" + crate
	case 2:
		return "2/" + crate
	case 3:
		return path.Join("3", crate[:1], crate)
	}
	return path.Join(crate[:2], crate[2:4], crate)
}

// forgetOwnCrates leaves in target only what was built from downloaded crates. Cargo judges the others by
// the times of their files, so it would take one copy's build for another's.
func forgetOwnCrates(cache *os.Root) (err error) {
	var kept []string
	walk(cache, cargoTarget, func(name string, entry fs.DirEntry) bool {
		isProfile := entry.IsDir() && isFolder(cache, name+"/.fingerprint")
		if isProfile {
			kept = append(kept, name+"/.fingerprint", name+"/build", name+"/deps")
			err = errors.Join(err, forgetInProfile(cache, name))
		}
		return !isProfile && path.Dir(name) == cargoTarget // one level more for a target triple
	})
	return errors.Join(err, keepOnly(cache, cargoTarget, kept))
}

// downloadedSource matches a list of dependencies whose first source lies in Cargo's home.
var downloadedSource = regexp.MustCompile(`\A[^\n]*?: (?:\\ |\S)*[/\\]cargo[/\\](?:registry[/\\]src|git[/\\]checkouts)[/\\]`)

func forgetInProfile(cache *os.Root, profile string) (err error) {
	// A unit is a package's name, a dash and a hash. Its list of sources has the same hash.
	split := func(unit string) (name, hash string) {
		dash := strings.LastIndexByte(unit, '-')
		return unit[:max(dash, 0)], unit[dash+1:]
	}
	sources := map[string]string{}
	note := func(name string, _ fs.DirEntry) bool {
		unit, isList := strings.CutSuffix(name, ".d")
		if isList {
			_, hash := split(unit)
			sources[hash] = name
		}
		return path.Dir(name) == profile+"/build"
	}
	walk(cache, profile+"/deps", note)
	walk(cache, profile+"/build", note)

	isDownloaded := map[string]bool{}
	isOwn := map[string]bool{}
	units := entriesOf(cache, profile+"/.fingerprint")
	for _, unit := range units {
		name, hash := split(unit.Name())
		switch {
		case sources[hash] == "": // the run of a build script
		case downloadedSource.MatchString(textOf(cache, sources[hash])):
			isDownloaded[name] = true
		default:
			isOwn[name] = true
		}
	}
	isKept := map[string]bool{}
	for _, unit := range units {
		name, hash := split(unit.Name())
		isKept[hash] = isDownloaded[name] && !isOwn[name]
	}
	for _, dir := range []string{".fingerprint", "build", "deps"} {
		for _, entry := range entriesOf(cache, path.Join(profile, dir)) {
			unit, _, _ := strings.Cut(entry.Name(), ".")
			_, hash := split(unit)
			if !isKept[hash] {
				err = errors.Join(err, remove(cache, path.Join(profile, dir, entry.Name())))
			}
		}
	}
	return err
}
