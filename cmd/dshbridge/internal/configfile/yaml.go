package configfile

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

type yamlFormat struct{}

// yamlBreaks are the characters at which the parser counts a new line.
const yamlBreaks = "\n\u0085\u2028\u2029"

func (yamlFormat) decode(text string) (values table, err error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	if err := decoder.Decode(&values); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if err := decoder.Decode(&yaml.Node{}); !errors.Is(err, io.EOF) {
		return nil, cmp.Or(err, errors.New("a line of --- starts a second document"))
	}
	return values, nil
}

// rewrite goes down the path through mappings that have a key on each line, and writes the last
// key that it reaches anew.
func (yamlFormat) rewrite(text string, path []string, wanted table) (string, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return "", err
	}
	lines := splitAfter(endLine(text), yamlBreaks)
	var pairs []*yaml.Node // keys and values in turn
	if len(document.Content) > 0 {
		root := document.Content[0]
		pairs = root.Content
		spelledEmpty := len(pairs) == 0 && (root.Kind == yaml.MappingNode || root.Value != "") // {} or null
		if spelledEmpty {
			lines[root.Line-1] = yamlComments("", lines[root.Line-1:root.Line], root)
		}
	}
	start, end, indent := len(lines), len(lines), ""
	for depth := 0; ; depth++ {
		i := 0
		for i < len(pairs) && pairs[i].Value != path[depth] {
			i += 2
		}
		value := lookup(wanted, path[:depth+1])
		if len(pairs) > 0 {
			key := pairs[min(i, len(pairs)-2)]
			start, end, indent = key.Line-1, endOfPair(lines, key), strings.Repeat(" ", key.Column-1)
		}
		if i >= len(pairs) {
			return strings.Join(slices.Insert(lines, end, yamlPair(indent, path[depth], value)), ""), nil
		}
		child := pairs[i+1]
		if rest, _ := value.(table); depth < len(path)-1 && len(rest) > 0 && child.Kind == yaml.MappingNode && child.Style&yaml.FlowStyle == 0 {
			pairs = child.Content
			continue
		}
		replacement := ""
		if value != nil {
			replacement = yamlComments(indent, lines[start:end], pairs[i], child) + yamlPair(indent, path[depth], value)
		}
		return strings.Join(slices.Replace(lines, start, end, replacement), ""), nil
	}
}

// endOfPair is the index of the line after a key's value.
func endOfPair(lines []string, key *yaml.Node) int {
	end := key.Line
	for i := key.Line; i < len(lines); i++ {
		content := strings.TrimLeft(lines[i], " ")
		column := len(lines[i]) - len(content) + 1
		insideLine := !strings.HasSuffix(lines[i-1], "\n")
		switch content = strings.TrimSpace(content); {
		case content == "" || content[0] == '#':
		case insideLine, column > key.Column, column == key.Column && (content == "-" || strings.HasPrefix(content, "- ") || content[0] == ']' || content[0] == '}'):
			end = i + 1
		default:
			return end
		}
	}
	return end
}

// yamlComments gives the nodes' comments that stand in the lines, each on a line of its own.
func yamlComments(indent string, lines []string, nodes ...*yaml.Node) (text string) {
	for _, node := range nodes {
		for comment := range strings.SplitSeq(node.HeadComment+"\n"+node.LineComment+"\n"+node.FootComment, "\n") {
			if comment != "" && strings.Contains(strings.Join(lines, ""), comment) {
				text += indent + comment + "\n"
			}
		}
		text += yamlComments(indent, lines, node.Content...)
	}
	return text
}

func yamlPair(indent, key string, value any) string {
	children, _ := value.(table)
	if len(children) == 0 {
		return indent + key + ": " + literal(value) + "\n"
	}
	text := indent + key + ":\n"
	for _, child := range slices.Sorted(maps.Keys(children)) {
		text += yamlPair(indent+"  ", child, children[child])
	}
	return text
}
