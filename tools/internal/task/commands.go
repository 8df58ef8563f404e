package task

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"unicode"

	"dshbridge/tools/internal/folder"
	"dshbridge/tools/internal/note"
	"dshbridge/tools/internal/project"
	"dshbridge/tools/oldstore"
	"dshbridge/tools/worktree"
	"dshbridge/tools/worktree/include"
)

// noteFor gathers what the agent of a new task is told.
func (m *Manager) noteFor(t *oldstore.Task, p plan) (n note.Note, err error) {
	n = note.Note{Check: p.Check, Protect: p.Protected, Optional: p.Optional}
	if t.Isolated {
		n.CopyOf, n.Lacks, n.Submodules, n.Setup = t.Source, t.NotCopied, t.Submodules(), p.setup
	}
	if !t.Isolated && p.Check == "" {
		return n, nil
	}
	_ = t.MakeCacheFolder() // where it cannot be made, no command can write either

	top, own := placeOf(t.Workdir)
	commands := n.Setup + "\n" + n.Check
	n.Shell = note.Shell{PowerShell: runtime.GOOS == "windows", GoModules: runsGo.MatchString(commands) || project.UsesGo(top, filepath.ToSlash(own))}
	if owner := m.Store.Owner(t.Workdir); owner != nil { // a fork works in its parent's copy
		n.Shell.PythonPath = pythonPath(t.Workdir, owner, commands)
		if n.Check, err = inCopy(n.Check, owner.Source, owner.Workdir); err == nil {
			n.Setup, err = inCopy(n.Setup, owner.Source, owner.Workdir)
		}
	}
	return n, err
}

// runsGo finds a use of Go whose module lies too deep to be found by its go.mod.
var runsGo = regexp.MustCompile(`\bgo +(-C|build|generate|install|mod|run|test|tool|vet)\b`)

// placeOf returns the top of the checkout that holds a folder, and the way from there to it.
func placeOf(dir string) (top, own string) {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	top = worktree.Top(dir)
	own, _ = filepath.Rel(top, dir)
	return top, own
}

// needsQuotes is false for a character that any shell takes as part of a word.
func needsQuotes(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !strings.ContainsRune(`_./\:~+@-`, r)
}

// inCopy points a command's paths into the original at the copy: "cd /shop && make test" would pass
// whatever the task did. A path into a virtual environment stays, since the copy has none.
func inCopy(command, source, workdir string) (_ string, err error) {
	top, own := placeOf(source)
	up, _ := filepath.Rel(own, ".")
	if folder.Contains(top, workdir) { // a home folder under git, which holds the user's programs too
		top, up = filepath.Join(top, own), "."
	}
	copyTop := filepath.Join(workdir, up)
	for _, spelling := range spellings(top, filepath.Join(source, up), copyTop) {
		// The group is the rest of the word, which shows whether the name ends here.
		paths := regexp.MustCompile(`(^|[\s"'=:;(&|<>])` + regexp.QuoteMeta(spelling.original) + `([^\s"':;)&|<>]*)`)
		command = paths.ReplaceAllStringFunc(command, func(match string) string {
			parts := paths.FindStringSubmatch(match)
			before, rest := parts[1], parts[2]
			if rest != "" && !os.IsPathSeparator(rest[0]) || inEnvironment(top, rest) {
				return match
			}
			if strings.ContainsFunc(filepath.Dir(copyTop), needsQuotes) {
				err = invalid("the command names %s, so it would run on the original and not in the copy. Write its paths from the task's folder.", top)
			}
			return before + spelling.copied + rest
		})
	}
	return command, err
}

type spelling struct{ original, copied string }

// spellings lists the ways in which a command may write a folder, each with the same for its copy.
func spellings(top, asGiven, copyTop string) (all []spelling) {
	names := []string{top}
	if folder.Same(top, asGiven) {
		names = append(names, asGiven)
	}
	if home, err := os.UserHomeDir(); err == nil {
		if rest, inHome := strings.CutPrefix(names[len(names)-1], home+string(filepath.Separator)); inHome {
			names = append(names, filepath.Join("~", rest), filepath.Join("$HOME", rest), filepath.Join("${HOME}", rest))
		}
	}
	escaped := strings.NewReplacer(" ", `\ `).Replace
	for _, name := range names {
		all = append(all, spelling{name, copyTop}, spelling{filepath.ToSlash(name), copyTop}, spelling{escaped(name), escaped(copyTop)})
	}
	return slices.Compact(all)
}

func inEnvironment(top, path string) bool {
	for path = filepath.Join(top, path); len(path) > len(top); path = filepath.Dir(path) {
		if include.IsEnvironment(path) {
			return true
		}
	}
	return false
}
