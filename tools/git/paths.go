package git

import (
	"path/filepath"
	"strings"
	"unicode"
)

// SafePath reports whether a slash-separated path stays below its folder and
// clear of everything that some file system takes for ".git".
func SafePath(path string) bool {
	if !filepath.IsLocal(path) {
		return false
	}
	for name := range strings.SplitSeq(path, "/") {
		if name == "" || name == "." || name == ".." {
			return false
		}
		for part := range strings.SplitSeq(name, `\`) {
			part, _, _ = strings.Cut(strings.Map(dropInvisible, part), ":")
			part = strings.TrimRight(part, ". ")
			if strings.EqualFold(part, ".git") || strings.EqualFold(part, "git~1") {
				return false
			}
		}
	}
	return true
}

func dropInvisible(r rune) rune {
	if r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) {
		return -1
	}
	return r
}
