package git

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"dshbridge/tools/internal/disk"
)

// BigFileThreshold is the size above which git streams a file, and calls it binary.
// The configuration in a Repo's Dir must give it as core.bigFileThreshold.
const BigFileThreshold = 64 << 20

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

// streaming runs commands for which the big files among paths are not text, if they have no line ends to convert.
// Under a rule such as text=auto, git would bring all of such a file into memory to find that out.
func (g Repo) streaming(paths []string, run func(Repo) error) error {
	var rules string
	for _, path := range paths {
		name := filepath.Join(g.Tree, path)
		info, err := os.Lstat(name)
		isBig := err == nil && info.Mode().IsRegular() && info.Size() > BigFileThreshold
		if isBig && !isTextWithCR(name) {
			rules += "\n" + Quote("/"+globEscaper.Replace(path)) + " -text"
		}
	}
	if rules == "" {
		return run(g)
	}
	// Only the attributes in a git directory overrule those of the working tree, and others may be using Dir.
	dir, err := os.MkdirTemp(g.Dir, "streaming")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	err = disk.WriteFiles(dir, map[string]string{
		"HEAD":            "ref: refs/heads/main\n",
		"refs/":           "",
		"config":          disk.ReadSmall(filepath.Join(g.Dir, "config")),
		"info/attributes": disk.ReadSmall(filepath.Join(g.Dir, "info", "attributes")) + rules + "\n",
	})
	if err != nil {
		return err
	}
	shared, _ := fs.Glob(os.DirFS(g.Dir), "sharedindex.*") // the other part of a split index
	for _, name := range shared {
		if err := LinkOrCopy(filepath.Join(g.Dir, name), filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	g.Dir = dir
	return run(g)
}

// isTextWithCR is true, too, for a file that cannot be read.
func isTextWithCR(name string) bool {
	data, err := disk.FileData(os.OpenFile, name)
	if err != nil {
		return true
	}
	var scan textScan
	_, err = data.WriteTo(&scan)
	return !errors.Is(err, errBinary) && (scan.hasCR || err != nil)
}

var errBinary = errors.New("the file is binary")

// A textScan fails at the first NUL.
type textScan struct{ hasCR bool }

func (s *textScan) Write(piece []byte) (int, error) {
	if bytes.IndexByte(piece, 0) >= 0 {
		return 0, errBinary
	}
	s.hasCR = s.hasCR || bytes.IndexByte(piece, '\r') >= 0
	return len(piece), nil
}
