package worktree

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"dshbridge/dsh/dshtest"
	"dshbridge/dsh/dshtest/need"
)

// forBuilds is setUp with a state folder whose path has no space or colon, as by default.
func forBuilds(t *testing.T, script string) *fixture {
	t.Helper()
	f := setUp(t, script)
	f.store = filepath.Join(filepath.Dir(f.dir), "store")
	return f
}

const cmakeProject = `printf 'cmake_minimum_required(VERSION 3.13)\nproject(shop C)\nenable_testing()\nadd_library(price SHARED price.c)
add_executable(test_price test.c)\ntarget_link_libraries(test_price price)\nadd_test(NAME price COMMAND test_price)\n' > CMakeLists.txt
	echo '#define PRICE 1' > price.h; printf '#include "price.h"\nint price(void) { return PRICE; }\n' > price.c
	echo 'int price(void); int main(void) { return price() != 1; }' > test.c;`

func TestACMakeBuildFolderBuildsAndTestsTheCopy(t *testing.T) {
	need.Programs(t, "cmake", "cc", "make")
	for name, ignore := range map[string]string{"included": ``, "untracked": `echo > .gitignore;`} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := forBuilds(t, cmakeProject+committed+ignore+`cmake -B build; cmake --build build`)
			before := f.stamps(f.dir)
			task := f.beginWith("", CopyOptions{Include: []string{"build"}})
			if !slices.Contains(task.NotCopied, "build/test_price ("+reasons[lacksBuilt]+")") {
				t.Errorf("notCopied: %q", task.NotCopied)
			}
			equal(t, "passed\nfailed\nfailed\n", f.sh(task.Workdir, `check() { (cmake --build build && cd build && ctest) >&2 && echo passed || echo failed; }
				check; echo '#define PRICE 2' > price.h; check; git checkout price.h; echo 'not C' > price.c; check`))
			equal(t, "M price.c +1 -2", f.changes(task))
			equal(t, before, f.stamps(f.dir))
		})
	}
}

func TestABuildFolderOutsideTheCheckoutIsOutOfReach(t *testing.T) {
	need.Programs(t, "cmake", "cc", "make")
	for name, c := range map[string]struct{ script, build, lacked string }{
		"a neighbour":       {``, "../out", "../out/"},
		"in a neighbour":    {``, "../out/repo", "../out/"},
		"an untracked link": {`mkdir -p ../far/out; ln -s "$PWD/../far/out" build;`, "build", "build"},
		"an included link":  {`mkdir -p ../far/out; ln -s ../far/out build; echo build > .gitignore;`, "build", "build"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := forBuilds(t, cmakeProject+committed+c.script+`cmake -B `+c.build)
			task := f.beginWith("", CopyOptions{Include: []string{"build"}})
			equal(t, []string{c.lacked + " (" + reasons[lacksBuilt] + ")"}, task.NotCopied)
			equal(t, "failed\n", f.sh(task.Workdir, `git status --short; cmake --build `+c.build+` >&2 || echo failed`))
			if c.build == "build" {
				f.sh(task.Workdir, `cmake -B build; test ! -L build`)
			}
			equal(t, "", f.changes(task))
		})
	}
}

func TestPythonRunsTheCopyThroughAnIncludedPathFileAndItsBytecode(t *testing.T) {
	need.Programs(t, "python3")
	const run = `python3 -c 'import site; site.addsitedir("build"); import shop; print(shop.who)'`
	f := forBuilds(t, `mkdir src build; echo 'who = "user"' > src/shop.py; echo "$PWD/src" > build/shop.pth;`+committed+
		`echo __pycache__ >> .gitignore; unset PYTHONDONTWRITEBYTECODE;`+run)
	task := f.beginWith("", CopyOptions{Include: []string{"*"}})
	equal(t, "task\n", f.sh(task.Workdir, `echo 'who = "task"' > src/shop.py;`+run))
}

func TestPnpmsShimsAndLinksRunTheCopy(t *testing.T) {
	need.Unix(t, "a shell")
	node, err := dshtest.Node(t.Context())
	must(t, err)
	pnpm, err := dshtest.NPM(t.Context(), "pnpm-12", "pnpm@12")
	must(t, err)
	tools := `export PATH="` + pnpm + ":" + node + `:$PATH" HOME="` + t.TempDir() + `" CI=1; unset XDG_CONFIG_HOME;`
	f := forBuilds(t, tools+`mkdir -p packages/tool packages/price; printf 'packages: [packages/*]\n' > pnpm-workspace.yaml
		echo '{"dependencies":{"tool":"workspace:*","price":"workspace:*"},"scripts":{"test":"tool"}}' > package.json
		echo '{"name":"tool","version":"1.0.0","bin":"main.js"}' > packages/tool/package.json
		printf '#!/usr/bin/env node\nconsole.log(require("price"))\n' > packages/tool/main.js
		echo '{"name":"price","version":"1.0.0"}' > packages/price/package.json; echo 'module.exports = "user"' > packages/price/index.js
		pnpm install --offline --no-frozen-lockfile; grep -rqF "$PWD" node_modules; git init -q; echo node_modules >> .git/info/exclude;`+committed)
	task := f.beginWith("", CopyOptions{Include: []string{"node_modules"}})
	equal(t, "", f.sh(task.Workdir, `grep -rlF "`+f.dir+`" . || true`))
	out := f.sh(task.Workdir, tools+`echo 'module.exports = "task"' > packages/price/index.js; pnpm --silent test`)
	if !strings.HasSuffix(out, "task\n") {
		t.Errorf("the test printed %q", out)
	}
	equal(t, "M packages/price/index.js +1 -1", f.changes(task))
}

func TestAnIncludedOutputIsNeverNewerThanASource(t *testing.T) {
	need.Programs(t, "make")
	const project = `printf 'all: build/out build/deps\nbuild/out: a\n\tcp a $@\nbuild/deps: a\n\tcp a $@/a\n' > Makefile;` + committed + `git tag old
		echo two > a; git commit -qam two; mkdir -p build/deps; cp a build/out; cp a build/deps;`
	for name, built := range map[string]string{"just now": ``, "by a fast clock": `touch -t 209901010000 build/out build/deps`} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := forBuilds(t, project+built)
			task := f.beginWith("", CopyOptions{Include: []string{"build"}, Base: "old"})
			equal(t, "one\none\n", f.sh(task.Workdir, `make -s; cat build/out build/deps/a`))
		})
	}
}

func TestAnIncludedFolderComesWithItsRepositories(t *testing.T) {
	f := setUp(t, committed+`git init -q build/dep; git -C build/dep commit -qm fetched --allow-empty; git worktree add -q --detach build/linked`)
	before := f.stamps(f.dir)
	task := f.beginWith("", CopyOptions{Include: []string{"build"}})
	equal(t, "fetched\n", f.sh(task.Workdir, `git -C build/dep log --format=%s; git -C build/linked commit -qm task --allow-empty || true; git status --short`))
	equal(t, "", f.changes(task))
	equal(t, before, f.stamps(f.dir))
}
