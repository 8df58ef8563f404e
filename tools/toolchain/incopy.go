package toolchain

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"dshbridge/dsh"
	"dshbridge/tools/internal/folder"
)

// needsQuotes is false for a character that any shell takes as part of a word.
func needsQuotes(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !strings.ContainsRune(`_./\:~+@-`, r)
}

// InCopy points a command's paths into the original at the copy: "cd /shop && make test" would pass
// whatever the task did. A path into a virtual environment stays, since the copy has none.
func InCopy(command, source, workdir string) (_ string, err error) {
	top, own := placeOf(source)
	up, _ := filepath.Rel(own, ".")
	if folder.Contains(top, workdir) { // a home folder under git, which holds the user's programs too
		top = filepath.Join(top, own)
		up = "."
	}
	copyTop := filepath.Join(workdir, up)
	for _, spelling := range spellings(top, filepath.Join(source, up), copyTop) {
		// The group is the rest of the word, which shows whether the name ends here.
		paths := regexp.MustCompile(`(^|[\s"'=:;(&|<>])` + regexp.QuoteMeta(spelling.original) + `([^\s"':;)&|<>]*)`)
		command = paths.ReplaceAllStringFunc(command, func(match string) string {
			parts := paths.FindStringSubmatch(match)
			rest := parts[2]
			isLongerName := rest != "" && !os.IsPathSeparator(rest[0])
			if isLongerName || inEnvironment(top, rest) {
				return match
			}
			if strings.ContainsFunc(filepath.Dir(copyTop), needsQuotes) {
				err = dsh.Errorf(dsh.CodeInvalid, "the command names %s, so it would run on the original and not in the copy. Write its paths from the task's folder.", top)
			}
			return parts[1] + spelling.copied + rest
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
	home, err := os.UserHomeDir()
	rest, inHome := strings.CutPrefix(names[len(names)-1], home+string(filepath.Separator))
	if err == nil && inHome {
		names = append(names, filepath.Join("~", rest), filepath.Join("$HOME", rest), filepath.Join("${HOME}", rest))
	}
	escaped := strings.NewReplacer(" ", `\ `).Replace
	for _, name := range names {
		all = append(all, spelling{name, copyTop}, spelling{filepath.ToSlash(name), copyTop}, spelling{escaped(name), escaped(copyTop)})
	}
	return slices.Compact(all)
}

func inEnvironment(top, path string) bool {
	for path = filepath.Join(top, path); len(path) > len(top); path = filepath.Dir(path) {
		if exists(filepath.Join(path, "pyvenv.cfg")) || exists(filepath.Join(path, "conda-meta")) {
			return true
		}
	}
	return false
}

// placeOf returns the top of the checkout that holds a folder, and the way from there to it.
func placeOf(dir string) (top, own string) {
	dir = resolved(dir)
	for top = dir; !exists(filepath.Join(top, ".git")); top = filepath.Dir(top) {
		if top == filepath.Dir(top) {
			return dir, "."
		}
	}
	own, _ = filepath.Rel(top, dir)
	return top, own
}
