package configfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// jsonFormat also takes comments and trailing commas, but adds none.
type jsonFormat struct{}

func parseJSON(text string) (hujson.Value, error) {
	text = strings.TrimSpace(text)
	// This parses only if the text has no value: it is empty, or all comments.
	if empty, err := hujson.Parse([]byte(strings.TrimSpace(text+"\n{}") + "\n")); err == nil {
		return empty, nil
	}
	return hujson.Parse([]byte(text + "\n"))
}

func (jsonFormat) decode(text string) (values table, err error) {
	root, err := parseJSON(withLF(text)) // A CR ends a comment too.
	if err != nil {
		return nil, err
	}
	root.Standardize()
	decoder := json.NewDecoder(bytes.NewReader(root.Pack()))
	decoder.UseNumber()
	err = decoder.Decode(&values)
	return values, err
}

// IsPlainJSON reports whether the text is JSON without comments and trailing commas.
func (f *File) IsPlainJSON() bool { return json.Valid([]byte(f.text)) }

// HasTrailingComma reports whether a JSON object or list ends in a comma.
func (f *File) HasTrailingComma() bool {
	root, _ := parseJSON(withLF(f.text))
	for node := range root.All() {
		var last hujson.Value
		switch value := node.Value.(type) {
		case *hujson.Object:
			for _, member := range value.Members {
				last = member.Value
			}
		case *hujson.Array:
			for _, element := range value.Elements {
				last = element
			}
		}
		if last.AfterExtra != nil { // how the parser marks a comma after the last value
			return true
		}
	}
	return false
}

func (jsonFormat) rewrite(text string, path []string, wanted table) (string, error) {
	root, err := parseJSON(text)
	if err != nil {
		return "", err
	}
	node, outer := &root, ""
	for depth, key := range path {
		if node.Value.Kind() == 'n' {
			node.Value = &hujson.Object{}
		}
		object, ok := node.Value.(*hujson.Object)
		if !ok {
			return "", errors.New("not an object")
		}
		i := slices.IndexFunc(object.Members, func(m hujson.ObjectMember) bool { return m.Name.Value.(hujson.Literal).String() == key })
		if i < 0 {
			i = addMember(object, key, outer)
		}
		member := &object.Members[i]
		node, outer = &member.Value, indentOf(member.Name.BeforeExtra, outer)
		switch value := lookup(wanted, path); {
		case depth < len(path)-1:
		case value == nil:
			removeMember(object, i)
		default:
			replacement, err := hujson.Parse([]byte(literal(value)))
			if err != nil {
				return "", err
			}
			for _, comment := range innerComments(node) {
				member.Name.BeforeExtra = slices.Concat(member.Name.BeforeExtra, []byte(comment+"\n"+outer))
			}
			node.Value = replacement.Value
		}
	}
	return string(root.Pack()), nil
}

// indentOf is that of the last line in the space before a key, if the key begins a line.
func indentOf(space hujson.Extra, otherwise string) string {
	if i := bytes.LastIndexByte(space, '\n'); i >= 0 && len(bytes.TrimSpace(space[i:])) == 0 {
		return string(space[i+1:])
	}
	return otherwise
}

// addMember appends a null, after any comment at the object's end, and returns its index.
func addMember(object *hujson.Object, key, outer string) int {
	indent := outer + "  "
	if n := len(object.Members); n > 0 {
		indent = indentOf(object.Members[n-1].Name.BeforeExtra, indent)
	}
	before := strings.TrimRight(string(object.AfterExtra), " \t\n") + "\n" + indent
	object.AfterExtra = hujson.Extra("\n" + outer)
	object.Members = append(object.Members, hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: hujson.Extra(before), Value: hujson.String(key)},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: hujson.Literal("null")},
	})
	return len(object.Members) - 1
}

// removeMember keeps the comments before the member, which may be about the one above it.
func removeMember(object *hujson.Object, i int) {
	before := object.Members[i].Name.BeforeExtra
	object.Members = slices.Delete(object.Members, i, i+1)
	next := &object.AfterExtra
	if i < len(object.Members) {
		next = &object.Members[i].Name.BeforeExtra
	} else if i > 0 { // Space after the last value would bring a trailing comma with it.
		last := &object.Members[i-1].Value
		before, last.AfterExtra = slices.Concat(last.AfterExtra, before), nil
	}
	if comments := bytes.TrimRight(before, " \t\n"); len(comments) > 0 {
		*next = slices.Concat(comments, []byte("\n"), bytes.TrimPrefix(*next, []byte("\n")))
	}
}

func innerComments(list *hujson.Value) (comments []string) {
	array, ok := list.Value.(*hujson.Array)
	if !ok {
		return nil
	}
	for _, item := range array.Elements {
		comments = append(comments, strings.TrimSpace(string(item.BeforeExtra)), strings.TrimSpace(string(item.AfterExtra)))
	}
	comments = append(comments, strings.TrimSpace(string(array.AfterExtra)))
	return slices.DeleteFunc(comments, func(comment string) bool { return comment == "" })
}
