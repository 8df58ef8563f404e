package toolchain

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A workplace is a site while its cache and its variables are being made ready.
type workplace struct {
	Site
	env map[string]string

	top   *os.Root // nil if it cannot be opened
	files []string // near the task's folder, from the top

	cache     *os.Root
	dir       string // the cache's path
	steadyDir string // a path to it that is the same for each task that gets it
	slotDir   string // for files that the agent must not change; empty if the pool failed
}

var notInComposeName = regexp.MustCompile(`[^a-z0-9]+`)

func newWorkplace(site Site) *workplace {
	w := &workplace{Site: site}
	w.env = map[string]string{
		"DSHBRIDGE_TASK": site.Name,
		// DSH's TERM=dumb and NO_COLOR=1 fail tests of what a program prints.
		"TERM":     "xterm-256color",
		"NO_COLOR": "",
	}
	if site.isCopy() {
		// It outranks a name in compose.yaml or .env, by which a copy would share the checkout's containers and volumes.
		name := notInComposeName.ReplaceAllString(strings.ToLower(filepath.Base(site.Project)), "")
		w.env["COMPOSE_PROJECT_NAME"] = strings.TrimPrefix(name+"-"+shortHash(site.Workdir), "-")
	}
	top, err := os.OpenRoot(site.Top)
	if err == nil {
		w.top = top
		w.files = filesNear(top, w.own())
	}
	return w
}

func (w *workplace) close() {
	for _, root := range []*os.Root{w.top, w.cache} {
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

// matches reports whether a file's name is one of some names, or ends as one that starts with * does.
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

// read joins the text of the nearby files of some names.
func (w *workplace) read(names ...string) string {
	var all strings.Builder
	for _, file := range w.find(names...) {
		all.WriteString(textOf(w.top, file))
		all.WriteByte('\n')
	}
	return all.String()
}

// mentions reports whether the task's commands, or the scripts that they are likely to run, hold some words.
func (w *workplace) mentions(words string) bool {
	scripts := w.read("Makefile", "GNUmakefile", "*.mk", "justfile", "Justfile", "Taskfile.y*ml", "*.sh", "*.bats", "package.json")
	return strings.Contains(scripts, words) || strings.Contains(strings.Join(w.Commands, "\n"), words)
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
		if t.warm != nil && w.uses(t) {
			t.warm(w)
		}
	}
}

// setDefault sets a variable unless the user has.
func (w *workplace) setDefault(variable, value string) {
	if os.Getenv(variable) == "" {
		w.env[variable] = value
	}
}
