// Package configfile changes single values in another program's JSON, TOML or YAML file. The rest
// of the text stays as it is, with its comments, order, layout and line ends.
package configfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"dshbridge/internal/atomicfile"
	"dshbridge/internal/textfile"
)

// A table is a decoded object, whatever its keys are: they belong to the other program.
type table = map[string]any

type format interface {
	decode(text string) (table, error)
	// rewrite makes a text with LF line ends agree with wanted at the path. If wanted has nothing there, it deletes.
	rewrite(text string, path []string, wanted table) (string, error)
}

// A File is a configuration in memory.
type File struct {
	path     string
	format   format
	original string // on disk
	text     string
	values   table
}

// Empty returns a file with nothing in it. Its extension gives the format: JSON, with or without
// comments, unless it is .toml or .yaml.
func Empty(path string) *File {
	f := &File{path: path, format: jsonFormat{}}
	switch filepath.Ext(path) {
	case ".toml":
		f.format = tomlFormat{}
	case ".yaml":
		f.format = yamlFormat{}
	}
	return f
}

// Read returns an Empty file if there is none.
func Read(path string) (*File, error) {
	f := Empty(path)
	data, err := textfile.Read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	f.original = string(data)
	f.text = f.original
	if f.values, err = f.format.decode(f.text); err != nil {
		return nil, fmt.Errorf("%s has a syntax error, which must be mended first: %w", path, err)
	}
	return f, nil
}

// Path is where the file is.
func (f *File) Path() string { return f.path }

// Text is what Save would write.
func (f *File) Text() string { return f.text }

// Changed reports whether there is something to save.
func (f *File) Changed() bool { return f.text != f.original }

// Get returns the decoded value at a path, or nil.
func (f *File) Get(path ...string) any { return lookup(f.values, path) }

// Set puts a value at a path, and nil deletes what is there. The new text must decode to the old
// values with just that change, or else the file stays as it was.
func (f *File) Set(value any, path ...string) error {
	wanted, err := with(f.values, path, value)
	if err != nil {
		return fmt.Errorf("%s: %w", f.path, err)
	}
	if literal(wanted) == literal(f.values) {
		return nil
	}
	text, err := f.format.rewrite(withLF(f.text), path, wanted)
	if err == nil {
		text = withEndsOf(f.text, text)
		if got, err := f.format.decode(text); err == nil && literal(withoutEmpty(got)) == literal(withoutEmpty(wanted)) {
			f.text, f.values = text, got
			return nil
		}
	}
	return fmt.Errorf("%s is written in a form in which %s cannot be changed alone", f.path, strings.Join(path, "."))
}

// Save is Replace, unless the file has changed since it was read.
func (f *File) Save(private bool) error {
	if now, _ := textfile.Read(f.path); string(now) != f.original {
		return fmt.Errorf("another program has just changed %s: try again", f.path)
	}
	return Replace(f.path, f.Text(), private)
}

// Replace writes a whole file at once, or the one that it links to. A private file loses others' access.
func Replace(path, text string, private bool) error {
	if _, err := os.Lstat(path); err == nil {
		link := path
		if path, err = filepath.EvalSymlinks(link); err != nil {
			return fmt.Errorf("%s is a broken link, which must be mended or deleted first: %w", link, err)
		}
		if private { // The new file takes the old one's mode.
			if err := os.Chmod(path, 0o600); err != nil {
				return err
			}
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(path, []byte(text))
}

// Backup writes the text as it was read to a new private file beside it, and returns that one's path.
func (f *File) Backup() (string, error) {
	backup, err := os.CreateTemp(filepath.Dir(f.path), filepath.Base(f.path)+".before-dshbridge-*")
	if err != nil {
		return "", err
	}
	_, err = backup.WriteString(f.original)
	return backup.Name(), errors.Join(err, backup.Close())
}

func lookup(value any, path []string) any {
	for _, key := range path {
		parent, _ := value.(table)
		value = parent[key]
	}
	return value
}

// with returns a copy of parent that has the value at the path.
func with(parent table, path []string, value any) (table, error) {
	key := path[0]
	if len(path) > 1 {
		child, ok := parent[key].(table)
		if !ok && value == nil {
			return parent, nil
		}
		if !ok && parent[key] != nil {
			return nil, fmt.Errorf("%s should hold keys and values, but holds something else", key)
		}
		var err error
		if value, err = with(child, path[1:], value); err != nil {
			return nil, err
		}
	}
	changed := table{}
	maps.Copy(changed, parent)
	if changed[key] = value; value == nil {
		delete(changed, key)
	}
	return changed, nil
}

// withoutEmpty drops the tables that hold nothing, since in TOML a table can go with its last key.
func withoutEmpty(parent table) table {
	kept := table{}
	for key, value := range parent {
		if child, ok := value.(table); !ok {
			kept[key] = value
		} else if child = withoutEmpty(child); len(child) > 0 {
			kept[key] = child
		}
	}
	return kept
}

// literal writes a value on one line. For text, numbers and lists of them, all three formats read it.
func literal(value any) string {
	switch value := value.(type) {
	case []string:
		return "[" + joinLiterals(value) + "]"
	case []any:
		return "[" + joinLiterals(value) + "]"
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(value) != nil { // YAML and TOML have more kinds of keys and numbers.
		return fmt.Sprint(value)
	}
	return strings.TrimSpace(text.String())
}

func joinLiterals[T any](values []T) string {
	items := make([]string, len(values))
	for i, value := range values {
		items[i] = literal(value)
	}
	return strings.Join(items, ", ")
}
