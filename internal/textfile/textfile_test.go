package textfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRead(t *testing.T) {
	const refused = "(refused)"
	path := filepath.Join(t.TempDir(), "file.txt")
	if _, err := Read(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
	for name, c := range map[string]struct{ data, want string }{
		"empty":               {"", ""},
		"UTF-8":               {"修 é\r\n", "修 é\r\n"},
		"UTF-8 with a mark":   {"\xef\xbb\xbf修", "修"},
		"UTF-16LE":            {"\xff\xfe\xee\x4fa\x00\x3d\xd8\x00\xde", "修a😀"},
		"UTF-16BE":            {"\xfe\xff\x4f\xee\x00a", "修a"},
		"long":                {"\xff\xfe" + strings.Repeat("\xee\x4f", 9000), strings.Repeat("修", 9000)},
		"GBK":                 {"\xd0\xde\xb8\xb4", refused},
		"Latin-1 with a mark": {"\xef\xbb\xbfcaf\xe9", refused},
		"UTF-16 with no mark": {"a\x00b\x00", refused},
		"UTF-32":              {"\xff\xfe\x00\x00a\x00\x00\x00", refused},
	} {
		if err := os.WriteFile(path, []byte(c.data), 0o600); err != nil {
			t.Fatal(err)
		}
		text, err := Read(path)
		if errors.Is(err, ErrEncoding) && strings.HasPrefix(err.Error(), path) {
			text = []byte(refused)
		}
		if string(text) != c.want {
			t.Errorf("%s: got %q, %v", name, text, err)
		}
	}
}
