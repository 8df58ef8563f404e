package toolchain

import (
	_ "embed"
	"errors"
	"os"
	"path"
	"path/filepath"
	"runtime"
)

//go:embed sitecustomize.py
var siteCustomize string

// redirectImports points the editable installs of any Python at the copy: they name the checkout, and would pass whatever the task did.
// Only the hook is on PYTHONPATH, since the project's folders there would outrank the standard library.
func redirectImports(w *workplace) {
	if !w.isCopy() {
		return
	}
	hook := w.install("python/sitecustomize.py", siteCustomize)
	if hook == "" {
		// Without the hook a check could pass on the checkout's code.
		hook = filepath.Join(w.dir, "python")
		writeIn(w.cache, "python/sitecustomize.py", siteCustomize)
	}
	w.env[before+"PYTHONPATH"] = hook
	w.env["DSHBRIDGE_CHECKOUT"] = w.Project
	w.env["DSHBRIDGE_COPY"] = w.Top
}

// configureUv keeps uv from hard links, through which an edit in one copy's environment would change the cache. On macOS it clones.
func configureUv(w *workplace) {
	if runtime.GOOS != "darwin" {
		w.env["UV_LINK_MODE"] = "copy"
	}
}

// forgetLocalWheels removes what uv built from folders, which it reuses by their path and the time of their manifest.
func forgetLocalWheels(cache *os.Root) (err error) {
	for _, entry := range entriesOf(cache, "uv") {
		if matches(entry.Name(), "sdists-*", "built-wheels-*") {
			dir := path.Join("uv", entry.Name())
			err = errors.Join(err, remove(cache, dir+"/path"), remove(cache, dir+"/editable"))
		}
	}
	return err
}
