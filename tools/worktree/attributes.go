package worktree

import (
	"context"
	"slices"
)

// attributes maps each attribute's name to the files that have it, and those to its value.
func (g git) attributes(ctx context.Context, paths []string, names ...string) (map[string]map[string]string, error) {
	found := map[string]map[string]string{}
	for _, name := range names {
		found[name] = map[string]string{}
	}
	out, err := g.feed(ctx, paths, append([]string{"check-attr", "-z", "--stdin"}, names...)...)
	for record := range slices.Chunk(fields(out), 3) {
		if path, name, value := record[0], record[1], record[2]; value != "unspecified" && value != "unset" {
			found[name][path] = value
		}
	}
	return found, err
}

const encodingAttribute = "working-tree-encoding"

// pinAttributes keeps any later .gitattributes from making git show other text than a file holds.
// Only the files that have an encoding now keep it.
func (s *snapshot) pinAttributes(context.Context) error {
	rules := "* !diff !ident !" + encodingAttribute + "\n"
	for path, encoding := range s.encodings {
		rules += quote("/"+globEscaper.Replace(path)) + " " + encodingAttribute + "=" + encoding + "\n"
	}
	return s.git.addRules("info/attributes", rules)
}
