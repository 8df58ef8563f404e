package toolchain

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// TestWhatATaskBuiltDoesNotReachTheNext uses the layouts that the real tools write.
func TestWhatATaskBuiltDoesNotReachTheNext(t *testing.T) {
	const debug = "cargo/target/debug/"
	kept := map[string]string{
		debug + ".fingerprint/dep-x-11/lib-dep_x":                  "",
		debug + ".fingerprint/dep-x-12/run-build-script":           "",
		debug + "deps/dep_x-11.d":                                  "/p/at/cargo/target/debug/deps/dep_x-11.d: /p/at/cargo/registry/src/i/dep-x-1.0.0/src/lib.rs\n",
		"maven/repository/junit/junit/4/junit-4.jar":               "",
		"nuget/packages/xunit/2.0.0/.nupkg.metadata":               `{"source":"https://nuget.example.test/v3/index.json"}`,
		"uv/sdists-v9/pypi/a/wheel":                                "",
		"go/pkg/mod/cache/download/example.test/dep/@v/v1.0.0.zip": "",
	}
	dropped := map[string]string{
		debug + "deps/shop-21.d":                              "/p/at/cargo/target/debug/deps/shop-21.d: src/lib.rs /p/at/cargo/registry/src/i/x/a.rs\n",
		debug + "deps/libshop-21.rlib":                        "",
		debug + ".fingerprint/shop-21/lib-shop":               "",
		debug + ".fingerprint/shop-22/run-build-script":       "",
		debug + "build/shop-22/out/made.rs":                   "",
		debug + "shop":                                        "",
		"cargo/config.toml":                                   "",
		"cargo/bin/cargo-test":                                "",
		"go/bin/lint":                                         "",
		"gradle/init.d/skip.gradle":                           "",
		"maven/repository/shop/core/maven-metadata-local.xml": "",
		"maven/repository/shop/core/1/core-1.jar":             "",
		"nuget/packages/shop/1.0.0/.nupkg.metadata":           `{"source":"/copy/out"}`,
		"uv/sdists-v9/path/a/wheel":                           "",
	}
	b := newBench(t, nil)
	first := b.task("a")
	b.lend(first)
	b.write(cacheOf(first), kept)
	b.write(cacheOf(first), dropped)
	b.giveBack(first)
	b.lend(first)
	if !exists(filepath.Join(cacheOf(first), debug, "shop")) {
		t.Error("a task lost its own build between two prompts")
	}
	b.giveBack(first)

	second := b.task("b")
	b.lend(second)
	for name := range kept {
		if !exists(filepath.Join(cacheOf(second), name)) {
			t.Errorf("%s is gone", name)
		}
	}
	for name := range dropped {
		if exists(filepath.Join(cacheOf(second), name)) {
			t.Errorf("%s was passed on", name)
		}
	}
}

func TestCachesStartFromTheUsersOwn(t *testing.T) {
	digest := strings.Repeat("0", 128)
	integrity := "sha512-" + strings.Repeat("A", 86) + "=="
	b := newBench(t, map[string]string{
		"Cargo.toml":       "",
		"pom.xml":          `<?xml version="1.0" encoding="ISO-8859-1"?><project><artifactId>shop</artifactId><modules><module>a/b/core</module></modules></project>`,
		"a/b/core/pom.xml": "<project><artifactId>core</artifactId></project>",
		"pnpm-lock.yaml":   "integrity: " + integrity,
	})
	site := b.task("a")
	b.write(b.project, map[string]string{
		"Cargo.lock":                 "name = \"itoa\"\nversion = \"1.0.1\"\nsource = \"registry+x\"\n",
		"node_modules/.modules.yaml": "storeDir: " + filepath.Join(b.home, "store", "v10"),
	})
	b.write(b.home, map[string]string{
		".cargo/credentials.toml":                          "",
		".cargo/registry/index/i/.cache/it/oa/itoa":        "",
		".cargo/registry/cache/i/itoa-1.0.1.crate":         "",
		".cargo/registry/cache/i/other-1.0.0.crate":        "",
		".gradle/gradle.properties":                        "",
		".m2/repository/g/core/maven-metadata-local.xml":   "",
		".m2/repository/g/core/1/core-1.jar":               "",
		".m2/repository/g/kit/maven-metadata-local.xml":    "",
		".m2/repository/g/kit/1/kit-1.jar":                 "",
		"store/v10/index/00/" + digest[2:64] + "-a@1.json": `{"files":{"a":{"mode":493,"integrity":"` + integrity + `"}}}`,
		"store/v10/files/00/" + digest[2:] + "-exec":       "",
	})
	b.lend(site)
	for name, want := range map[string]bool{
		"cargo/credentials.toml":                          true,
		"cargo/registry/index/i/.cache/it/oa/itoa":        true,
		"cargo/registry/cache/i/itoa-1.0.1.crate":         true,
		"cargo/registry/cache/i/other-1.0.0.crate":        false,
		"gradle/gradle.properties":                        true,
		"maven/repository/g/kit/1/kit-1.jar":              true,
		"maven/repository/g/core/1/core-1.jar":            false,
		"pnpm/store/v10/files/00/" + digest[2:] + "-exec": true,
	} {
		if _, err := fs.Stat(os.DirFS(cacheOf(site)), name); (err == nil) != want {
			t.Errorf("%s: want it there: %v; got %v", name, want, err)
		}
	}
}

func TestChangesDependencies(t *testing.T) {
	for file, want := range map[string]bool{
		"go.sum": true, "web/package.json": true, "requirements-dev.txt": true, "a/A.csproj": true, "build.gradle.kts": true,
		"main.go": false, "package.json.md": false, "go.mod/a": false,
	} {
		if got := ChangesDependencies([]string{"a.txt", file}); got != want {
			t.Errorf("%s: got %v", file, got)
		}
	}
}
