package released

import (
	"bytes"
	"encoding/base64"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/tools/txtar"

	"dshbridge/conformance/internal/rig"
)

// In an archive, a name that ends in a slash is an empty folder, and these endings say how a file is kept.
const (
	inBase64  = " (base64)"
	noNewline = " (no final newline)"
)

// placeholders are pairs of a name, such as {{home}}, and what it stands for on one machine.
type placeholders [][2]string

func (p placeholders) hide(text string) string {
	for _, pair := range p {
		text = strings.ReplaceAll(text, pair[1], pair[0])
	}
	return text
}

func (p placeholders) fill(text string) string {
	for _, pair := range p {
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	return text
}

// pack archives the user's home, but for its lock files.
func (u user) pack(p placeholders) (files []txtar.File) {
	home := os.DirFS(u.home)
	rig.Must(u.T, fs.WalkDir(home, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || strings.HasSuffix(name, ".lock"):
			return err
		case entry.Name() == "locks":
			return fs.SkipDir
		case entry.IsDir():
			entries, err := fs.ReadDir(home, name)
			if len(entries) == 0 {
				files = append(files, txtar.File{Name: p.hide(name) + "/"})
			}
			return err
		}
		text := u.read(u.home, name)
		switch {
		case !utf8.ValidString(text) || strings.Contains(text, "\x00"):
			if p.hide(text) != text {
				u.Errorf("%s is binary, and holds what belongs to this machine", name)
			}
			name, text = name+inBase64, base64.StdEncoding.EncodeToString([]byte(text))+"\n"
		case !strings.HasSuffix(text, "\n"):
			name, text = name+noNewline, p.hide(text)+"\n"
		default:
			text = p.hide(text)
		}
		files = append(files, txtar.File{Name: p.hide(name), Data: []byte(text)})
		return nil
	}))
	return files
}

// pathInJSON matches a whole string, and not a path that is quoted inside one.
var pathInJSON = regexp.MustCompile(`"\{\{home\}\}[^"\\]*"`)

func (u user) unpack(files []txtar.File, p placeholders) {
	for _, file := range files {
		name, data := p.fill(file.Name), file.Data
		if strings.HasSuffix(name, "/") {
			rig.Must(u.T, os.MkdirAll(u.path(name), 0o700))
			continue
		}
		if name, binary := strings.CutSuffix(name, inBase64); binary {
			data, err := base64.StdEncoding.DecodeString(string(data))
			rig.Must(u.T, err)
			u.write(u.home, name, string(data))
			continue
		}
		name, cut := strings.CutSuffix(name, noNewline)
		if cut {
			data = bytes.TrimSuffix(data, []byte("\n"))
		}
		text := string(data)
		if strings.HasSuffix(name, ".json") { // Windows has backslashes there, and slashes in git's files.
			text = pathInJSON.ReplaceAllStringFunc(text, func(path string) string {
				return rig.JSON(filepath.FromSlash(p.fill(strings.Trim(path, `"`))))
			})
		}
		u.write(u.home, name, p.fill(text))
	}
}
