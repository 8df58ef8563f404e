package worktree

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"dshbridge/internal/textfile"
	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
)

// globalAttributesFile, in a git directory of the store's, has the attributes that any .gitattributes overrules.
const globalAttributesFile = "info/global-attributes"

// readRules reads a file of ignore or attribute rules as Windows may have saved it: with a byte
// order mark, in UTF-16, or in UTF-8 with lines that PowerShell's >> has appended in UTF-16.
func readRules(name string) (rules string, hadUTF16 bool) {
	text := disk.ReadSmall(name)
	decoded, err := textfile.Decode(name, []byte(text))
	if rules = string(decoded); err != nil {
		rules = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\x00", "")
	}
	return rules + "\n", strings.Contains(text, "\x00")
}

// globalRules reads the user's file for all repositories.
func (r *repository) globalRules(setting, defaultName string) string {
	home, _ := os.UserHomeDir()
	name, ok := r.settings[setting]
	if rest, inHome := strings.CutPrefix(name, "~/"); inHome {
		name = filepath.Join(home, rest)
	} else if !ok {
		name = filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git", defaultName)
	}
	rules, _ := readRules(resolve(r.root, name))
	return rules
}

func (r *repository) infoRules(name string) string {
	rules, _ := readRules(filepath.Join(r.common, "info", name))
	return rules
}

// addRules appends to a file of rules in the git directory.
func addRules(g git.Repo, file, rules string) error {
	name := filepath.Join(g.Dir, file)
	return os.WriteFile(name, []byte(disk.ReadSmall(name)+rules), 0o600)
}

// addUTF16Rules gives git the rules of the .gitignore and .gitattributes files that it cannot read.
func (s *snapshot) addUTF16Rules(ctx context.Context) error {
	list := []string{"ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"}
	for _, name := range []string{".gitignore", ".gitattributes"} {
		list = append(list, ":(glob)"+globEscaper.Replace(s.git.Only)+"**/"+name)
		for dir := path.Clean(s.git.Only); dir != "."; {
			dir = path.Dir(dir)
			list = append(list, ":(literal)"+path.Join(dir, name))
		}
	}
	out, err := s.git.Run(ctx, list...)
	files := git.Fields(out)
	slices.SortFunc(files, func(a, b string) int { return len(path.Dir("/"+a)) - len(path.Dir("/"+b)) }) // the deeper rule wins
	var attributes string
	for _, file := range files {
		rules, hadUTF16 := readRules(filepath.Join(s.repo.root, file))
		switch dir, name := path.Split(file); {
		case !hadUTF16:
		case name == ".gitignore":
			s.utf16Ignores += ignoresFromTop(dir, rules)
		case name == ".gitattributes":
			attributes += attributesFromTop(dir, rules)
			s.Converts = true
		}
	}
	return errors.Join(err, addRules(s.git, "info/exclude", s.utf16Ignores), addRules(s.git, globalAttributesFile, attributes))
}

var (
	globEscaper   = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)
	ignoreLine    = regexp.MustCompile(`(?m)^(!?)([^#\s][^\r\n]*)`)
	attributeLine = regexp.MustCompile(`(?m)^[ \t]*(?:"([^"\n]+)"|([^#!\s]\S*))(.*)`)
	// Only these are taken. With a filter or an encoding that the user's git does not see, a copy or a
	// branch would hold other content than the checkout.
	lineEndAttribute = regexp.MustCompile(`^[-!]?(text|eol|crlf|binary)(=|$)`)
)

// fromTop makes a pattern of the folder dir mean the same at the top.
func fromTop(dir, pattern string) string {
	if !strings.Contains(strings.TrimRight(pattern, "/ "), "/") {
		pattern = "**/" + pattern
	}
	return "/" + globEscaper.Replace(dir) + strings.TrimPrefix(pattern, "/")
}

func ignoresFromTop(dir, rules string) string {
	var moved strings.Builder
	for _, line := range ignoreLine.FindAllStringSubmatch(rules, -1) {
		moved.WriteString(line[1] + strings.ReplaceAll(fromTop(dir, line[2]), "\n", "?") + "\n")
	}
	return moved.String()
}

func attributesFromTop(dir, rules string) string {
	var moved strings.Builder
	for _, line := range attributeLine.FindAllStringSubmatch(rules, -1) {
		kept := slices.DeleteFunc(strings.Fields(line[3]), func(attribute string) bool { return !lineEndAttribute.MatchString(attribute) })
		moved.WriteString(git.Quote(fromTop(dir, line[1]+line[2])) + " " + strings.Join(kept, " ") + "\n")
	}
	return moved.String()
}
