package worktree

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"
)

// safePath reports whether a slash-separated path stays below its folder and
// clear of everything that some file system takes for ".git".
func safePath(path string) bool {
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

// within reports whether path is folder or lies below it. All lies within "".
func within(path, folder string) bool {
	folder = strings.TrimSuffix(folder, "/")
	rest, ok := strings.CutPrefix(path, folder)
	return folder == "" || ok && (rest == "" || rest[0] == '/')
}

// below returns path relative to folder, with slashes, if it lies within it.
func below(folder, path string) (string, bool) {
	rel, err := filepath.Rel(folder, path)
	return filepath.ToSlash(rel), err == nil && filepath.IsLocal(rel)
}

// spelledOnDisk corrects the case of a path below root, which macOS accepts
// in any spelling and git in one.
func spelledOnDisk(root, path string) string {
	names := strings.Split(path, "/")
	for i, name := range names {
		entries, _ := os.ReadDir(root)
		for _, entry := range entries {
			if entry.Name() == name {
				names[i] = name
				break
			}
			if strings.EqualFold(entry.Name(), name) {
				names[i] = entry.Name()
			}
		}
		root = filepath.Join(root, names[i])
	}
	return strings.Join(names, "/")
}

// A rawPath survives JSON even if it is not UTF-8.
type rawPath string

func (p rawPath) MarshalText() ([]byte, error) { return strconv.AppendQuote(nil, string(p)), nil }

func (p *rawPath) UnmarshalText(text []byte) error {
	path, err := strconv.Unquote(string(text))
	*p = rawPath(path)
	return err
}
