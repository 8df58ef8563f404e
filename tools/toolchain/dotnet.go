package toolchain

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

const nugetPackages = "nuget/packages"

func configureNuGet(w *workplace) {
	// Outside Windows, NuGet looks for the user's sources below DOTNET_CLI_HOME.
	linkBelow(w.cache, "dotnet/.nuget/NuGet", filepath.Join(userFolder("DOTNET_CLI_HOME"), ".nuget", "NuGet"), 1)
	w.env["DOTNET_NOLOGO"] = "1"
	w.env["DOTNET_GENERATE_ASPNET_CERTIFICATE"] = "false"
	w.env["MSBUILDDISABLENODEREUSE"] = "1" // a node would serve the next task from this one's sandbox
	users := userFolder("NUGET_PACKAGES", ".nuget", "packages")
	if os.Getenv("NUGET_FALLBACK_PACKAGES") == "" && exists(users) {
		w.env["NUGET_FALLBACK_PACKAGES"] = users
	}
}

// forgetLocalPackages removes the packages that came from a folder, which may have been packed from a copy's code.
func forgetLocalPackages(cache *os.Root) (err error) {
	walk(cache, nugetPackages, func(name string, _ fs.DirEntry) bool {
		if path.Dir(name) == nugetPackages {
			return true // a package, whose folders are its versions
		}
		var metadata struct{ Source string }
		_ = json.Unmarshal([]byte(textOf(cache, name+"/.nupkg.metadata")), &metadata)
		if !strings.HasPrefix(metadata.Source, "http") {
			err = errors.Join(err, remove(cache, name))
		}
		return false
	})
	return err
}
