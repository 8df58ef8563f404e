package toolchain

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// A recipe is how a project, or its part in one language, is set up and checked.
type recipe struct{ setup, check, include []string }

// propose joins the recipes of the languages at the top of a checkout. Without any, it goes by CMake or Make,
// which most often only call the others, and then by the folders just below.
func propose(top *os.Root) recipe {
	r := recipeOf(top)
	if len(r.check) > 0 {
		return r
	}
	for _, name := range namesIn(top, ".") {
		isPart := name[0] != '.' && !strings.ContainsFunc(name, needsQuotes) && !slices.Contains(notParts, name)
		if !isPart || !isFolder(top, name) {
			continue
		}
		dir, err := top.OpenRoot(name)
		if err != nil {
			continue
		}
		part := recipeOf(dir)
		_ = dir.Close()
		if len(part.check) == 0 {
			continue
		}
		r.setup = append(r.setup, inFolder(name, part.setup)...)
		r.check = append(r.check, inFolder(name, part.check)...)
		for _, file := range part.include {
			r.include = append(r.include, path.Join(name, file))
		}
	}
	return r
}

var notParts = []string{"build", "dist", "docs", "example", "examples", "node_modules", "target", "testdata", "third_party", "vendor", "venv"}

func inFolder(name string, commands []string) []string {
	if len(commands) == 0 {
		return nil
	}
	return slices.Concat([]string{"cd " + name}, commands, []string{"cd .."})
}

func recipeOf(dir *os.Root) (all recipe) {
	add := func(r recipe) {
		all.setup = append(all.setup, r.setup...)
		all.check = append(all.check, r.check...)
		all.include = append(all.include, r.include...)
	}
	for _, language := range []func(*os.Root) recipe{goRecipe, cargoRecipe, pythonRecipe, javaRecipe, dotnetRecipe, nodeRecipe} {
		add(language(dir))
	}
	for _, builder := range []func(*os.Root) recipe{cmakeRecipe, makeRecipe} {
		if len(all.check) == 0 {
			add(builder(dir))
		}
	}
	return all
}

func namesIn(root *os.Root, dir string) (names []string) {
	for _, entry := range entriesOf(root, dir) {
		names = append(names, entry.Name())
	}
	slices.Sort(names)
	return names
}

func checkWith(commands ...string) recipe { return recipe{check: commands} }

// goUses matches a folder of go.work that lies in the checkout.
var goUses = regexp.MustCompile(`(?m)^\s*(?:use\s+)?"?(\.|\.?/?\w[\w./-]*)"?\s*(?://.*)?$`)

func goRecipe(dir *os.Root) recipe {
	// In a workspace, ./... is only the module at the top.
	var packages []string
	for _, match := range goUses.FindAllStringSubmatch(textOf(dir, "go.work"), -1) {
		if holds(dir, path.Join(match[1], "go.mod")) {
			packages = append(packages, "./"+path.Join(match[1], "..."))
		}
	}
	switch {
	case len(packages) > 3:
		return checkWith("go test $(go list -m -f '{{.Path}}/...')")
	case len(packages) > 0:
		return checkWith("go test " + strings.Join(packages, " "))
	case holds(dir, "go.mod"):
		return checkWith("go test ./...")
	}
	return recipe{}
}

func cargoRecipe(dir *os.Root) recipe {
	switch {
	case strings.Contains(textOf(dir, "Cargo.toml"), "[workspace"):
		return checkWith("cargo test --workspace")
	case holds(dir, "Cargo.toml"):
		return checkWith("cargo test")
	}
	return recipe{}
}

func javaRecipe(dir *os.Root) recipe {
	program := func(wrapper, installed string) string {
		if holds(dir, wrapper) {
			return "./" + wrapper
		}
		return installed
	}
	isGradle := slices.ContainsFunc(namesIn(dir, "."), func(name string) bool { return matches(name, "build.gradle*", "settings.gradle*") })
	switch {
	case holds(dir, "pom.xml"):
		return checkWith(program("mvnw", "mvn") + " -B test")
	case isGradle:
		return checkWith(program("gradlew", "gradle") + " test")
	}
	return recipe{}
}

func dotnetRecipe(dir *os.Root) recipe {
	names := namesIn(dir, ".")
	for _, kind := range []string{"*.sln", "*.slnx", "*.csproj", "*.fsproj", "*.vbproj"} {
		index := slices.IndexFunc(names, func(name string) bool { return matches(name, kind) })
		if index >= 0 {
			return checkWith("dotnet test " + quoted(names[index]))
		}
	}
	return recipe{}
}

// quoted makes one word of a name, for bash and for PowerShell. A quote in it becomes a wildcard.
func quoted(name string) string {
	if !strings.ContainsFunc(name, needsQuotes) {
		return name
	}
	return "'" + strings.ReplaceAll(name, "'", "'?'") + "'"
}

func cmakeRecipe(dir *os.Root) recipe {
	if !holds(dir, "CMakeLists.txt") {
		return recipe{}
	}
	// The build folder is made anew: the checkout's own names the checkout's sources.
	return recipe{
		setup: []string{"cmake -S . -B build", "cmake -E echo '*' > build/.gitignore"},
		check: []string{"cmake --build build", "ctest --test-dir build --output-on-failure"},
	}
}

var makeTestTarget = regexp.MustCompile(`(?m)^(test|tests|check)\s*:(?:[^=]|$)`)

func makeRecipe(dir *os.Root) recipe {
	makefile := cmp.Or(textOf(dir, "GNUmakefile"), textOf(dir, "Makefile"), textOf(dir, "makefile"))
	target := makeTestTarget.FindStringSubmatch(makefile)
	switch {
	case target != nil:
		return checkWith("make " + target[1])
	case makefile != "":
		return checkWith("make")
	}
	return recipe{}
}

