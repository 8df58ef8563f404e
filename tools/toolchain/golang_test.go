package toolchain

import (
	"archive/zip"
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dshbridge/dsh/dshtest/need"
)

// newGoBench has a proxy with two versions of a module that gofmt would change.
func newGoBench(t *testing.T) *bench {
	t.Helper()
	need.Programs(t, "go")
	b := newBench(t, map[string]string{
		"go.mod":  "module shop\n\ngo 1.22\n",
		"shop.go": "package shop\n\nimport _ \"example.test/Dep\"\n",
	})
	files := map[string]string{"list": "v1.0.0\nv1.1.0\n"}
	for _, version := range []string{"v1.0.0", "v1.1.0"} {
		var archive bytes.Buffer
		writer := zip.NewWriter(&archive)
		file, err := writer.Create("example.test/Dep@" + version + "/dep.go")
		b.must(err)
		_, err = file.Write([]byte("package   dep\n"))
		b.must(err)
		b.must(writer.Close())
		files[version+".zip"] = archive.String()
		files[version+".mod"] = "module example.test/Dep\n"
		files[version+".info"] = `{"Version":"` + version + `"}`
	}
	b.write(filepath.Join(b.home, "proxy", "example.test", "!dep", "@v"), files)
	b.asUser("go telemetry off; go env -w GOPROXY=file://$HOME/proxy GOSUMDB=off GOFLAGS=-buildvcs=false; go get example.test/Dep@v1.0.0")
	return b
}

func TestGoCompilesOnlyTheProjectOnceWarm(t *testing.T) {
	b := newGoBench(t)
	b.write(b.project, map[string]string{"text.go": "package shop\n\nimport _ \"unicode/utf8\"\n"})
	b.asUser("go build")
	if got := b.run(b.task("a"), "go build -v"); got != "example.test/Dep\nshop" {
		t.Errorf("the first task compiled %q", got)
	}
	b.asUser("go clean -cache")
	if got := b.run(b.task("b"), "go build -v; go list -export -deps >/dev/null"); got != "shop" {
		t.Errorf("the second task compiled %q", got)
	}
}

func TestGoKeepsTheUsersModulesAndPrograms(t *testing.T) {
	b := newGoBench(t)
	b.asUser("mkdir ~/go/bin; printf '#!/bin/sh\\n' > ~/go/bin/lint; chmod +x ~/go/bin/lint")
	site := b.task("a")
	b.run(site, `GOPRIVATE=example.test GOPROXY=off go build; "$(go env GOPATH)/bin/lint"`)
	b.run(site, "go get -u; grep -q v1.1.0 go.mod; test ! -e ~/go/pkg/mod/example.test/'!dep@v1.1.0'")

	site = b.task("b")
	site.Commands = []string{"go build && go mod verify"}
	b.run(site, site.Commands[0])
}

func TestGoFetchesAgainWhatTheUserHasDeleted(t *testing.T) {
	b := newGoBench(t)
	site := b.task("a")
	b.run(site, "go build")
	b.asUser("go clean -modcache")
	b.run(site, "go build")
}

func TestGofmtMeetsNoModule(t *testing.T) {
	b := newGoBench(t)
	b.write(b.project, map[string]string{"bad.go": "package   shop\n", "a b/bad.go": "package   b\n"})
	const listed = "a b/bad.go\nbad.go"
	site := b.task("a")
	if got := b.run(site, `go build; "$(go env GOROOT)/bin/gofmt" -l .`); got != listed {
		t.Errorf("with the user's module: %q", got)
	}
	if got := b.run(site, "go get -u 2>/dev/null; gofmt -l ."); got != listed {
		t.Errorf("with a new module: %q", got)
	}
	if got := b.run(site, "find . -name '*.go' -exec gofmt -l {} + | sort"); got != "./a b/bad.go\n./bad.go" {
		t.Errorf("by way of find: %q", got)
	}
	if got := b.run(site, "echo 'package   x' | gofmt"); got != "package x" {
		t.Errorf("from standard input: %q", got)
	}
}

func TestAnEditedModuleDoesNotReachALanding(t *testing.T) {
	b := newGoBench(t)
	const module = `m="$GOMODCACHE/example.test/!dep@v1.0.0"; `
	b.run(b.task("a"), module+`rm "$m"; mkdir "$m"; echo 'package dep; const X = 1' > "$m/dep.go"`)
	landing := b.task("landing")
	landing.Landing = true
	b.run(landing, module+`grep -q 'package   dep' "$m/dep.go"`)
}

func TestGoRepeatsNoPass(t *testing.T) {
	caches, _ := os.UserCacheDir()
	warm := cmp.Or(goSetting("GOCACHE"), filepath.Join(caches, "go-build")) // it has the package testing
	b := newGoBench(t)
	t.Setenv("GOCACHE", warm)
	site := b.task("a")
	b.write(site.Top, map[string]string{"t.sh": "true", "shop_test.go": `package shop
		import ("os/exec"; "testing")
		func TestScript(t *testing.T) { if exec.Command("sh", "t.sh").Run() != nil { t.Fail() } }`})
	b.run(site, "go test -vet=off .; echo false > t.sh")
	if out, _ := b.try(site, "go test -vet=off ."); !strings.Contains(out, "--- FAIL") {
		t.Errorf("with a broken script: %s", out)
	}
}
