package token

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"dshbridge/dsh/dshtest/need"

	"dshbridge/internal/versioned"
)

const chosen = "chosen-0123456789"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func current(t *testing.T, s Store) Token {
	t.Helper()
	token, err := s.Current()
	must(t, err)
	return token
}

func expect(t *testing.T, s Store, want Token) {
	t.Helper()
	if got := current(t, s); got != want {
		t.Errorf("token = %v, want %v", got, want)
	}
}

func TestPrecedence(t *testing.T) {
	plain := Store{Dir: filepath.Join(t.TempDir(), "state")}
	withVariable := Store{Dir: plain.Dir, Environment: " from-the-variable\r\n"}
	generated := current(t, plain)
	must(t, check(generated.Value, MinLength))
	expect(t, Store{Dir: plain.Dir, Environment: " "}, Token{generated.Value, SourceGenerated})
	expect(t, withVariable, Token{"from-the-variable", SourceEnvironment})

	must(t, plain.Set(chosen))
	expect(t, withVariable, Token{chosen, SourceSet})

	must(t, plain.Reset())
	expect(t, withVariable, Token{"from-the-variable", SourceEnvironment})
	expect(t, plain, generated)
}

func TestARotatedTokenDoesNotComeBack(t *testing.T) {
	s := Store{Dir: t.TempDir()}
	leaked := current(t, s).Value
	rotated, err := s.Rotate()
	must(t, err)
	expect(t, Store{Dir: s.Dir, Environment: chosen}, Token{rotated, SourceSet})
	must(t, s.Reset())
	if got := current(t, s).Value; got == leaked || got == rotated {
		t.Errorf("an earlier token is in force again")
	}
}

func TestPastedTokensAreTheSameToken(t *testing.T) {
	for _, pasted := range []string{chosen + "\n", chosen + "\r\n", "  " + chosen + "\t", "\uFEFF" + chosen + "\r\n", "\u00a0" + chosen + "\u3000"} {
		s := Store{Dir: t.TempDir()}
		must(t, s.Set(pasted))
		expect(t, s, Token{chosen, SourceSet})
	}
}

func TestUnfitTokensAreRefused(t *testing.T) {
	s := Store{Dir: t.TempDir()}
	must(t, s.Set(chosen))
	for _, value := range []string{"", "fifteen-letters", "two words 0123456789", chosen + "\r\nX: y", chosen + "令牌", chosen + "\x00", strings.Repeat("x", maxLength+1)} {
		if err := s.Set(value); !errors.Is(err, ErrInvalid) || strings.Contains(err.Error(), chosen) {
			t.Errorf("Set(%.30q) = %v", value, err)
		}
	}
	expect(t, s, Token{chosen, SourceSet})

	if _, err := (Store{Dir: t.TempDir(), Environment: "two words"}).Current(); err == nil || !strings.Contains(err.Error(), "DSH_MCP_TOKEN") {
		t.Errorf("an unfit variable gives %v", err)
	}
}

func TestADamagedFileGivesNoTokenUntilMended(t *testing.T) {
	for _, content := range []string{"", "{}", "null", chosen, `{"version":1,"set":"` + chosen, `{"version":1,"set":"short"}`, `{"version":1,"generated":7}`, `{"version":1,"sat":"` + chosen + `"}`, `{"version":1}x`} {
		for _, variable := range []string{"", "from-the-variable"} {
			s := Store{Dir: t.TempDir(), Environment: variable}
			must(t, os.WriteFile(s.path(), []byte(content), 0o644))
			if _, err := s.Current(); err == nil || !strings.Contains(err.Error(), "damaged") || strings.Contains(err.Error(), chosen) {
				t.Errorf("%q gives %v", content, err)
			}
			if after, _ := os.ReadFile(s.path()); string(after) != content {
				t.Errorf("%q was rewritten", content)
			}
			must(t, s.Set(chosen))
			expect(t, s, Token{chosen, SourceSet})
			if info, _ := os.Stat(s.path()); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
				t.Errorf("mode = %v", info.Mode())
			}
		}
	}
}

func TestAnUnreadableFileGivesNoToken(t *testing.T) {
	s := Store{Dir: t.TempDir(), Environment: chosen}
	must(t, os.Mkdir(s.path(), 0o700))
	if token, err := s.Current(); err == nil {
		t.Errorf("token = %v", token)
	}
}

func TestABrokenLinkGivesNoToken(t *testing.T) {
	need.Symlinks(t)
	s := Store{Dir: t.TempDir()}
	must(t, os.Symlink("unmounted", s.path()))
	if token, err := s.Current(); err == nil {
		t.Errorf("token = %v", token)
	}
}

func TestANewerFileIsLeftAlone(t *testing.T) {
	s := Store{Dir: t.TempDir()}
	must(t, os.WriteFile(s.path(), []byte(`{"version":2,"set":{}}`), 0o600))
	_, currentErr := s.Current()
	_, rotateErr := s.Rotate()
	for _, err := range []error{currentErr, rotateErr, s.Set(chosen), s.Reset()} {
		if !errors.Is(err, versioned.ErrNewer) {
			t.Errorf("err = %v", err)
		}
	}
}

func TestFirstUsesAgree(t *testing.T) {
	s := Store{Dir: t.TempDir()}
	tokens := make([]Token, 16)
	var group sync.WaitGroup
	for i := range tokens {
		group.Go(func() { tokens[i], _ = s.Current() })
	}
	group.Wait()
	if distinct := slices.Compact(tokens); len(distinct) != 1 || distinct[0] != current(t, s) {
		t.Errorf("tokens = %v", distinct)
	}
}

// Windows refuses to replace a file that is being read, as a server reads this one at each request.
func TestRotatingWhileAServerReads(t *testing.T) {
	s := Store{Dir: t.TempDir(), Environment: "the-token-that-was-replaced"}
	must(t, s.Set(chosen))
	ctx, stop := context.WithCancel(t.Context())
	var server sync.WaitGroup
	server.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
			if token, err := s.Current(); token.Source != SourceSet {
				t.Errorf("got %v, %v", token, err)
			}
		}
	})
	defer server.Wait()
	defer stop()
	for range 30 {
		rotated, err := s.Rotate()
		must(t, err)
		expect(t, s, Token{rotated, SourceSet})
	}
}
