package include

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"dshbridge/tools/internal/disk"
)

// A Redirect points what leads into a checkout at a copy of it. Without that, a build in the copy
// would compile and test the user's files.
type Redirect struct {
	checkout, copied string
	spellings        []spelling
	aliases          sync.Map // by path, whether it leads to the checkout through links
	environments     sync.Map // by name, whether a folder at the checkout's top is a Python environment
}

// A spelling is the path of the checkout as some kind of file writes it, and that of the copy.
type spelling struct{ checkout, copied []byte }

// escapes are the ways in which files write a path.
var escapes = []*strings.Replacer{
	strings.NewReplacer(),
	strings.NewReplacer(`\`, `/`),
	strings.NewReplacer(`\`, `\\`),                      // JSON and source code
	strings.NewReplacer(`\`, `/`, " ", `\ `),            // make and shells
	strings.NewReplacer(`\`, `/`, " ", "%20"),           // URLs
	strings.NewReplacer(`\`, `/`, " ", "$ ", ":", "$:"), // ninja
	strings.NewReplacer(" ", "$ ", ":", "$:"),
}

// NewRedirect takes the tops of a checkout, with links resolved, and of its copy.
// Otherwise is the checkout's top as the user spells it.
func NewRedirect(checkout, otherwise, copied string) *Redirect {
	r := &Redirect{checkout: checkout, copied: copied}
	for _, top := range []string{checkout, otherwise} {
		if !r.isCheckout(top) {
			continue
		}
		for _, escape := range escapes {
			written := []byte(escape.Replace(top))
			isKnown := slices.ContainsFunc(r.spellings, func(s spelling) bool { return bytes.Equal(s.checkout, written) })
			if !isKnown {
				r.spellings = append(r.spellings, spelling{written, []byte(escape.Replace(copied))})
			}
		}
	}
	return r
}

func (r *Redirect) isCheckout(path string) bool {
	return remembered(&r.aliases, path, func() bool {
		resolved, _ := filepath.EvalSymlinks(path)
		return resolved == r.checkout
	})
}

func remembered(answers *sync.Map, question string, find func() bool) bool {
	answer, isKnown := answers.Load(question)
	if !isKnown {
		answer = find()
		answers.Store(question, answer)
	}
	return answer == true
}

// Link returns the target for the copy of the link at name, a full path in the checkout.
// One into the checkout points into the copy. Any other points where it did.
func (r *Redirect) Link(name, target string) string {
	folder := filepath.Dir(name)
	if !filepath.IsAbs(target) {
		own, _ := filepath.Rel(r.checkout, folder)
		if filepath.IsLocal(filepath.Join(own, target)) {
			return target
		}
		target = filepath.Join(folder, target)
	}
	inside, isInside := Inside(r.checkout, target)
	if !isInside {
		return target
	}
	relative, _ := filepath.Rel(folder, filepath.Join(r.checkout, inside))
	return relative
}

// Inside returns where a full path lies in the checkout, if it leads there.
// It may do so through links, and its end need not exist.
func Inside(checkout, path string) (string, bool) {
	rest := ""
	for path = filepath.Clean(path); path != filepath.Dir(path); path = filepath.Dir(path) {
		resolved, err := filepath.EvalSymlinks(path)
		inside, _ := filepath.Rel(checkout, resolved)
		if err == nil && filepath.IsLocal(inside) {
			return filepath.Join(inside, rest), true
		}
		rest = filepath.Join(filepath.Base(path), rest)
	}
	return "", false
}

// A mention is a place where a text names the checkout.
type mention struct {
	start, end int
	copied     []byte
}

// Text returns text with the copy's path in the place of the checkout's.
func (r *Redirect) Text(text []byte) []byte {
	var result []byte
	done := 0
	for _, m := range r.mentions(text) {
		if m.start >= done {
			result = append(result, text[done:m.start]...)
			result = append(result, m.copied...)
			done = m.end
		}
	}
	return append(result, text[done:]...)
}

// mentions lists the paths to the checkout in a text, in order.
func (r *Redirect) mentions(text []byte) (found []mention) {
	for _, s := range r.spellings {
		for _, start := range indexes(text, s.checkout) {
			end := start + len(s.checkout)
			if beginsPath(text, start) && r.endsTop(text, end) {
				found = append(found, mention{start, end, s.copied})
			}
		}
	}
	// The build may have been set up through a link above the checkout, as /tmp is on macOS.
	if runtime.GOOS != "windows" {
		name := []byte("/" + filepath.Base(r.checkout))
		for _, at := range indexes(text, name) {
			start := pathStart(text, at)
			end := at + len(name)
			isURL := bytes.HasPrefix(text[start:], []byte("//"))
			if !isURL && beginsPath(text, start) && r.endsTop(text, end) && r.isCheckout(string(text[start:end])) {
				found = append(found, mention{start, end, []byte(r.copied)})
			}
		}
	}
	slices.SortStableFunc(found, func(a, b mention) int { return a.start - b.start })
	return found
}

// isShort reports whether the checkout's path is one like /app, which turns up by chance.
func (r *Redirect) isShort() bool { return filepath.Dir(r.checkout) == "/" }

// isNamedIn is for binary files, whose strings may have nothing between them.
func (r *Redirect) isNamedIn(data []byte, found kind) bool {
	for _, s := range r.spellings {
		for _, start := range indexes(data, s.checkout) {
			if found == kindCompiled || !r.isShort() && r.endsTop(data, start+len(s.checkout)) {
				return true
			}
		}
	}
	return len(r.mentions(data)) > 0
}

// buildFiles are where CMake, Meson and configure note the source of a build folder.
var buildFiles = []string{"CMakeCache.txt", "build.ninja", "config.status"}

// IsOutsideBuild reports whether a path leads out of the checkout, to a folder in which the checkout is built.
func (r *Redirect) IsOutsideBuild(path string) bool {
	for _, name := range buildFiles {
		text := []byte(disk.ReadSmall(filepath.Join(path, name)))
		if len(text) == 0 {
			continue
		}
		folder, _ := filepath.EvalSymlinks(path)
		_, isInside := Inside(r.checkout, folder)
		relative, _ := filepath.Rel(folder, r.checkout)
		namesCheckout := len(r.mentions(text)) > 0 || bytes.Contains(text, []byte(filepath.ToSlash(relative)+"/"))
		if !isInside && namesCheckout && !isSource(folder) {
			return true
		}
	}
	return false
}

// isSource reports whether a folder is a project of its own, though it may be built in place.
func isSource(folder string) bool {
	return exists(filepath.Join(folder, ".git")) || exists(filepath.Join(folder, "CMakeLists.txt"))
}

func indexes(text, part []byte) (found []int) {
	for done := 0; ; {
		at := bytes.Index(text[done:], part)
		if at < 0 {
			return found
		}
		found = append(found, done+at)
		done += at + 1
	}
}

func isNameByte(b byte) bool {
	isLetter := 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || b >= 0x80
	return isLetter || '0' <= b && b <= '9' || strings.IndexByte("-_.+~", b) >= 0
}

const maxPathBytes = 1024

// wordStart goes back from a position over names and slashes.
func wordStart(text []byte, at int) int {
	limit := max(0, at-maxPathBytes)
	for at > limit && (isNameByte(text[at-1]) || text[at-1] == '/') {
		at--
	}
	return at
}

// pathStart finds the first slash of the path that has one at a position.
func pathStart(text []byte, slash int) int {
	start := wordStart(text, slash)
	start += bytes.IndexByte(text[start:], '/')
	if bytes.HasPrefix(text[start:slash], []byte("///")) {
		return start + len("//") // of file://
	}
	return start
}

// beginsPath tells a full path, also in -I/path or file:///path, from the end of a longer one.
func beginsPath(text []byte, start int) bool {
	lead := text[wordStart(text, start):start]
	isOption := bytes.HasPrefix(lead, []byte("-")) && !bytes.ContainsAny(lead, "/.")
	return isOption || len(bytes.Trim(lead, "/")) == 0
}

// endsTop tells the checkout's path from that of shop-old beside it. A path into a Python
// environment does not count either, since the copy has none.
func (r *Redirect) endsTop(text []byte, end int) bool {
	rest := text[end:]
	if len(rest) == 0 || !os.IsPathSeparator(rest[0]) {
		return len(rest) == 0 || !isNameByte(rest[0])
	}
	rest = bytes.TrimLeft(rest, `/\`)
	length := 0
	for length < len(rest) && isNameByte(rest[length]) {
		length++
	}
	return length == 0 || !r.hasEnvironment(string(rest[:length]))
}

func (r *Redirect) hasEnvironment(name string) bool {
	return remembered(&r.environments, name, func() bool { return IsEnvironment(filepath.Join(r.checkout, name)) })
}

// IsEnvironment reports whether a folder is a Python virtual environment, or one of conda's.
func IsEnvironment(folder string) bool {
	return exists(filepath.Join(folder, "pyvenv.cfg")) || exists(filepath.Join(folder, "conda-meta"))
}
