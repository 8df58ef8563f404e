package git

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A Signer signs commits as the user's git does in one checkout.
type Signer struct {
	checkout string
	settings [][2]string // in the order in which git reads them
	ignored  []string    // the keys by which the repository itself names a program
}

// SignerOf returns nil if the user's git does not sign there. A program that signs is taken only from
// the user's and the system's configuration: whoever works in a checkout can write the repository's.
func SignerOf(ctx context.Context, checkout string) (*Signer, error) {
	signs, err := Output(ctx, UserCommand(ctx, checkout, "config", "--type=bool", "--default=false", "commit.gpgsign"))
	if err != nil || strings.TrimSpace(signs) != "true" {
		return nil, err
	}
	out, err := Output(ctx, UserCommand(ctx, checkout, "config", "-z", "--show-scope", "--list"))
	if err != nil {
		return nil, err
	}
	s := &Signer{checkout: checkout}
	for record := range slices.Chunk(Fields(out), 2) {
		isRepositorys := record[0] == "local" || record[0] == "worktree"
		key, value, _ := strings.Cut(record[1], "\n")
		switch {
		case key == "gpg.format", key == "user.signingkey":
		case !signingProgram.MatchString(key):
			continue
		case isRepositorys:
			s.ignored = append(s.ignored, key)
			continue
		}
		s.settings = append(s.settings, [2]string{key, value})
	}
	return s, nil
}

var (
	signingProgram = regexp.MustCompile(`^gpg\.(.*program|ssh\.defaultkeycommand)$`)
	identityLine   = regexp.MustCompile(`(?m)^(author|committer) ?(.*) <(.*)> (.*)$`)
)

// Sign makes a line of commits again, each with a signature, and returns the last. An empty base is no commit.
func (s *Signer) Sign(ctx context.Context, g Repo, base, tip string) (string, error) {
	g.Tree = s.checkout // A key may be named by a relative path.
	ids, err := g.feed(ctx, revisions(base, tip), "\n", "rev-list", "--reverse", "--stdin")
	if err != nil {
		return "", err
	}
	parent := base
	for id := range strings.FieldsSeq(ids) {
		parent, err = s.signOne(ctx, g, id, parent)
		if err != nil {
			return "", s.explain(err)
		}
	}
	return parent, nil
}

func (s *Signer) signOne(ctx context.Context, g Repo, id, parent string) (string, error) {
	text, err := g.Run(ctx, "cat-file", "commit", id)
	if err != nil {
		return "", err
	}
	header, message, _ := strings.Cut(text, "\n\n")
	args := []string{"commit-tree", "--gpg-sign", id + "^{tree}"}
	if parent != "" {
		args = append(args, "-p", parent)
	}
	cmd := g.Command(ctx, args...)
	cmd.Stdin = strings.NewReader(message)
	for _, line := range identityLine.FindAllStringSubmatch(header, -1) {
		prefix := "GIT_" + strings.ToUpper(line[1])
		cmd.Env = append(cmd.Env, prefix+"_NAME="+line[2], prefix+"_EMAIL="+line[3], prefix+"_DATE=@"+line[4])
	}
	for _, setting := range s.settings {
		Configure(cmd, setting[0], setting[1])
	}
	signed, err := Output(ctx, cmd)
	return strings.TrimSpace(signed), err
}

func (s *Signer) explain(cause error) error {
	remedy := "Unlock the key in its agent and try again, or apply the work and commit it yourself"
	if len(s.ignored) > 0 {
		remedy = "No program that a repository names is run: set " + s.ignored[0] + " with git config --global"
	}
	return fmt.Errorf("your git signs commits, and that failed: %w. %s", cause, remedy)
}

// revisions are the commits after base up to tip, as git reads them from its input.
func revisions(base, tip string) []string {
	if base == "" {
		return []string{tip}
	}
	return []string{tip, "^" + base}
}