func nodeRecipe(dir *os.Root) (r recipe) {
	var manifest struct {
		PackageManager  string
		Scripts         map[string]string
		Dependencies    map[string]string
		DevDependencies map[string]string
		Workspaces      json.RawMessage
	}
	if !holds(dir, "package.json") {
		return r
	}
	_ = json.Unmarshal([]byte(strings.TrimPrefix(textOf(dir, "package.json"), "\ufeff")), &manifest)
	named, version, _ := strings.Cut(manifest.PackageManager, "@")
	isWorkspace := manifest.Workspaces != nil || strings.Contains(textOf(dir, "pnpm-workspace.yaml"), "packages:")

	var run, install, testAll string
	switch {
	case named == "pnpm" || holds(dir, "pnpm-lock.yaml"):
		run = "pnpm run "
		install = "pnpm install"
		testAll = "pnpm -r test"
	case named == "bun" || holds(dir, "bun.lock") || holds(dir, "bun.lockb"):
		run = "bun run "
		install = "bun install --frozen-lockfile"
		testAll = "bun test"
	case holds(dir, ".yarnrc.yml") || named == "yarn" && !strings.HasPrefix(version, "1."):
		run = "yarn run "
		install = "yarn install"
		testAll = "yarn workspaces foreach -A run test"
	case named == "yarn" || holds(dir, "yarn.lock"):
		run = "yarn run "
		install = "yarn install --frozen-lockfile"
		testAll = "yarn workspaces run test"
	default:
		run = "npm run "
		install = "npm install --no-package-lock --no-audit"
		testAll = "npm test --workspaces --if-present"
		if holds(dir, "package-lock.json") || holds(dir, "npm-shrinkwrap.json") {
			install = "npm ci --no-audit"
		}
	}
	if isWorkspace || len(manifest.Dependencies)+len(manifest.DevDependencies) > 0 {
		r.setup = []string{install}
	}

	test := manifest.Scripts["test"]
	hasTest := test != "" && !strings.Contains(test, "no test specified")
	buildsItself := strings.Contains(test+manifest.Scripts["pretest"], "build")
	// The packages of a workspace import what the others have built.
	if manifest.Scripts["build"] != "" && !buildsItself && (isWorkspace || !hasTest) {
		r.check = []string{run + "build"}
	}
	switch {
	case hasTest:
		r.check = append(r.check, run+"test")
	case isWorkspace || run == "bun run ":
		r.check = append(r.check, testAll)
	}
	return r
}

// generatedVersion matches the setting by which hatch-vcs, setuptools-scm or pdm writes a module with the version.
var generatedVersion = regexp.MustCompile(`(?m)(?:version[-_]file|write_to)["']?\s*[=:]\s*["']([\w./-]+\.py)["']`)

func pythonRecipe(dir *os.Root) (r recipe) {
	project := textOf(dir, "pyproject.toml") + "\n" + textOf(dir, "setup.py") + "\n" + textOf(dir, "setup.cfg")
	isPackage := holds(dir, "setup.py") || strings.Contains(project, "[project]") || strings.Contains(project, "[build-system]")
	var requirements []string
	for _, name := range namesIn(dir, ".") {
		if matches(name, "requirements.txt", "requirements*dev.txt", "requirements*test.txt", "requirements*tests.txt", "dev*requirements.txt", "test*requirements.txt") {
			requirements = append(requirements, "-r "+quoted(name))
		}
	}
	if !isPackage && len(requirements) == 0 {
		return r
	}
	for _, match := range generatedVersion.FindAllStringSubmatch(project, -1) {
		if fs.ValidPath(match[1]) && holds(dir, match[1]) {
			r.include = append(r.include, match[1])
		}
	}

	extra, group := testDependencies(textOf(dir, "pyproject.toml"))
	if holds(dir, "uv.lock") {
		options := ""
		if extra != "" {
			options += " --extra " + extra
		}
		if group != "" && group != "dev" {
			options += " --group " + group
		}
		r.setup = []string{"uv sync" + options}
		if !strings.Contains(textOf(dir, "uv.lock"), `name = "pytest"`) {
			options += " --with pytest"
		}
		r.check = []string{"uv run" + options + " python -m pytest"}
		return r
	}

	system := "python3"
	python := ".venv/bin/python"
	if runtime.GOOS == "windows" {
		system = "python"
		python = ".venv/Scripts/python"
	}
	install := append([]string{python, "-m pip install pytest"}, requirements...)
	switch {
	case isPackage && extra != "":
		install = append(install, "-e '.["+extra+"]'")
	case isPackage:
		install = append(install, "-e .")
	}
	r.setup = []string{system + " -m venv .venv"}
	if group != "" {
		r.setup = append(r.setup, python+" -m pip install 'pip>=25.1'") // the first that knows groups
		install = append(install, "--group "+group)
	}
	r.setup = append(r.setup, strings.Join(install, " "))
	r.check = []string{python + " -m pytest"}
	return r
}

// testDependencies names the extra and the dependency group that a project's tests are most likely to need.
func testDependencies(pyproject string) (extra, group string) {
	var file struct {
		Project struct {
			Extras map[string]any `toml:"optional-dependencies"`
		}
		Groups map[string]any `toml:"dependency-groups"`
	}
	_ = toml.Unmarshal([]byte(pyproject), &file)
	for _, name := range []string{"test", "tests", "testing", "dev"} {
		if file.Project.Extras[name] != nil {
			extra = cmp.Or(extra, name)
		}
		if file.Groups[name] != nil {
			group = cmp.Or(group, name)
		}
	}
	return extra, group
}
