package include

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Matcher has git say which of the paths, taken as files, some .gitignore lines match.
type Matcher func(patterns, paths []string) (map[string]bool, error)

// Git is asked about a folder through two made-up files in it, which no pattern of the user's can match by name.
const (
	probeWhole  = ".dshbridge-whole"  // matches if a pattern matches the folder
	probeSearch = ".dshbridge-search" // matches if a pattern leads through the folder
)

// Choose returns, sorted, what the patterns match in or among the ignored paths of the repository at dir.
// For a submodule, place is where that lies in the checkout. A folder ends in a slash, and so does place.
//
// An ignored folder is searched only if a pattern names it: .env is not to bring each .env in node_modules.
func (p Patterns) Choose(dir, place string, ignored []string, match Matcher) ([]string, error) {
	rules := slices.Concat(p, []string{"!" + probeWhole, "!" + probeSearch}, p.searchRules())
	var chosen []string
	for level := ignored; len(level) > 0; {
		var asked []string
		for _, path := range level {
			if strings.HasSuffix(path, "/") {
				asked = append(asked, place+path+probeWhole, place+path+probeSearch)
			} else {
				asked = append(asked, place+path)
			}
		}
		matched, err := match(rules, asked)
		if err != nil {
			return nil, err
		}
		var deeper []string
		for _, path := range level {
			switch {
			case matched[place+path], matched[place+path+probeWhole]:
				chosen = append(chosen, path)
			case matched[place+path+probeSearch]:
				deeper = append(deeper, children(dir, path)...)
			}
		}
		level = deeper
	}
	slices.Sort(chosen)
	return chosen, nil
}

// searchRules match probeSearch in each folder that a pattern leads through: a and a/b for a/b/c.
func (p Patterns) searchRules() (rules []string) {
	for _, pattern := range p {
		if strings.HasPrefix(pattern, "!") {
			continue
		}
		pattern = strings.TrimSuffix(pattern, "/")
		if strings.HasSuffix(pattern, "/**") {
			pattern += "/*"
		}
		for i, char := range pattern {
			namesFolder := char == '/' && i > 0 && strings.TrimPrefix(pattern[:i], "/") != "**"
			if namesFolder {
				rules = append(rules, pattern[:i]+"/"+probeSearch)
			}
		}
	}
	return rules
}

func children(dir, folder string) (paths []string) {
	entries, _ := os.ReadDir(filepath.Join(dir, folder)) // one that cannot be read has nothing to bring
	for _, entry := range entries {
		path := folder + entry.Name()
		if entry.IsDir() {
			path += "/"
		}
		paths = append(paths, path)
	}
	return paths
}
