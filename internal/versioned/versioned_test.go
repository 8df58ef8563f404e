package versioned

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

type note struct {
	Header
	Text string    `json:"text"`
	At   time.Time `json:"at,omitzero"`
}

var notes = Format{Version: 2, Strict: true}

func fileWith(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "note.json")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestWhatIsWrittenIsRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "note.json")
	var got note
	if err := notes.Read(path, &got); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file: %v", err)
	}
	err := errors.Join(notes.Write(path, &note{Text: "<a>"}), notes.Read(path, &got))
	text, _ := os.ReadFile(path)
	if err != nil || got.Text != "<a>" || string(text) != `{"version":2,"text":"<a>"}`+"\n" {
		t.Errorf("read %+v from %s: %v", got, text, err)
	}
}

func TestALaterVersionIsNeitherReadNorOverwritten(t *testing.T) {
	for _, text := range []string{`{"version":3}`, `{"at":"soon","text":[],"more":1,"version":3}`, "\ufeff{\"version\": 3}\r\n"} {
		path := fileWith(t, text)
		for _, err := range []error{notes.Read(path, &note{}), notes.Write(path, &note{})} {
			if !errors.Is(err, ErrNewer) {
				t.Errorf("%s: %v", text, err)
			}
		}
		if now, _ := os.ReadFile(path); string(now) != text {
			t.Errorf("%s became %s", text, now)
		}
	}
}

func TestADamagedFileIsNotQuotedAndCanBeReplaced(t *testing.T) {
	for _, text := range []string{"", "\xff\x00", `{}`, `{"version":1}`, `{"version":2,"secret":1}`, `{"version":2,"at":"secret"}`, `{"version":2}}`} {
		path := fileWith(t, text)
		if err := notes.Read(path, &note{}); !IsDamaged(err) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: %v", text, err)
		}
		if err := errors.Join(notes.Write(path, &note{}), notes.Read(path, &note{})); err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		if info, _ := os.Stat(path); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
			t.Errorf("the new file has mode %v", info.Mode())
		}
	}
}
