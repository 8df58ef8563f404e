package worktree

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"dshbridge/tools/git"
)

// ErrBranchName is wrapped by the error for a name that a new branch cannot have.
var ErrBranchName = errors.New("no branch was made")

func newBranchName(ctx context.Context, g git.Repo, request BranchRequest) (string, error) {
	refs, err := g.Run(ctx, "for-each-ref", "--format=%(refname)", "refs/heads")
	if err != nil {
		return "", err
	}
	head, _ := g.Run(ctx, "symbolic-ref", "-q", "HEAD") // which has no ref before its first commit
	existing := strings.Fields(refs + head)
	// Case is ignored, as the file system may ignore it.
	inTheWay := func(name string) int {
		return slices.IndexFunc(existing, func(ref string) bool {
			ref, name := strings.ToLower(ref), strings.ToLower("refs/heads/"+name)
			return within(ref, name) || within(name, ref)
		})
	}
	if name := strings.TrimPrefix(strings.TrimSpace(request.Name), "refs/heads/"); name != "" {
		if _, err := g.Run(ctx, "check-ref-format", "refs/heads/"+name); err != nil || name == "HEAD" || name == "@" || name[0] == '-' {
			return "", fmt.Errorf("%w: git does not allow the name %q. Give another", ErrBranchName, name)
		}
		if i := inTheWay(name); i >= 0 {
			return "", fmt.Errorf("%w: %s exists. Give another name", ErrBranchName, refNames.Replace(existing[i]))
		}
		return name, nil
	}
	stem := "dsh/" + slug(request.Title)
	if slices.ContainsFunc(existing, func(ref string) bool { return strings.EqualFold(ref, "refs/heads/dsh") }) {
		stem = "dsh-" + slug(request.Title)
	}
	name := stem
	for n := 2; inTheWay(name) >= 0; n++ {
		name = fmt.Sprint(stem, "-", n)
	}
	return name, nil
}

func slug(title string) string {
	words := strings.FieldsFunc(strings.ToLower(title), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	if len(words) == 0 {
		return "task"
	}
	letters := []rune(strings.Join(words, "-"))
	return strings.TrimSuffix(string(letters[:min(len(letters), 40)]), "-")
}
