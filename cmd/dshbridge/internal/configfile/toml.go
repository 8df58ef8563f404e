package configfile

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

type tomlFormat struct{}

func (tomlFormat) decode(text string) (values table, err error) {
	if strings.Count(text, "\r") > strings.Count(text, "\r\n") {
		return nil, errors.New("a line ends in CR alone, which TOML forbids. Save the file with LF or CRLF line ends")
	}
	err = toml.Unmarshal([]byte(text), &values)
	return values, err
}

// A statement is a table's header, or a key with its value.
type statement struct {
	path       []string // from the top of the file
	tableDepth int      // how much of the path is the table's
	start, end int      // of its lines
	keyEnd     int
	valueEnd   int      // 0 for a header
	comments   []string // inside the value
}

func parseTOML(text string) (statements []statement, err error) {
	parser := unstable.Parser{KeepComments: true}
	parser.Reset([]byte(text))
	var header []string
	for parser.NextExpression() {
		node := parser.Expression()
		if node.Kind == unstable.Comment {
			continue
		}
		var s statement
		var keys []string
		for key := node.Key(); key.Next(); {
			keys, s.keyEnd = append(keys, string(key.Node().Data)), int(key.Node().Raw.Offset+key.Node().Raw.Length)
		}
		if node.Kind == unstable.KeyValue {
			s.valueEnd, s.comments = int(node.Raw.Offset+node.Raw.Length), commentsIn(node.Value())
		} else {
			header, keys = keys, nil
		}
		last := max(s.keyEnd, s.valueEnd)
		s.path, s.tableDepth = slices.Concat(header, keys), len(header)
		s.start, s.end = strings.LastIndexByte(text[:s.keyEnd], '\n')+1, last+strings.IndexByte(text[last:], '\n')+1
		statements = append(statements, s)
	}
	return statements, parser.Error()
}

func commentsIn(node *unstable.Node) (comments []string) {
	if node.Kind == unstable.Comment {
		comments = []string{string(node.Data) + "\n"}
	}
	for child := node.Children(); child.Next(); {
		comments = append(comments, commentsIn(child.Node())...)
	}
	return comments
}

func (tomlFormat) rewrite(text string, path []string, wanted table) (string, error) {
	text = endLine(text)
	statements, err := parseTOML(text)
	if err != nil {
		return "", err
	}
	value := lookup(wanted, path)
	for _, s := range statements { // The key itself, or an inline table around it.
		if now := lookup(wanted, s.path); s.valueEnd > 0 && hasPrefix(path, s.path) && now != nil {
			return text[:s.start] + strings.Join(s.comments, "") + text[s.start:s.keyEnd] + " = " + tomlValue(now) + text[s.valueEnd:], nil
		}
	}
	if value == nil {
		for _, s := range slices.Backward(statements) {
			if hasPrefix(s.path, path) {
				text = text[:s.start] + text[s.end:]
			}
		}
		return text, nil
	}
	// A new key follows its nearest relative. Below the second level it needs no header of its own.
	for depth := len(path) - 1; depth >= min(2, len(path)-1); depth-- {
		for _, s := range slices.Backward(statements) {
			if hasPrefix(s.path, path[:depth]) && s.tableDepth <= depth {
				return text[:s.end] + tomlKey(path[s.tableDepth:]...) + " = " + tomlValue(value) + "\n" + text[s.end:], nil
			}
		}
	}
	if text != "" && !strings.HasSuffix(text, "\n\n") {
		text += "\n"
	}
	return text + "[" + tomlKey(path[:len(path)-1]...) + "]\n" + tomlKey(path[len(path)-1]) + " = " + tomlValue(value) + "\n", nil
}

func tomlKey(path ...string) string {
	keys := slices.Clone(path)
	for i, key := range keys {
		if key == "" || strings.Trim(strings.ToLower(key), "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" {
			keys[i] = literal(key)
		}
	}
	return strings.Join(keys, ".")
}

func tomlValue(value any) string {
	inline, ok := value.(table)
	if !ok {
		return literal(value)
	}
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(inline)) {
		pairs = append(pairs, tomlKey(key)+" = "+tomlValue(inline[key]))
	}
	return "{ " + strings.Join(pairs, ", ") + " }"
}

func hasPrefix(path, prefix []string) bool {
	return len(path) >= len(prefix) && slices.Equal(path[:len(prefix)], prefix)
}

func endLine(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}
