package toolchain

import (
	"path/filepath"
	"testing"

	"dshbridge/dsh/dshtest/need"
)

func TestAnEditableInstallImportsTheCopy(t *testing.T) {
	need.Programs(t, "python3")
	b := newBench(t, map[string]string{"src/listed.py": "", "src/colorsys.py": "raise SystemExit('not the standard library')", "deep/found.py": "", "src/gone.py": ""})
	site := b.task("a")
	b.asUser(`python3 -m venv --without-pip .venv; cd .venv/lib/*/site-packages
		printf '%s\nimport _editable_shop\n' ~/shop/src > shop.pth
		touch installed.py
		cat > _editable_shop.py <<END
import sys, importlib.util
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, "$HOME/shop/deep/found.py") if name == "found" else None
sys.meta_path.append(Finder)
END`)
	python := filepath.Join(b.project, ".venv", "bin", "python")
	got := b.run(site, python+" -c 'import colorsys, installed, listed, found; print(listed.__file__, found.__file__)'")
	if want := site.Top + "/src/listed.py " + site.Top + "/deep/found.py"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if out, err := b.try(site, "rm src/gone.py; "+python+" -c 'import gone'"); err == nil {
		t.Errorf("a module that the task deleted was imported: %s", out)
	}
	b.write(b.home, map[string]string{"hooks/sitecustomize.py": "print('own hook')"})
	t.Setenv("PYTHONPATH", filepath.Join(b.home, "hooks"))
	if got := b.run(site, python+" -c pass"); got != "own hook" {
		t.Errorf("the user's own hook printed %q", got)
	}
}
