package toolchain

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"dshbridge/dsh/dshtest/need"
)

func cacheOf(site Site) string { return filepath.Join(site.Workdir, ".git", cacheFolder) }

// download puts a file where a package manager would, and hasDownload looks for it.
func (b *bench) download(env map[string]string) {
	b.Helper()
	b.write(env["PIP_CACHE_DIR"], map[string]string{"wheel": strings.Repeat("x", 1<<20)})
}

func hasDownload(env map[string]string) bool {
	return exists(filepath.Join(env["PIP_CACHE_DIR"], "wheel"))
}

func filesBelow(dir string) (names []string) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, _ error) error {
		names = append(names, name)
		return nil
	})
	return names
}

func TestACacheGoesFromTaskToTaskButNeverToALanding(t *testing.T) {
	b := newBench(t, nil)
	first := b.task("a")
	env := b.lend(first)
	b.download(env)
	if diff := cmp.Diff(env, b.lend(first)); diff != "" || !hasDownload(env) {
		t.Errorf("a repeated Lend differs: %s", diff)
	}
	beside := b.task("b")
	if hasDownload(b.lend(beside)) {
		t.Error("two copies have one cache")
	}
	b.giveBack(first)
	b.giveBack(first)
	b.giveBack(beside)
	if exists(cacheOf(first)) {
		t.Error("the cache stayed in the copy")
	}
	if diff := cmp.Diff(env, b.lend(first)); diff != "" || !hasDownload(env) {
		t.Errorf("the task did not get its own cache again: %s", diff)
	}
	b.giveBack(first)

	landing := b.task("landing")
	landing.Landing = true
	if hasDownload(b.lend(landing)) {
		t.Error("a landing got an agent's cache")
	}
	b.giveBack(landing)
	next := b.lend(b.task("c"))
	if !hasDownload(next) || next["COMPOSE_PROJECT_NAME"] == env["COMPOSE_PROJECT_NAME"] || next["DSHBRIDGE_TASK"] != "c" {
		t.Errorf("the next task is cold, or has the first one's names: %s", next["COMPOSE_PROJECT_NAME"])
	}
}

func TestTasksInOneFolderShareACache(t *testing.T) {
	b := newBench(t, nil)
	first := b.task("a")
	second := first
	second.Name = "b"
	b.download(b.lend(first))
	env := b.lend(second)
	if !hasDownload(env) {
		t.Error("the second task has another cache")
	}
	b.giveBack(second)
	if exists(cacheOf(first)) || !hasDownload(b.lend(b.task("c"))) {
		t.Error("the last task to end did not return the cache")
	}
}

func TestAnyFileInACacheMayAnswer(t *testing.T) {
	need.Symlinks(t)
	b := newBench(t, nil)
	b.write(b.home, map[string]string{"go/bin/lint": "", ".cargo/credentials.toml": ""})
	site := b.task("a")
	env := b.lend(site)
	if b.pool.MayAnswer(t.Context(), site) {
		t.Error("a cache that nothing wrote may answer")
	}
	link := filepath.Join(cacheOf(site), "uv")
	b.must(os.Symlink(site.Workdir, link))
	if !b.pool.MayAnswer(t.Context(), site) {
		t.Error("a link into the copy went unnoticed")
	}
	b.must(os.Remove(link))
	b.download(env)
	if !b.pool.MayAnswer(t.Context(), site) {
		t.Error("a file went unnoticed")
	}
}

func TestATaskInPlaceLeavesNothing(t *testing.T) {
	b := newBench(t, map[string]string{"setup.py": "", "web/package.json": "{}"})
	before := filesBelow(b.project)
	for _, own := range []string{".", "web"} {
		site := Site{Project: b.project, Top: b.project, Workdir: filepath.Join(b.project, own), Name: own}
		env := b.lend(site)
		if !strings.HasPrefix(env["PIP_CACHE_DIR"], site.Workdir) || env["COMPOSE_PROJECT_NAME"] != "" || hasDownload(env) != (own == "web") {
			t.Errorf("in %s: %v", own, env)
		}
		b.download(env)
		b.giveBack(site)
		if diff := cmp.Diff(before, filesBelow(b.project)); diff != "" {
			t.Errorf("in %s: %s", own, diff)
		}
	}
	notes := t.TempDir()
	b.lend(Site{Project: notes, Top: notes, Workdir: notes})
	if got := filesBelow(notes); len(got) != 1 {
		t.Errorf("a folder in no language got %v", got)
	}
}

