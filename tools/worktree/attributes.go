package worktree

import (
	"context"

	"dshbridge/tools/git"
	"dshbridge/tools/worktree/include"
)

const encodingAttribute = "working-tree-encoding"

// pinAttributes keeps any later .gitattributes from making git show other text than a file holds.
// Only the files that have an encoding now keep it.
func (s *snapshot) pinAttributes(context.Context) error {
	rules := "* !diff !ident !" + encodingAttribute + "\n"
	for path, encoding := range s.encodings {
		rules += git.Quote(include.Literal(path)) + " " + encodingAttribute + "=" + encoding + "\n"
	}
	return addRules(s.git, "info/attributes", rules)
}
