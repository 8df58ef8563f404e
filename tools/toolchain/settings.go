package toolchain

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// SettingsFile lies at the top of a checkout.
const SettingsFile = ".dshbridge.yaml"

const maxSettingsSize = 64 << 10

// MaxCheckRounds is the most follow-ups that one prompt may get.
const MaxCheckRounds = 10

// Settings are a project's defaults. A zero value is unset. They come from
// whoever wrote the checkout, so a limit here must yield to the user's.
type Settings struct {
	Setup        string
	Check        string
	CheckRounds  *int // 0 means no follow-up
	CheckMinutes float64
	Protect      []string
	Include      []string
	MaxSteps     int
	MaxMinutes   float64
	MaxCostUSD   float64
}

const keys = "setup, check, check_rounds, check_minutes, protect, include, max_steps, max_minutes and max_cost_usd"

// Read returns the settings of the checkout whose top folder is given. Without the file they are all unset.
func Read(top string) (Settings, error) {
	source, err := readSettingsFile(top)
	if errors.Is(err, fs.ErrNotExist) {
		return Settings{}, refuseOtherSpelling(top)
	}
	var settings Settings
	if err == nil {
		settings, err = parse(source)
	}
	if err != nil {
		return Settings{}, fmt.Errorf("%s: %w", filepath.Join(top, SettingsFile), err)
	}
	return settings, nil
}

// refuseOtherSpelling keeps a check in .dshbridge.yml from being passed over unnoticed.
func refuseOtherSpelling(top string) error {
	other := filepath.Join(top, ".dshbridge.yml")
	if _, err := os.Lstat(other); err == nil {
		return fmt.Errorf("%s is not read under that name. Rename it to %s", other, SettingsFile)
	}
	return nil
}

func readSettingsFile(top string) (string, error) {
	root, err := os.OpenRoot(top)
	if err != nil {
		return "", err
	}
	defer root.Close()
	data, err := readFile(root, SettingsFile, maxSettingsSize)
	if err != nil {
		return "", fmt.Errorf("it must be a readable file inside the checkout: %w", err)
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	return string(data), err
}

func parse(source string) (Settings, error) {
	source = strings.ReplaceAll(source, "\u00a0", " ") // as text copied from a web page has
	tops, err := documents(source)
	if err != nil {
		return Settings{}, err
	}
	var s Settings
	lines := strings.Split(source, "\n")
	setAt := map[string]int{}
	for _, top := range tops {
		if top.Kind != yaml.MappingNode && !isNull(top) {
			return s, fmt.Errorf("line %d: expected a key, a colon, a space and a value, as in \"check: npm test\"", top.Line)
		}
		for pair := range slices.Chunk(top.Content, 2) {
			key := pair[0]
			value := pair[1]
			name := strings.TrimSpace(key.Value)
			if setAt[name] != 0 {
				return s, fmt.Errorf("line %d: %s is already set in line %d. Remove one of them", key.Line, name, setAt[name])
			}
			setAt[name] = key.Line
			if isTagged(lines, value) {
				return s, fmt.Errorf("line %d: %s starts with !, which YAML would drop. Put the value in quotes", key.Line, name)
			}
			if value.Alias != nil {
				value = value.Alias
			}
			if err := s.set(name, value); err != nil {
				return s, fmt.Errorf("line %d: %w", key.Line, err)
			}
			folded := foldedLine(lines, value)
			if folded != 0 && (name == "setup" || name == "check") {
				return s, fmt.Errorf("line %d: YAML would join this line to the one before, as one command. Write \"%s: |\" with one command in each line below it, or put it all in one line", folded, name)
			}
		}
	}
	return s, nil
}

func (s *Settings) set(key string, value *yaml.Node) (err error) {
	const command = "one command, or | and a command in each line below"
	switch key {
	case "setup":
		s.Setup, err = text(value, command)
	case "check":
		s.Check, err = text(value, command)
	case "protect":
		s.Protect, err = patterns(value)
	case "include":
		s.Include, err = patterns(value)
	case "check_minutes":
		s.CheckMinutes, err = positive(value)
	case "check_rounds":
		if !isNull(value) {
			var rounds int
			rounds, err = whole(value, 0, MaxCheckRounds)
			s.CheckRounds = &rounds
		}
	case "max_steps":
		s.MaxSteps, err = whole(value, 1, 1_000_000)
	case "max_minutes":
		s.MaxMinutes, err = positive(value)
	case "max_cost_usd":
		s.MaxCostUSD, err = positive(value)
	case "permission", "check_permission", "max_permission", "isolate", "in_place", "notify":
		return fmt.Errorf("%s cannot be set here: anyone who can commit writes this file, and only you may decide what runs outside the sandbox or in your own folder. Remove it, and give it as an argument or a flag", key)
	default:
		return fmt.Errorf("unknown key %q. The keys are %s", key, keys)
	}
	if err != nil {
		return fmt.Errorf("%s %w", key, err)
	}
	return nil
}

func isNull(value *yaml.Node) bool { return value.ShortTag() == "!!null" }

func text(value *yaml.Node, wanted string) (string, error) {
	switch {
	case isNull(value):
		return "", nil
	case value.Kind != yaml.ScalarNode:
		return "", fmt.Errorf("must be %s, and quote one that starts with [ or {", wanted)
	case strings.ContainsRune(value.Value, utf8.RuneError):
		return "", errors.New("has a character that is not UTF-8. Save the file as UTF-8")
	}
	return strings.TrimSpace(value.Value), nil
}

// patterns takes a list, or text with a pattern in each line.
func patterns(value *yaml.Node) (list []string, err error) {
	items := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		items = value.Content
	}
	for _, item := range items {
		lines, err := text(item, "a list of patterns")
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(lines) {
			pattern := strings.TrimSpace(line)
			if pattern != "" {
				list = append(list, pattern)
			}
		}
	}
	return list, nil
}

func number(value *yaml.Node) (float64, bool) {
	n, err := strconv.ParseFloat(strings.TrimSpace(value.Value), 64)
	return n, err == nil && !math.IsNaN(n) && !math.IsInf(n, 0)
}

func whole(value *yaml.Node, least, most float64) (int, error) {
	n, ok := number(value)
	if !isNull(value) && (!ok || n != math.Trunc(n) || n < least || n > most) {
		return 0, fmt.Errorf("must be a whole number from %.0f to %.0f, not %q", least, most, value.Value)
	}
	return int(n), nil
}

func positive(value *yaml.Node) (float64, error) {
	n, ok := number(value)
	if !isNull(value) && (!ok || n <= 0) {
		return 0, fmt.Errorf("must be a number above 0 with no unit, such as 0.5, not %q", value.Value)
	}
	return n, nil
}
