// Package include brings a checkout's ignored files into a copy of it, and points the paths and links in them at the copy.
// Its paths have slashes, and start at the top of the checkout.
package include

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Patterns are lines as in a .gitignore at the top of the checkout. A later one beats an earlier.
type Patterns []string

// instructions are what DSH reads of a project before it starts work.
var instructions = Patterns{"AGENTS.md", "AGENTS.local.md", "CLAUDE.md", "CLAUDE.local.md", "/.dsh/skills", "/.agents/skills"}

// NewPatterns joins DSH's instruction files, the lines of .worktreeinclude and a caller's patterns.
// The task's folder is prefix below the top, and folder as the caller spells it.
func NewPatterns(lines, given []string, folder, prefix string) (Patterns, error) {
	patterns := slices.Clone(instructions)
	for _, line := range lines {
		sign, pattern := cutSign(line)
		if pattern != "" {
			patterns = append(patterns, sign+anchorDot(pattern))
		}
	}
	for _, line := range Split(given) {
		sign, pattern := cutSign(line)
		if pattern == "" {
			continue
		}
		readings, err := readings(pattern, folder, prefix)
		if err != nil {
			return nil, err
		}
		for _, reading := range readings {
			patterns = append(patterns, sign+reading)
		}
	}
	return patterns, nil
}

// listItem matches up to a comma that is outside braces and brackets.
var listItem = regexp.MustCompile(`(?:\{[^}]*\}|\[[^\]]*\]|\\.|[^,])+`)

// Split takes apart the lists that people and models write as one text, in lines or with commas.
// A line with commas is kept too, since a file's name may have one.
func Split(written []string) (patterns []string) {
	for line := range strings.Lines(strings.Join(written, "\n")) {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		patterns = append(patterns, line)
		for _, item := range listItem.FindAllString(line, -1) {
			if item != line {
				patterns = append(patterns, strings.TrimSpace(item))
			}
		}
	}
	return patterns
}

func cutSign(line string) (sign, pattern string) {
	pattern = strings.TrimSpace(line)
	if strings.HasPrefix(pattern, "#") {
		return "", ""
	}
	pattern = filepath.ToSlash(pattern)
	if strings.HasPrefix(pattern, "!") {
		return "!", pattern[1:]
	}
	return "", pattern
}

// anchorDot turns ./name, which git would match with nothing, into /name.
func anchorDot(pattern string) string {
	if strings.HasPrefix(pattern, "./") {
		return pattern[1:]
	}
	return pattern
}

// readings lists what a caller may mean: a path counts from the task's folder or from the top.
func readings(pattern, folder, prefix string) ([]string, error) {
	name := strings.TrimSuffix(pattern, "/")
	if !strings.Contains(name, "/") && name != ".." && name != "." {
		return []string{pattern}, nil
	}
	top := filepath.Join(folder, strings.Repeat("../", strings.Count(prefix, "/")))
	rel, err := filepath.Rel(top, name)
	if err == nil && filepath.IsLocal(rel) {
		return []string{"/" + filepath.ToSlash(rel)}, nil
	}
	own := path.Join(prefix, strings.TrimPrefix(name, "/"))
	climbsOut := own == ".." || strings.HasPrefix(own, "../")
	if climbsOut || strings.HasPrefix(name, "~/") || isOutside(top, name) {
		return nil, fmt.Errorf("include reaches nothing outside the checkout, and %q lies there. Leave it out", pattern)
	}
	if own == "." {
		return []string{"*"}, nil
	}
	return []string{"/" + own + pattern[len(name):], pattern}, nil
}

// isOutside tells /etc/ssl, a path of this machine, from /build, a pattern anchored at the top.
func isOutside(top, name string) bool {
	first, _, isDeep := strings.Cut(strings.TrimPrefix(name, "/"), "/")
	isOnMachine := filepath.IsAbs(name) && isDeep && exists(path.Dir(name))
	isInCheckout := exists(filepath.Join(top, first))
	return filepath.VolumeName(name) != "" || isOnMachine && !isInCheckout
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

// From returns the patterns of the repository in a folder, such as a submodule, as they read from the top.
func (p Patterns) From(folder string) Patterns {
	if folder == "" {
		return p
	}
	var moved Patterns
	for _, line := range p {
		sign, pattern := cutSign(line)
		isAnchored := strings.Contains(strings.TrimSuffix(pattern, "/"), "/")
		if isAnchored {
			pattern = Literal(folder) + strings.TrimPrefix(pattern, "/")
		}
		moved = append(moved, sign+pattern)
	}
	return moved
}

// Literal is the pattern that matches one path and no other.
func Literal(path string) string {
	return "/" + strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?", "\r", "?").Replace(path)
}
