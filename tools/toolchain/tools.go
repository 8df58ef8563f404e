package toolchain

import (
	"errors"
	"os"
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

	configure func(*workplace)     // carries the user's settings over
	whenUsed  func(*workplace)     // the costly part, such as filling the cache from the user's own
	forget    func(*os.Root) error // removes from the kept folders what was built from the project's code
}

var tools = []tool{
	{ // Go
		manifests: []string{"go.mod", "go.sum", "go.work", "go.work.sum"},
		programs:  []string{"go"},
		variables: map[string]string{
			"GOCACHE":             goBuilds,
			"GOMODCACHE":          goModules,
			"GOPATH":              "go", // Go writes its checksum database there
			"GOLANGCI_LINT_CACHE": "golangci-lint",
			"STATICCHECK_CACHE":   "staticcheck",
		},
		needsSteadyPath: true,
		kept:            []string{goBuilds, "go/pkg"},
		configure:       linkGoPrograms,
		whenUsed:        prepareGo,
	},
	{ // npm, with what all of Node's package managers run
		manifests: []string{"package.json", "package-lock.json", "npm-shrinkwrap.json"},
		programs:  []string{"npm", "npx"},
		variables: map[string]string{"npm_config_cache": "npm", "COREPACK_HOME": "corepack"},
		kept:      []string{"npm/_cacache", "node-gyp", "corepack"},
		whenUsed:  prepareNpm,
	},
	{ // pnpm
		manifests: []string{"pnpm-lock.yaml", "pnpm-workspace.yaml"},
		programs:  []string{"pnpm"},
		variables: map[string]string{"PNPM_HOME": "pnpm"},
		kept:      []string{"pnpm/store", "pnpm/cache", "pnpm/.tools", "pnpm/package-manager-store"},
		whenUsed:  preparePnpm,
	},
	{ // Yarn
		manifests: []string{"yarn.lock"},
		programs:  []string{"yarn"},
		variables: map[string]string{"YARN_GLOBAL_FOLDER": "yarn/global"},
		kept:      []string{"yarn/classic", "yarn/global/cache", "yarn/global/metadata"},
		configure: configureYarn,
	},
	{ // Bun
		manifests: []string{"bun.lock", "bun.lockb"},
		programs:  []string{"bun", "bunx"},
		variables: map[string]string{"BUN_INSTALL_CACHE_DIR": "bun", "BUN_RUNTIME_TRANSPILER_CACHE_PATH": "bun-transpiler"},
		kept:      []string{"bun"},
	},
	{ // pip
		manifests: []string{"pyproject.toml", "setup.py", "setup.cfg", "requirements*.txt", "*-requirements.txt", "Pipfile", "Pipfile.lock", "poetry.lock"},
		programs:  []string{"python", "python3", "pip", "pytest", "tox"},
		variables: map[string]string{"PIP_CACHE_DIR": "pip"},
		kept:      []string{"pip"},
		configure: redirectImports,
	},
	{ // uv
		manifests: []string{"uv.lock"},
		programs:  []string{"uv", "uvx"},
		variables: map[string]string{"UV_CACHE_DIR": "uv", "UV_TOOL_DIR": "uv-tools"},
		kept:      []string{"uv"},
		configure: configureUv,
		forget:    forgetLocalWheels,
	},
	{ // Cargo
		manifests:       []string{"Cargo.toml", "Cargo.lock"},
		programs:        []string{"cargo"},
		variables:       map[string]string{"CARGO_HOME": "cargo", "CARGO_TARGET_DIR": cargoTarget, "CARGO_BUILD_BUILD_DIR": cargoTarget},
		needsSteadyPath: true,
		kept:            []string{"cargo/registry", "cargo/git", cargoTarget},
		configure:       linkCargoSettings,
		whenUsed:        prepareCargo,
		forget:          forgetOwnCrates,
	},
	{ // Maven
		manifests: []string{"pom.xml"},
		programs:  []string{"mvn", "mvnw"},
		variables: map[string]string{"MAVEN_USER_HOME": "maven"}, // only the wrapper reads it
		kept:      []string{mavenRepository, "maven/wrapper"},
		configure: configureMaven,
		whenUsed:  prepareMaven,
		forget:    forgetInstalledArtifacts,
	},
	{ // Gradle
		manifests:       []string{"build.gradle*", "settings.gradle*", "*.versions.toml", "gradle.lockfile"},
		programs:        []string{"gradle", "gradlew"},
		variables:       map[string]string{"GRADLE_USER_HOME": "gradle"},
		needsSteadyPath: true,
		kept:            []string{"gradle/caches", "gradle/wrapper", "gradle/jdks", "gradle/native"},
		configure:       configureGradle,
		whenUsed:        linkGradleDownloads,
	},
	{ // NuGet
		manifests: []string{"*.csproj", "*.fsproj", "*.vbproj", "*.sln", "*.slnx", "Directory.Packages.props", "packages.lock.json"},
		programs:  []string{"dotnet"},
		variables: map[string]string{
			"NUGET_PACKAGES":           nugetPackages,
			"NUGET_HTTP_CACHE_PATH":    "nuget/http",
			"NUGET_PLUGINS_CACHE_PATH": "nuget/plugins",
			"DOTNET_CLI_HOME":          "dotnet",
		},
		kept:      []string{nugetPackages, "nuget/http"},
		configure: configureNuGet,
		forget:    forgetLocalPackages,
	},
	{ // ccache
		variables: map[string]string{"CCACHE_DIR": "ccache", "CCACHE_TEMPDIR": "ccache/tmp"},
		kept:      []string{"ccache"},
		configure: configureCcache,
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

func configureCcache(w *workplace) {
	w.env["CCACHE_BASEDIR"] = w.Top // so that a file has the same name in each copy
	for _, dir := range []string{userFolder("CCACHE_DIR", ".ccache"), filepath.Join(userFolder("XDG_CONFIG_HOME", ".config"), "ccache"), inHome("Library", "Preferences", "ccache")} {
		if showIn(w.cache, "ccache/ccache.conf", filepath.Join(dir, "ccache.conf")) {
			return
		}
	}
}
