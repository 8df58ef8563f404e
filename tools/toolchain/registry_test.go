package toolchain

import (
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"testing"
)

// Each of these scripts puts a package "dep" into ~/registry, and names $REGISTRY in the user's settings.
const (
	publishToNpm = `mkdir package; echo '{"name":"dep","version":"1.0.0"}' > package/package.json; tar czf registry/dep-1.0.0.tgz package
		sum=$(node -p 'crypto.createHash("sha512").update(fs.readFileSync("registry/dep-1.0.0.tgz")).digest("base64")')
		echo '{"name":"dep","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{"name":"dep","version":"1.0.0",
			"dist":{"tarball":"'$REGISTRY'/dep-1.0.0.tgz","integrity":"sha512-'$sum'"}}}}' > registry/dep
		printf 'registry=%s\naudit=false\nupdate-notifier=false\n' $REGISTRY > .npmrc; echo "registry \"$REGISTRY\"" > .yarnrc`
	publishToPyPI = `mkdir -p registry/dep dep-1.dist-info .config/pip .config/uv; touch dep.py dep-1.dist-info/RECORD
		printf 'Metadata-Version: 2.1\nName: dep\nVersion: 1\n' > dep-1.dist-info/METADATA
		printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' > dep-1.dist-info/WHEEL
		python3 -m zipfile -c registry/dep/dep-1-py3-none-any.whl dep.py dep-1.dist-info
		printf '[global]\ntrusted-host=127.0.0.1\ndisable-pip-version-check=1\n' > .config/pip/pip.conf
		echo "index-url='$REGISTRY'" > .config/uv/uv.toml`
	publishToCargo = `mkdir -p dep-1.0.0/src registry/3/d .cargo; touch dep-1.0.0/src/lib.rs
		printf '[package]\nname="dep"\nversion="1.0.0"\n' > dep-1.0.0/Cargo.toml; tar czf registry/dep.crate dep-1.0.0
		echo '{"dl":"'$REGISTRY'/{crate}.crate"}' > registry/config.json
		echo '{"name":"dep","vers":"1.0.0","deps":[],"features":{},"cksum":"'$(shasum -a 256 registry/dep.crate | cut -c-64)'"}' > registry/3/d/dep
		printf '[source.crates-io]\nreplace-with="own"\n[source.own]\nregistry="sparse+%s/"\n' $REGISTRY > .cargo/config.toml`
	publishToMaven = `mkdir -p registry/g/dep/1 .m2 .gradle; echo "registry=$REGISTRY" > .gradle/gradle.properties
		echo '<project><modelVersion>4.0.0</modelVersion><groupId>g</groupId><artifactId>dep</artifactId><version>1</version>
			<packaging>pom</packaging></project>' > registry/g/dep/1/dep-1.pom
		echo "<settings><mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf><url>$REGISTRY</url></mirror></mirrors></settings>" > .m2/settings.xml`
	publishToNuGet = `mkdir -p registry/dep/1.0.0 .nuget/NuGet; echo '{"versions":["1.0.0"]}' > registry/dep/index.json
		echo '<package><metadata><id>dep</id><version>1.0.0</version></metadata></package>' > dep.nuspec
		python3 -m zipfile -c registry/dep/1.0.0/dep.1.0.0.nupkg dep.nuspec
		echo '{"version":"3.0.0","resources":[{"@id":"'$REGISTRY'/","@type":"PackageBaseAddress/3.0.0"}]}' > registry/v3.json
		echo '<configuration><packageSources><clear/><add key="own" value="'$REGISTRY'/v3.json" allowInsecureConnections="true"/>
			</packageSources></configuration>' > .nuget/NuGet/NuGet.Config`
)

// serve starts the user's registry, and fills it by a script that runs in the home folder.
func (b *bench) serve(publish string) *httptest.Server {
	b.Helper()
	files := http.FileServer(http.Dir(filepath.Join(b.home, "registry")))
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "max-age=600")
		files.ServeHTTP(w, r)
	}))
	b.Cleanup(registry.Close)
	b.Setenv("REGISTRY", registry.URL)
	b.asUser("cd; mkdir registry\n" + publish)
	return registry
}

