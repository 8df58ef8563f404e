package toolchain

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

// documents returns the top node of each YAML document. An error names its line.
func documents(source string) ([]*yaml.Node, error) {
	tops, problem := decode(source)
	if problem == "" {
		return tops, nil
	}
	// The library gives some problems no line, and others the one where their block began.
	lines := slices.Collect(strings.Lines(source))
	at := sort.Search(len(lines)-1, func(i int) bool {
		_, soFar := decode(strings.Join(lines[:i+1], ""))
		return soFar == problem
	})
	remedy := "Indent with spaces, and quote the whole of a value that holds a colon or starts with a sign such as * or ["
	if strings.HasPrefix(strings.TrimSpace(lines[at]), "```") {
		remedy = "Remove the lines of the Markdown fence"
	}
	return nil, fmt.Errorf("line %d: %s. %s", at+1, problem, remedy)
}

var errorPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

func decode(source string) (tops []*yaml.Node, problem string) {
	for decoder := yaml.NewDecoder(strings.NewReader(source)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return tops, ""
		} else if err != nil {
			return nil, errorPrefix.ReplaceAllString(err.Error(), "")
		}
		tops = append(tops, document.Content[0])
	}
}

// isTagged looks at the source, since the node of "! grep TODO" keeps no trace of the sign that turns it round.
func isTagged(lines []string, value *yaml.Node) bool {
	return strings.HasPrefix(sourceOf(lines, value), "!") ||
		slices.ContainsFunc(value.Content, func(item *yaml.Node) bool { return isTagged(lines, item) })
}

// sourceOf returns the text from where a node begins to the end of that line.
func sourceOf(lines []string, node *yaml.Node) string {
	if node.Line > len(lines) {
		return ""
	}
	line := []rune(lines[node.Line-1])
	return string(line[min(node.Column-1, len(line)):])
}

// foldedLine returns the number of the first line that YAML joins to the line before it in a scalar, or 0.
func foldedLine(lines []string, value *yaml.Node) int {
	if value.Kind != yaml.ScalarNode || value.Style&yaml.LiteralStyle != 0 || isNull(value) {
		return 0
	}
	if value.Style&yaml.FoldedStyle != 0 {
		return foldedInBlock(lines, value)
	}
	// The scalar lies in one line if that line alone gives the same value.
	var alone yaml.Node
	first := sourceOf(lines, value)
	isWhole := yaml.Unmarshal([]byte(first), &alone) == nil && len(alone.Content) == 1 && alone.Content[0].Value == value.Value
	if isWhole || strings.Contains(first, value.Value) {
		return 0
	}
	return nextLineWithText(lines, value.Line)
}

// foldedInBlock is foldedLine for a scalar that begins with >, where an empty line keeps two lines apart.
func foldedInBlock(lines []string, value *yaml.Node) int {
	at := value.Line
	for line := range strings.Lines(value.Value) {
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		at = nextLineWithText(lines, at)
		if at == 0 || strings.TrimSpace(lines[at-1]) != line {
			return nextLineWithText(lines, at)
		}
	}
	return 0
}

func nextLineWithText(lines []string, after int) int {
	for number := after + 1; number <= len(lines); number++ {
		if strings.TrimSpace(lines[number-1]) != "" {
			return number
		}
	}
	return 0
}
