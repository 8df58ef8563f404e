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
var ErrBranchName = errors.New("give another name")

func newBranchName(ctx context.Context, g git.Repo, request BranchRequest) (string, error) {
	refs, err := g.Run(ctx, "for-each-ref", "--format=%(refname)", "refs/heads")
	if err != nil {
		return "", err
	}
	head, _ := g.Run(ctx, "symbolic-ref", "-q", "HEAD") // which has no ref before its first commit
	existing := strings.Fields(refs + head)
	// Case is ignored, as the file system may ignore it.
	inTheWay := func(name string) int {
		wanted := strings.ToLower("refs/heads/" + name)
		return slices.IndexFunc(existing, func(ref string) bool {
			ref = strings.ToLower(ref)
			return within(ref, wanted) || within(wanted, ref)
		})
	}
	asked := strings.TrimPrefix(strings.TrimSpace(request.Name), "refs/heads/")
	if asked != "" {
		_, err := g.Run(ctx, "check-ref-format", "refs/heads/"+asked)
		isReserved := asked == "HEAD" || asked == "@" || asked[0] == '-'
		if err != nil || isReserved {
			return "", fmt.Errorf("git does not allow the name %q; %w", asked, ErrBranchName)
		}
		other := inTheWay(asked)
		if other >= 0 {
			return "", fmt.Errorf("%s exists; %w", refNames.Replace(existing[other]), ErrBranchName)
		}
		return asked, nil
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