func TestABrokenPoolGivesAnEmptyCache(t *testing.T) {
	b := newBench(t, nil)
	b.write(b.home, map[string]string{"pool": "not a folder"})
	site := b.task("a")
	env := b.lend(site)
	b.download(env)
	if !strings.HasPrefix(env["GOCACHE"], cacheOf(site)) || !exists(filepath.Join(env[before+"PYTHONPATH"], "sitecustomize.py")) {
		t.Errorf("got %v", env)
	}
	b.giveBack(site)
	if exists(cacheOf(site)) {
		t.Error("the cache stayed")
	}
}

func TestNoLinkInACopyIsFollowed(t *testing.T) {
	need.Symlinks(t)
	for _, name := range []string{".git", ".git/" + cacheFolder, cacheFolder, "cargo", "cargo/target", "go/pkg", "maven/repository", ".gitignore"} {
		b := newBench(t, map[string]string{"go.mod": "", "Cargo.toml": "", "pom.xml": ""})
		b.write(b.home, map[string]string{"mine/" + cacheFolder + "/a": "", "mine/target/b": "", "mine/g/" + installedMark: ""})
		mine := filepath.Join(b.home, "mine")
		before := filesBelow(mine)
		site := b.task("a")
		b.lend(site)
		link := filepath.Join(cacheOf(site), name)
		if strings.HasPrefix(name, ".git/") || name == ".git" || name == cacheFolder {
			link = filepath.Join(site.Workdir, name)
		}
		b.must(os.RemoveAll(link))
		b.must(os.MkdirAll(filepath.Dir(link), 0o700))
		b.must(os.Symlink(mine, link))
		for _, site := range []Site{site, site, b.task("b")} {
			b.lend(site)
			b.giveBack(site)
		}
		b.pool.Prune(t.Context(), "")
		if diff := cmp.Diff(before, filesBelow(mine)); diff != "" {
			t.Errorf("with a link at %s: %s", name, diff)
		}
	}
}

func TestALoanEndsWithItsFolder(t *testing.T) {
	b := newBench(t, nil)
	gone := b.task("a")
	env := b.lend(gone)
	b.must(os.RemoveAll(gone.Workdir))
	b.lend(b.task("b"))
	b.giveBack(gone)
	if slots := b.pool.slotsByAge(""); len(slots) != 1 || !slots[0].Lent || exists(gone.Workdir) {
		t.Errorf("the pool has %+v, after %s", slots, env["GOCACHE"])
	}
}

func TestTrimTakesTheOldestAndNoneThatIsLent(t *testing.T) {
	b := newBench(t, nil)
	lent := b.task("lent")
	old := b.task("old")
	recent := b.task("recent")
	for _, site := range []Site{lent, old, recent} {
		b.download(b.lend(site))
	}
	b.must(os.Chmod(filepath.Join(cacheOf(old), "pip"), 0o500))
	b.giveBack(old)
	b.giveBack(recent)
	if size := b.pool.Size(t.Context()); size>>20 != 2 {
		t.Errorf("the pool uses %d bytes", size)
	}
	if freed := b.pool.Trim(t.Context(), 3<<19); freed>>20 != 1 || !hasDownload(b.lend(recent)) {
		t.Errorf("%d bytes were freed, or the wrong ones", freed)
	}
	b.giveBack(recent)
	if freed := b.pool.Prune(t.Context(), b.home); freed != 0 {
		t.Errorf("another project's prune freed %d bytes", freed)
	}
	if freed := b.pool.Prune(t.Context(), b.project); freed>>20 != 1 {
		t.Errorf("prune freed %d bytes", freed)
	}
	b.giveBack(lent)
	if !hasDownload(b.lend(lent)) {
		t.Error("a lent cache was lost")
	}
}

func TestALaterVersionsSlotIsLeftAlone(t *testing.T) {
	b := newBench(t, nil)
	const record = `{"version":2}`
	dir := filepath.Join(b.pool.Dir, shortHash(b.project), "1")
	b.write(dir, map[string]string{slotRecord: record, "cache/pip/wheel": ""})
	env := b.lend(b.task("a"))
	b.pool.Prune(t.Context(), "")
	if got, _ := os.ReadFile(filepath.Join(dir, slotRecord)); string(got) != record || hasDownload(env) {
		t.Errorf("its record is now %s", got)
	}
}
