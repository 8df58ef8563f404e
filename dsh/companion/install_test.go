package companion

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

var (
	current = fullModule()
	earlier = newModule(rowID+"-", append(sourceFiles(), moduleFile{"earlier.js", "// an earlier build\n"}))
)

// installer works on a home that no DSH has run in.
func installer(home, profile string) Installer {
	return Installer{Client: New(home, time.Minute), Profile: profile, Out: new(strings.Builder)}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error with %q", err, text)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

// snapshot gives the time and text of each file below the profiles.
func snapshot(t *testing.T, home string) map[string]string {
	files := map[string]string{}
	_ = filepath.Walk(filepath.Join(home, "profiles"), func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			files[path] = info.ModTime().String() + read(t, path)
		}
		return nil
	})
	return files
}

func wantUnchanged(t *testing.T, home string, act func()) {
	t.Helper()
	before := snapshot(t, home)
	act()
	if diff := cmp.Diff(before, snapshot(t, home)); diff != "" {
		t.Fatal(diff)
	}
}

func present(home string, m module) bool { return len(m.missingFiles(home)) == 0 }

func TestDryRunsAndRepeatsChangeNothing(t *testing.T) {
	home := filepath.Join(t.TempDir(), "new")
	in, dry := installer(home, "web"), installer(home, "web")
	dry.DryRun = true
	must(t, dry.Install(t.Context()))
	must(t, in.Uninstall(t.Context()))
	if _, err := os.Stat(home); err == nil {
		t.Fatal("the home was created")
	}
	must(t, in.Install(t.Context()))
	wantUnchanged(t, home, func() {
		must(t, in.Install(t.Context()))
		must(t, dry.Uninstall(t.Context()))
		must(t, dry.install(t.Context(), earlier))
	})
}

func TestUninstallWaitsForADSHAtAnAddressThatWasNotGiven(t *testing.T) {
	in := installer(t.TempDir(), "web")
	must(t, in.Install(t.Context()))
	var pings atomic.Int32
	publish(t, in.home, "a", 1, func(w http.ResponseWriter, r *http.Request) {
		if pings.Add(1) < 3 {
			fake("a", current.name, nil)(w, r)
		}
	})
	must(t, in.Uninstall(t.Context()))
	if pings.Load() != 3 {
		t.Errorf("it returned after %d pings, and the third finds the companion gone", pings.Load())
	}
}

func TestProfilesShareAModuleUntilTheLastLetsGo(t *testing.T) {
	home := t.TempDir()
	web, desktop := installer(home, "web"), installer(home, "desktop")
	for i, step := range []struct {
		act              func() error
		earlier, current bool
	}{
		{func() error { return web.install(t.Context(), earlier) }, true, false},
		{func() error { return desktop.install(t.Context(), earlier) }, true, false},
		{func() error { return web.Install(t.Context()) }, true, true},
		{func() error { return desktop.Install(t.Context()) }, false, true},
		{func() error { return web.Uninstall(t.Context()) }, false, true},
		{func() error { return desktop.Uninstall(t.Context()) }, false, false},
	} {
		must(t, step.act())
		if present(home, earlier) != step.earlier || present(home, current) != step.current {
			t.Fatalf("step %d left earlier %v, current %v", i, present(home, earlier), present(home, current))
		}
	}
}

func TestALinkedPatchFileKeepsItsLinkAndMode(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs links and modes")
	}
	home, target := t.TempDir(), filepath.Join(t.TempDir(), "dotfiles.yml")
	link, in := patchPath(home, "web"), installer(home, "web")
	must(t, os.MkdirAll(filepath.Dir(link), 0o700))
	must(t, os.Symlink(target, link))
	wantError(t, in.Install(t.Context()), "broken link")

	must(t, os.WriteFile(target, []byte(userRows), 0o600))
	must(t, os.Chmod(target, 0o640))
	must(t, in.Install(t.Context()))
	info, err := os.Stat(target)
	must(t, err)
	if to, _ := os.Readlink(link); to != target || info.Mode() != 0o640 || read(t, target) != userRows+blockText(current.name) {
		t.Errorf("link to %q, mode %v, text %q", to, info.Mode(), read(t, target))
	}
}

