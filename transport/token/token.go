// Package token keeps the secret that guards the HTTP endpoint.
package token

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode"
)

const (
	// MinLength is the length of the shortest token that can be set.
	MinLength = 16
	maxLength = 1024
)

// ErrInvalid marks a value that cannot serve as a token.
var ErrInvalid = errors.New("invalid token")

// A Source says where a token comes from.
type Source string

// The sources, from the one that wins to the last resort.
const (
	SourceSet         Source = "set"
	SourceEnvironment Source = "environment"
	SourceGenerated   Source = "generated"
)

// A Token is the secret in force.
type Token struct {
	Value  string
	Source Source
}

// A Store reads its file at each call, so a change by any process holds at once.
type Store struct {
	Dir         string // the state folder
	Environment string // the value of DSH_MCP_TOKEN
}

// Current returns the token that was set, else the environment's, else one
// generated at first use. A file that it cannot read is an error, since that
// may hold the token that wins.
func (s Store) Current() (Token, error) {
	f, err := s.read()
	if err != nil {
		return Token{}, err
	}
	if f.Set == "" && f.Generated == "" && tidy(s.Environment) == "" {
		if f, err = s.update(generateOnce); err != nil {
			return Token{}, err
		}
	}
	switch value := tidy(s.Environment); {
	case f.Set != "":
		return Token{f.Set, SourceSet}, nil
	case value == "":
		return Token{f.Generated, SourceGenerated}, nil
	default:
		if _, err := Parse(value); err != nil {
			return Token{}, fmt.Errorf("DSH_MCP_TOKEN: %w", err)
		}
		return Token{value, SourceEnvironment}, nil
	}
}

// Parse returns a token that comes from elsewhere, less any space around it. A short one passes,
// since DSH_MCP_TOKEN may be short.
func Parse(value string) (string, error) {
	value = tidy(value)
	return value, cmp.Or(check(value, 1), checkLiteral(value))
}

func generateOnce(f *file, damage error) error {
	if f.Generated == "" {
		f.Generated = rand.Text()
	}
	return damage
}

// Set puts a token in force, less any space around it. It mends a damaged file.
func (s Store) Set(value string) error {
	value = tidy(value)
	if err := cmp.Or(check(value, MinLength), checkLiteral(value)); err != nil {
		return err
	}
	_, err := s.update(func(f *file, _ error) error {
		f.Set = value
		return nil
	})
	return err
}

// Rotate sets a random token. It also drops the generated one, which may be the
// one that leaked, so that Reset cannot bring it back.
func (s Store) Rotate() (string, error) {
	f, err := s.update(func(f *file, _ error) error {
		f.Set, f.Generated = rand.Text(), ""
		return nil
	})
	return f.Set, err
}

// Reset forgets the token that was set. It mends a damaged file.
func (s Store) Reset() error {
	_, err := s.update(func(f *file, _ error) error {
		f.Set = ""
		return nil
	})
	return err
}

// AfterReset is the source of the earlier token that Reset puts back in force. It is empty if a
// new one would be generated.
func (s Store) AfterReset() Source {
	if tidy(s.Environment) != "" {
		return SourceEnvironment
	}
	if f, _ := s.read(); f.Generated != "" { // Reset empties a damaged file.
		return SourceGenerated
	}
	return ""
}

// tidy removes what pasting and editors put around a value.
func tidy(value string) string {
	return strings.TrimFunc(value, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' })
}

func check(value string, minLength int) error {
	switch {
	case strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' || r > '~' }):
		return fmt.Errorf("%w: it must fit an HTTP header, so use ASCII letters, digits and punctuation, without spaces", ErrInvalid)
	case len(value) < minLength:
		return fmt.Errorf("%w: it needs at least %d characters, and has %d", ErrInvalid, minLength, len(value))
	case len(value) > maxLength:
		return fmt.Errorf("%w: it may have at most %d characters", ErrInvalid, maxLength)
	}
	return nil
}

var variableReference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{|\{(env|file):|^\$(env:)?[A-Z_]+$|^%\w+%$`)
})

// checkLiteral refuses a reference to a variable. A client would expand it, or else something has
// failed to, and anyone can guess it. A stored token is in use, so it is not checked.
func checkLiteral(value string) error {
	if variableReference().MatchString(value) {
		return fmt.Errorf("%w: it holds an unexpanded variable, in a form such as ${NAME} that clients replace. Use the value itself", ErrInvalid)
	}
	return nil
}
