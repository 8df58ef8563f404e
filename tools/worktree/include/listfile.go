package include

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"dshbridge/internal/textfile"
)

const (
	listFile     = ".worktreeinclude"
	maxListBytes = 64 << 10
)

// ReadList returns the lines of the .worktreeinclude at the top of a checkout, if it has one.
// It follows no link out of the checkout, and does not wait on a pipe.
func ReadList(top string) ([]string, error) {
	name := filepath.Join(top, listFile)
	root, err := os.OpenRoot(top)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	file, err := root.OpenFile(listFile, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("%s must be a readable file inside the checkout: %w", name, err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxListBytes {
		return nil, fmt.Errorf("%s must be a plain file of at most 64 KiB", name)
	}
	data, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}
	text, err := textfile.Decode(name, data)
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' }), err
}
