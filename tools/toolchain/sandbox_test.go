package toolchain

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"dshbridge/dsh/dshtest/need"
	"dshbridge/tools/internal/disk"
)

// A bench is a user with a home folder, a checkout in it, and a pool.
type bench struct {
	*testing.T
	home    string
	project string
	pool    Pool
}

func newBench(t *testing.T, files map[string]string) *bench {
	t.Helper()
	home := resolved(t.TempDir())
	t.Cleanup(func() { _ = disk.RemoveAll(home) })
	t.Setenv("RUSTUP_HOME", userFolder("RUSTUP_HOME", ".rustup"))
	t.Setenv("PYENV_ROOT", userFolder("PYENV_ROOT", ".pyenv"))
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if matches(name, "GO*", "XDG_*", "CARGO_*", "npm_config_*", "PYTHON*", "PIP_*", "UV_*") && name != "GOROOT" {
			t.Setenv(name, "")
			_ = os.Unsetenv(name)
		}
	}
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	t.Setenv("MAVEN_OPTS", "-Duser.home="+home) // Java does not read HOME
	t.Setenv("DOTNET_CLI_TELEMETRY_OPTOUT", "1")
	b := &bench{T: t, home: home, project: filepath.Join(home, "shop"), pool: Pool{Dir: filepath.Join(home, "pool")}}
	b.write(b.project, files)
	b.write(b.project, map[string]string{".git/HEAD": ""})
	return b
}

func (b *bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bench) write(dir string, files map[string]string) {
	b.Helper()
	for name, text := range files {
		b.must(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		b.must(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
}

// task makes a copy of the checkout.
func (b *bench) task(name string) Site {
	b.Helper()
	top := filepath.Join(b.home, "copies", name)
	b.must(os.CopyFS(top, os.DirFS(b.project)))
	return Site{Project: b.project, Top: top, Workdir: top, Name: name}
}

func (b *bench) lend(site Site) map[string]string {
	b.Helper()
	env, err := b.pool.Lend(b.Context(), site)
	b.must(err)
	return env
}

func (b *bench) giveBack(site Site) {
	b.Helper()
	b.must(b.pool.Return(b.Context(), site))
}

// asUser runs a script in the checkout, with the user's own caches.
func (b *bench) asUser(script string) {
	b.Helper()
	need.Unix(b, "bash")
	cmd := exec.CommandContext(b.Context(), "bash", "-ec", script)
	cmd.Dir = b.project
	out, err := cmd.CombinedOutput()
	if err != nil {
		b.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// try runs a script with a lent cache. Where there is bubblewrap, it is confined as DSH confines it.
func (b *bench) try(site Site, script string) (string, error) {
	b.Helper()
	need.Unix(b, "bash")
	env := b.lend(site)
	defer b.giveBack(site)
	words := []string{"bash", "-ec", script}
	if _, err := exec.LookPath("bwrap"); err == nil {
		words = append([]string{
			"bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--unshare-pid", "--die-with-parent",
			"--tmpfs", "/tmp", "--ro-bind", b.home, b.home, "--bind", site.Workdir, site.Workdir,
		}, words...)
	}
	cmd := exec.CommandContext(b.Context(), words[0], words[1:]...)
	cmd.Dir = site.Workdir
	cmd.Env = cmd.Environ()
	for key, value := range env { // as the companion does
		name := strings.TrimPrefix(strings.TrimPrefix(key, before), after)
		switch key {
		case before + name:
			value = strings.TrimSuffix(value+":"+os.Getenv(name), ":")
		case after + name:
			value = os.Getenv(name) + " " + value
		}
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func (b *bench) run(site Site, script string) string {
	b.Helper()
	out, err := b.try(site, script)
	if err != nil {
		b.Fatalf("%s: %v\n%s", script, err, out)
	}
	return out
}
