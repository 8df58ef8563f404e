package toolchain

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"dshbridge/internal/atomicfile"
)

// A workplace is a site while its cache and its variables are being made ready.
type workplace struct {
	Site
	env map[string]string

	top     *os.Root
	workdir *os.Root
	files   []string // near the task's folder, from the top

	cache     *os.Root
	dir       string // the cache's path
	steadyDir string // a path to it that is the same for each task that gets it
	slotDir   string // for files that the agent must not change; empty if the pool failed
}

// With one of these before a variable's name, the companion adds to the value that the user gave DSH.
const (
	before = "before:" // a folder, first in a list
	after  = "after:"  // an option, last among others
)

var notInComposeName = regexp.MustCompile(`[^a-z0-9]+`)

func newWorkplace(site Site) (*workplace, error) {
	top, err := os.OpenRoot(site.Top)
	if err != nil {
		return nil, err
	}
	workdir, err := os.OpenRoot(site.Workdir)
	if err != nil {
		return nil, errors.Join(err, top.Close())
	}
	w := &workplace{Site: site, top: top, workdir: workdir}
	w.env = map[string]string{
		"DSHBRIDGE_TASK": site.Name,
		// DSH's TERM=dumb and NO_COLOR=1 fail tests of what a program prints.
		"TERM":     "xterm-256color",
		"NO_COLOR": os.Getenv("NO_COLOR"),
	}
	if site.isCopy() {
		// It outranks a name in compose.yaml or .env, by which a copy would share the checkout's containers and volumes.
		name := notInComposeName.ReplaceAllString(strings.ToLower(filepath.Base(site.Project)), "")
		w.env["COMPOSE_PROJECT_NAME"] = strings.TrimPrefix(name+"-"+shortHash(site.Workdir), "-")
	}
	w.files = filesNear(top, w.own())
	return w, nil
}

func (w *workplace) close() {
	for _, root := range []*os.Root{w.top, w.workdir, w.cache} {
		if root != nil {
			_ = root.Close()
		}
	}
}

// own is the task's folder, from the top and with slashes.
func (w *workplace) own() string {
	own, err := filepath.Rel(w.Top, w.Workdir)
	if err != nil || !filepath.IsLocal(own) {
		return "."
	}
	return filepath.ToSlash(own)
}

// filesNear lists the files in a folder, in those above it, and in those below it where repositories keep their parts.
func filesNear(top *os.Root, own string) (files []string) {
	const mostFolders = 40
	folders := []string{own}
	for above := own; above != "."; {
		above = path.Dir(above)
		folders = append(folders, above)
	}
	for i := 0; i < len(folders) && i < mostFolders; i++ {
		dir := folders[i]
		holdsParts := dir == own || path.Dir(dir) == own && slices.Contains(foldersOfParts, path.Base(dir))
		entries := entriesOf(top, dir)
		slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
		for _, entry := range entries {
			name := entry.Name()
			if !entry.IsDir() {
				files = append(files, path.Join(dir, name))
			} else if holdsParts && name[0] != '.' && name != "node_modules" {
				folders = append(folders, path.Join(dir, name))
			}
		}
	}
	return files
}

var foldersOfParts = []string{"apps", "crates", "libs", "modules", "packages", "services", "src"}

// matches reports whether a file's name is one of some names, in which * stands for any text.
func matches(file string, names ...string) bool {
	base := path.Base(file)
	return slices.ContainsFunc(names, func(name string) bool {
		start, end, isPattern := strings.Cut(name, "*")
		return base == name || isPattern && strings.HasPrefix(base, start) && strings.HasSuffix(base, end)
	})
}

func (w *workplace) find(names ...string) (found []string) {
	for _, file := range w.files {
		if matches(file, names...) {
			found = append(found, file)
		}
	}
	return found
}

// readLocks joins the nearby lock files of a name. One that git ignores is read from beside its manifest in the checkout.
func (w *workplace) readLocks(name, manifest string) string {
	text := w.read(name)
	for _, file := range w.find(manifest) {
		lock := path.Join(path.Dir(file), name)
		if !holds(w.top, lock) {
			text += w.readInCheckout(lock)
		}
	}
	return text
}

func (w *workplace) readInCheckout(name string) string {
	project, err := os.OpenRoot(w.Project)
	if err != nil {
		return ""
	}
	defer project.Close()
	return textOf(project, name)
}

// read joins the text of the nearby files of some names.
func (w *workplace) read(names ...string) string {
	var all strings.Builder
	for _, file := range w.find(names...) {
		all.WriteString(textOf(w.top, file))
		all.WriteByte('\n')
	}
	return all.String()
}

// mentions reports whether the task's commands, or the scripts that they are likely to run, hold one of some phrases.
func (w *workplace) mentions(phrases ...string) bool {
	scripts := w.read("Makefile", "GNUmakefile", "*.mk", "justfile", "Justfile", "Taskfile.y*ml", "*.sh", "*.bats", "package.json")
	scripts += strings.Join(w.Commands, "\n")
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(scripts, phrase) })
}

func (w *workplace) uses(t tool) bool {
	words := strings.FieldsFunc(strings.Join(w.Commands, " "), func(r rune) bool { return strings.ContainsRune(" \t\r\n;&|()/\\\"'", r) })
	isRun := slices.ContainsFunc(t.programs, func(program string) bool { return slices.Contains(words, program) })
	return isRun || len(w.find(t.manifests...)) > 0
}

func (w *workplace) usesAnyTool() bool { return slices.ContainsFunc(tools, w.uses) }

// prepare gives every tool its variables, since a task may bring in a language that the project did not have.
func (w *workplace) prepare() {
	for _, t := range tools {
		dir := w.dir
		if t.needsSteadyPath {
			dir = w.steadyDir
		}
		for variable, name := range t.variables {
			w.env[variable] = filepath.Join(dir, name)
		}
		if t.configure != nil {
			t.configure(w)
		}
		if t.whenUsed != nil && w.uses(t) {
			t.whenUsed(w)
		}
	}
}

// once runs fill unless the cache has been filled for the same text, such as a lock file's. The mark lies in dir.
func (w *workplace) once(dir, text string, fill func()) {
	mark := path.Join(dir, filledMark+shortHash(text))
	if holds(w.cache, mark) {
		return
	}
	fill()
	_ = w.cache.MkdirAll(mark, 0o700)
}

const filledMark = ".filled-"

// install writes a file of the bridge's where no agent can change it, and returns its folder, or "" if it cannot.
func (w *workplace) install(name, text string) string {
	if w.slotDir == "" {
		return ""
	}
	file := filepath.Join(w.slotDir, name)
	old, _ := os.ReadFile(file)
	if string(old) != text {
		_ = os.MkdirAll(filepath.Dir(file), 0o700)
		_ = atomicfile.Write(file, []byte(text))
	}
	if os.Chmod(file, 0o700) != nil {
		return ""
	}
	return filepath.Dir(file)
}