// skipWithout is for the tools that the project's own build does not need.
func skipWithout(t *testing.T, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		t.Skip(err)
	}
}

// The user's registry gives one task a package, and the next has it with the registry gone.
func TestEachToolFetchesWithThePlainCommand(t *testing.T) {
	type files = map[string]string
	node := files{"package.json": `{"name":"shop"}`}
	for _, c := range []struct {
		program, publish string
		files            files
		add, offline     string
	}{
		{"npm", publishToNpm, node, "npm install dep", "--offline"},
		{"pnpm", publishToNpm, node, "pnpm add dep", "--offline"},
		{"yarn", publishToNpm, node, "yarn add dep", "--offline"},
		{"bun", publishToNpm, node, "bun add dep", "--prefer-offline"},
		{"pip", publishToPyPI, nil, "python3 -m venv --without-pip --system-site-packages v; v/bin/python -m pip install $REGISTRY/dep/dep-1-py3-none-any.whl", "--retries 0"},
		{"uv", publishToPyPI, files{"pyproject.toml": "[project]\nname='shop'\nversion='1'"}, "uv add dep", "--offline"},
		{"cargo", publishToCargo, cargoWorkspace, "cargo build", "--offline"},
		{"mvn", publishToMaven, files{"pom.xml": `<project><modelVersion>4.0.0</modelVersion><artifactId>shop</artifactId>
			<parent><groupId>g</groupId><artifactId>dep</artifactId><version>1</version></parent></project>`}, "mvn validate", "--offline"},
		{"gradle", publishToMaven, files{"build.gradle": `repositories { maven { url = registry; allowInsecureProtocol = true } }
			configurations.create('c'); dependencies { c 'g:dep:1@pom' }; configurations.c.resolve()`}, "gradle help", "--offline"},
		{"dotnet", publishToNuGet, files{"shop.csproj": `<Project Sdk="Microsoft.NET.Sdk">
			<PropertyGroup><TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework><NuGetAudit>false</NuGetAudit></PropertyGroup>
			<ItemGroup><PackageReference Include="dep" Version="1.0.0"/></ItemGroup></Project>`}, "dotnet restore", ""},
	} {
		t.Run(c.program, func(t *testing.T) {
			skipWithout(t, c.program)
			b := newBench(t, c.files)
			registry := b.serve(c.publish)
			first := b.task("a")
			first.Commands = []string{c.add}
			b.run(first, c.add)
			registry.Close()
			next := b.task("b")
			next.Commands = first.Commands
			b.run(next, c.add+" "+c.offline+"; test ! -e .pnpm-store")
		})
	}
}

var cargoWorkspace = map[string]string{
	"Cargo.toml":      "[workspace]\nmembers=['app']\nresolver='2'",
	"app/Cargo.toml":  "[package]\nname='app'\nedition='2021'\n[dependencies]\ndep='1'",
	"app/src/main.rs": `fn main() { println!("one") }`,
}

func TestCargoBuildsEachCopysOwnCodeAndNoMore(t *testing.T) {
	skipWithout(t, "cargo")
	b := newBench(t, cargoWorkspace)
	registry := b.serve(publishToCargo)
	b.asUser("cargo fetch")
	registry.Close()
	first := b.task("a")
	next := b.task("b")
	b.write(next.Top, map[string]string{"app/src/main.rs": `fn main() { println!("two") }`}) // older than the first one's build
	for i, site := range []Site{first, next} {
		site.Workdir = filepath.Join(site.Top, "app")
		got := b.run(site, `cargo run --offline 2>&1 | awk '/Compiling/ { print $2 } !/^ / { print }'`)
		if want := []string{"dep\napp\none", "app\ntwo"}[i]; got != want {
			t.Errorf("task %s printed %q, want %q", site.Name, got, want)
		}
	}
}

func TestCcacheHitsInTheNextCopy(t *testing.T) {
	skipWithout(t, "ccache")
	b := newBench(t, map[string]string{"a.c": "int a;"})
	const compile = `ccache cc -c "$PWD/a.c"; ccache --print-stats | awk '/cache_hit/ { n += $2 } END { print n }'`
	if got := b.run(b.task("a"), compile) + b.run(b.task("b"), compile); got != "01" {
		t.Errorf("the hits after each task: %s", got)
	}
}
