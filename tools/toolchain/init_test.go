package toolchain

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestInitWritesWhatTheProjectNeeds(t *testing.T) {
	const tested = `{"scripts":{"test":"t"},"devDependencies":{"t":"1"}}`
	type files = map[string]string
	for _, c := range []struct {
		files                 files
		setup, check, include string
	}{
		{files{"README.md": ""}, "", "", ""},
		{files{"go.mod": "", "Makefile": "test:"}, "", "go test ./...", ""},
		{files{"go.work": "go 1.22\nuse (\n\t.\n\t./a // x\n\t../kit\n)", "go.mod": "", "a/go.mod": ""}, "", "go test ./... ./a/...", ""},
		{files{"package.json": `{"scripts":{"test":"t"}}`}, "", "npm run test", ""},
		{files{"package.json": tested, "package-lock.json": ""}, "npm ci --no-audit", "npm run test", ""},
		{files{"package.json": `{"scripts":{"build":"b"}}`, "pnpm-lock.yaml": "", "pnpm-workspace.yaml": "packages:"}, "pnpm install", "pnpm run build\npnpm -r test", ""},
		{files{"package.json": tested, "yarn.lock": ""}, "yarn install --frozen-lockfile", "yarn run test", ""},
		{files{"package.json": tested, ".yarnrc.yml": ""}, "yarn install", "yarn run test", ""},
		{files{"package.json": "{}", "bun.lock": ""}, "", "bun test", ""},
		{
			files{"pyproject.toml": "[project]\noptional-dependencies.tests = []\n[tool.hatch]\nbuild.hooks.vcs.version-file = \"src/_version.py\"", "src/_version.py": ""},
			"python3 -m venv .venv\n.venv/bin/python -m pip install pytest -e '.[tests]'", ".venv/bin/python -m pytest", "src/_version.py",
		},
		{files{"pyproject.toml": "[project]\n[dependency-groups]\ntest = []", "uv.lock": `name = "pytest"`}, "uv sync --group test", "uv run --group test python -m pytest", ""},
		{files{"Cargo.toml": "[workspace]"}, "", "cargo test --workspace", ""},
		{files{"pom.xml": "", "mvnw": ""}, "", "./mvnw -B test", ""},
		{files{"settings.gradle.kts": ""}, "", "gradle test", ""},
		{files{"Shop.sln": "", "a.csproj": ""}, "", "dotnet test Shop.sln", ""},
		{files{"Makefile": "test := 1\ncheck: all"}, "", "make check", ""},
		{files{"api/go.mod": "", "web/package.json": tested, "docs/Makefile": "html:"}, "cd web\nnpm install --no-package-lock --no-audit\ncd ..", "cd api\ngo test ./...\ncd ..\ncd web\nnpm run test\ncd ..", ""},
	} {
		b := newBench(t, c.files)
		written, err := Init(b.project)
		b.must(err)
		got, err := Read(b.project)
		b.must(err)
		if runtime.GOOS == "windows" {
			inWindows := strings.NewReplacer("python3", "python", "/bin/", "/Scripts/").Replace
			c.setup = inWindows(c.setup)
			c.check = inWindows(c.check)
		}
		if !written || got.Setup != c.setup || got.Check != c.check || strings.Join(got.Include, " ") != c.include {
			t.Errorf("%v:\ngot %+v", c.files, got)
		}
	}
}

func TestInitKeepsAnExistingFile(t *testing.T) {
	top := checkout(t, SettingsFile, "mine")
	written, err := Init(top)
	if got, _ := os.ReadFile(filepath.Join(top, SettingsFile)); written || err != nil || string(got) != "mine" {
		t.Errorf("written: %v, %v; the file has %q", written, err, got)
	}
}
