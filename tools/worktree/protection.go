package worktree

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"dshbridge/tools/git"
	"dshbridge/tools/worktree/include"
)

// A Protection names the files that a task must not change: patterns as in .gitignore, from the top
// of the checkout, each with a slash or !/ in front.
type Protection []string

// ParseProtection reads patterns that were written for a folder. It refuses one that git would take to match nothing.
func ParseProtection(folder string, written []string) (patterns Protection, err error) {
	t := &Tree{Source: folder}
	_, _ = t.findCheckout() // Start says why a folder is not tracked
	for _, text := range include.Split(written) {
		if !isPattern(text) {
			return nil, fmt.Errorf("protect has %q, which is no pattern. Write it as in .gitignore, such as tests/ or *_test.go", text)
		}
		bare := strings.TrimPrefix(text, "!")
		sign := strings.TrimSuffix(text, bare)
		for _, reading := range t.patternReadings(bare) {
			for _, pattern := range expandBraces(reading) {
				patterns = append(patterns, sign+path.Join("/", include.Literal(t.Prefix), pattern))
			}
		}
	}
	return patterns, nil
}

// posixClass is what git's patterns have beyond those of path.Match.
var posixClass = regexp.MustCompile(`\[:(alnum|alpha|blank|cntrl|digit|graph|lower|print|punct|space|upper|xdigit):\]`)

func isPattern(text string) bool {
	plain := posixClass.ReplaceAllString(filepath.ToSlash(text), "x")
	_, err := path.Match(strings.ReplaceAll(plain, "-", "x"), "")
	return err == nil && text != "!" && !strings.Contains(plain, "[[:")
}

// alwaysProtected, at the top of the checkout, would set up the next task.
var alwaysProtected = []string{".dshbridge.yaml", ".worktreeinclude"}

// A rule is one reading of a pattern.
type rule struct {
	pattern string
	negated bool
}

var openBracket = regexp.MustCompile(`\\?\[`)

func (p Protection) rules() (rules []rule) {
	for _, pattern := range p {
		pattern, negated := strings.CutPrefix(pattern, "!")
		rules = append(rules, rule{pattern, negated})
		literal := openBracket.ReplaceAllLiteralString(pattern, `\[`) // a folder can be named [id], as in Next.js
		if literal != pattern {
			rules = append(rules, rule{literal, negated})
		}
	}
	return rules
}

// patternReadings lists what a pattern may mean below the task's folder.
func (t *Tree) patternReadings(pattern string) []string {
	for _, folder := range []string{t.Source, filepath.Join(t.Root, t.Prefix)} {
		rest, isInside := below(folder, pattern)
		if isInside && filepath.IsAbs(pattern) {
			return []string{rest}
		}
	}
	pattern = filepath.ToSlash(pattern)
	readings := []string{pattern}
	if !strings.Contains(strings.TrimSuffix(pattern, "/"), "/") {
		readings[0] = "**/" + pattern
	}
	// A path from the top of the checkout, as git prints them, would protect nothing.
	rest, isFromTop := strings.CutPrefix(strings.TrimPrefix(pattern, "/"), t.Prefix)
	if isFromTop && t.Prefix != "" {
		readings = append(readings, cmp.Or(rest, "*"))
	}
	return readings
}

// expandBraces serves *.{js,ts}, which .gitignore lacks. Taken as it stands, it would protect nothing.
func expandBraces(pattern string) (expanded []string) {
	before, rest, _ := strings.Cut(pattern, "{")
	choices, after, closed := strings.Cut(rest, "}")
	if !closed || !strings.Contains(choices, ",") || strings.Count(pattern, ",") > 20 {
		return []string{pattern}
	}
	for choice := range strings.SplitSeq(choices, ",") {
		expanded = append(expanded, expandBraces(before+choice+after)...)
	}
	return expanded
}

// protectedAmong picks paths by the last rule that matches them, or a folder above them.
// Git would let no rule free a file in such a folder, so it is asked for each sign apart.
func (t *Tree) protectedAmong(ctx context.Context, rules []rule, paths []string) ([]string, error) {
	isProtected := map[string]bool{}
	for len(rules) > 0 {
		negated := rules[0].negated
		var patterns []string
		for len(rules) > 0 && rules[0].negated == negated {
			patterns = append(patterns, rules[0].pattern)
			rules = rules[1:]
		}
		matched, err := git.Match(ctx, t.Dir, patterns, paths)
		if err != nil {
			return nil, err
		}
		for path := range matched {
			isProtected[path] = !negated
		}
	}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return !isProtected[path] && !slices.Contains(alwaysProtected, path)
	}), nil
}

// namedAmong picks the unlisted paths that a rule names itself, and adds where it leads inside them, up to
// its first wildcard. To lie in a folder that matches is not enough: tests/ is not meant for tests/__pycache__.
func (t *Tree) namedAmong(ctx context.Context, rules []rule, unlisted []string) ([]string, error) {
	named := map[string]bool{}
	var asked []string
	for _, name := range unlisted {
		asked = append(asked, name, path.Dir(strings.TrimSuffix(name, "/")))
		named[name] = slices.Contains(alwaysProtected, name)
	}
	asked = slices.DeleteFunc(union(asked, nil), func(name string) bool { return name == "." })
	for _, r := range rules {
		if r.negated {
			continue
		}
		matched, err := git.Match(ctx, t.Dir, []string{trailingStars.ReplaceAllString(r.pattern, "")}, asked)
		if err != nil {
			return nil, err
		}
		plain := r.pattern[1:]
		wildcard := strings.IndexAny(plain, `*?[\`)
		if wildcard >= 0 {
			plain = path.Dir(plain[:wildcard])
		}
		for _, name := range unlisted {
			bare, isFolder := strings.CutSuffix(name, "/")
			if matched[bare] && !matched[path.Dir(bare)] {
				named[name] = true
			} else if isFolder && within(plain, name) {
				named[plain] = true
			}
		}
	}
	maps.DeleteFunc(named, func(_ string, isNamed bool) bool { return !isNamed })
	return slices.Sorted(maps.Keys(named)), nil
}

var trailingStars = regexp.MustCompile(`(/\*+)+$`)