func TestRefusalsChangeNothing(t *testing.T) {
	home := t.TempDir()
	in := installer(home, "web")
	must(t, writeFile(patchPath(home, "web"), "[{id: a}]\n"))
	wantUnchanged(t, home, func() {
		wantError(t, in.Install(t.Context()), strings.Join(block(current.name), "\n"))
		for _, profile := range []string{"", ".", "..", "a/b", "node_modules"} {
			wantError(t, installer(home, profile).Install(t.Context()), "not the name of a DSH profile")
		}
	})
	must(t, writeFile(patchPath(home, "web"), blockText(oldName)))
	must(t, writeFile(filepath.Join(modulesDir(home), oldName, "package.json"), `{"version":"2.0.0"}`))
	wantUnchanged(t, home, func() { wantError(t, in.Install(t.Context()), "upgrade dshbridge") })
}

// A killer ends an install at its nth report, which follows each change.
type killer struct{ left int }

func (k *killer) Write(p []byte) (int, error) {
	if k.left--; k.left < 0 {
		runtime.Goexit()
	}
	return len(p), nil
}

func TestAnUpgradeCutShortLeavesAWorkingCompanion(t *testing.T) {
	for step := range len(current.files) + 3 {
		home := t.TempDir()
		must(t, writeFile(patchPath(home, "web"), userRows))
		in := installer(home, "web")
		must(t, in.install(t.Context(), earlier))
		doomed := in
		doomed.Out = &killer{step}
		var run sync.WaitGroup
		run.Go(func() { t.Errorf("step %d was never reached: %v", step, doomed.Install(t.Context())) })
		run.Wait()

		works := func(m module) bool {
			return present(home, m) && read(t, patchPath(home, "web")) == userRows+blockText(m.name)
		}
		if !works(earlier) && !works(current) {
			t.Errorf("step %d left %v", step, snapshot(t, home))
		}
		must(t, in.Install(t.Context()))
		if !works(current) || present(home, earlier) {
			t.Errorf("the install after step %d left %v", step, snapshot(t, home))
		}
	}
}

func TestEnsureWritesNothingWhereNoDSHHasRun(t *testing.T) {
	home := filepath.Join(t.TempDir(), "new")
	if _, err := New(home, time.Minute).Ensure(t.Context(), ""); !HasCode(err, CodeUnavailable) {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(home); err == nil {
		t.Error("the home was created")
	}
}

// The DSH here has the companion of an earlier release, and follows its patch file as DSH 0.2 does.
func TestEnsureKeepsAFullCompanionFullThoughItsUpgradeWasCutShort(t *testing.T) {
	in := installer(t.TempDir(), "web")
	path := patchPath(in.home, "web")
	must(t, writeFile(path, userRows+blockText(oldName)))
	must(t, writeFile(filepath.Join(filepath.Dir(path), "package.json"), "{}"))
	var follow sync.Mutex
	loaded := oldName
	in.BaseURL = publish(t, in.home, "a", 1, func(w http.ResponseWriter, r *http.Request) {
		follow.Lock()
		defer follow.Unlock()
		rows, _ := installedRows(in.home)
		if len(rows) == 0 {
			loaded = ""
			return
		}
		if loaded == "" {
			loaded = rows[0].module
		}
		fake("a", loaded, nil)(w, r)
	})
	wantStatus(t, in, Outdated)
	must(t, in.unloadOther(t.Context(), current.name))
	if installed, err := in.Ensure(t.Context(), in.BaseURL); installed || err != nil || read(t, path) != userRows+blockText(current.name) {
		t.Errorf("got %v, %v, and\n%s", installed, err, read(t, path))
	}

	must(t, in.Uninstall(t.Context()))
	if installed, err := in.Ensure(t.Context(), in.BaseURL); !installed || err != nil {
		t.Errorf("after an uninstall: %v, %v", installed, err)
	}
	wantStatus(t, in, CommandsOnly)
}

// Only Desktop has run in this home, so the wait for it is short.
func TestADSHOfAnotherHomeIsLeftNothingAndWaitedForOnce(t *testing.T) {
	t.Parallel()
	client := New(t.TempDir(), time.Minute)
	path := patchPath(client.home, DesktopProfile)
	must(t, writeFile(path, userRows))
	must(t, writeFile(filepath.Join(filepath.Dir(path), "package.json"), "{}"))
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()

	_, err := client.EnsureOnce(t.Context(), other.URL)
	wantError(t, err, "--dsh-home")
	if read(t, path) != userRows || present(client.home, commandsModule()) || client.Present() {
		t.Errorf("the companion is left, and the patch file is\n%s", read(t, path))
	}
	_, err = client.EnsureOnce(t.Context(), other.URL)
	wantError(t, err, "last tried")
}
