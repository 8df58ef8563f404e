// Package backlog reads a list of chores as people write it: a Markdown list, or else one chore in each line.
package backlog

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// MostItems is how many open items a backlog may have.
const MostItems = 1000

// A Backlog is what a text asks for.
type Backlog struct {
	Items   []string // without their bullets, numbers and boxes
	Ticked  int
	Ignored []int // the numbers of the lines of text that belong to no item
}

const (
	space  = `[\s\p{Zs}]`
	bullet = `(?:[-*+•◦▪‣–—]|\d{1,9}[.)]|\(\d{1,9}\))`
	box    = `(?:\[([\p{Zs}xX✓✔]?)\]|([☐☑☒]))`
)

var (
	// A marker begins an item. It is a box with or without a bullet, a bullet, or a number as Chinese has it.
	marker  = regexp.MustCompile(`^(?:(?:` + bullet + space + `*)?` + box + `|` + bullet + `)(?:` + space + `+|$)|^\d{1,9}、`)
	heading = regexp.MustCompile(`^#{1,6}(?:` + space + `|$)`)
	rule    = regexp.MustCompile(`^(?:(?:[-*_] *){3,}|={3,})$`)
	colour  = regexp.MustCompile(`\x1b\[[0-9;]*[mK]`)
	yamlKey = regexp.MustCompile(`^[a-z_-]+:`)
	fence   = regexp.MustCompile("^(?:(`{3,})[^`]*|(~{3,}).*)$")
)

type kind int

const (
	blank kind = iota
	words
	code     // a fence, or a line within one
	division // a heading or a rule
)

type line struct {
	number int
	kind   kind
	indent int    // in columns
	margin string // the indentation as written
	text   string // what follows that
}

func (l line) hasMarker() bool { return l.kind == words && marker.MatchString(l.text) }

// Parse reads a backlog. Headings, comments and ticked items are skipped. What is indented below an
// item is part of it, as is a block of code that follows it.
func Parse(text string) (Backlog, error) {
	lines, err := classify(unwrap(split(text)))
	if err != nil {
		return Backlog{}, err
	}
	isList := hasList(lines)
	var b Backlog
	for len(lines) > 0 {
		first := lines[0]
		length := 1
		switch {
		case first.hasMarker(), first.kind == words && !isList:
			length = itemLength(lines, isList)
			b.add(lines[:length])
		case first.kind == words, first.kind == code:
			b.Ignored = append(b.Ignored, first.number)
		}
		if len(b.Items) > MostItems {
			return Backlog{}, fmt.Errorf("it has more than %d items. Split it", MostItems)
		}
		lines = lines[length:]
	}
	return b, nil
}

func split(text string) (lines []line) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "", "\x1a", "").Replace(text)
	for i, written := range strings.Split(colour.ReplaceAllString(text, ""), "\n") {
		l := line{number: i + 1, text: strings.TrimLeftFunc(written, unicode.IsSpace)}
		l.margin = strings.TrimSuffix(written, l.text)
		for _, r := range l.margin {
			l.indent++
			if r == '\t' {
				l.indent = (l.indent + 3) / 4 * 4
			}
		}
		lines = append(lines, l)
	}
	return lines
}

// unwrap drops front matter, and a fence around the whole text, as a chat gives a list.
func unwrap(lines []line) []line {
	for len(lines) > 1 && lines[0].text == "" {
		lines = lines[1:]
	}
	for len(lines) > 1 && lines[len(lines)-1].text == "" {
		lines = lines[:len(lines)-1]
	}
	if opening := fence.FindStringSubmatch(lines[0].text); opening != nil && fenceLength(lines, opening[1]+opening[2]) == len(lines) {
		return lines[1 : len(lines)-1]
	}
	isDashes := func(l line) bool { return strings.TrimSpace(l.text) == "---" }
	if len(lines) > 1 && isDashes(lines[0]) && yamlKey.MatchString(lines[1].text) {
		if end := slices.IndexFunc(lines[1:], isDashes); end >= 0 {
			return lines[end+2:]
		}
	}
	return lines
}

// classify gives each line its kind, and drops the comments.
func classify(lines []line) (kept []line, err error) {
	for len(lines) > 0 {
		l := lines[0]
		l.text = strings.TrimSpace(l.text)
		if opening := fence.FindStringSubmatch(l.text); opening != nil {
			length := fenceLength(lines, opening[1]+opening[2])
			if length == 0 {
				return nil, fmt.Errorf("the block of code that begins in line %d has no end. Close it", l.number)
			}
			for _, l := range lines[:length] {
				l.kind = code
				kept = append(kept, l)
			}
			lines = lines[length:]
			continue
		}
		if strings.HasPrefix(l.text, "<!--") {
			end := slices.IndexFunc(lines, func(l line) bool { return strings.Contains(l.text, "-->") })
			if end < 0 {
				return nil, fmt.Errorf("the comment that begins in line %d has no end. Close it", l.number)
			}
			lines = lines[end+1:]
			continue
		}
		switch {
		case l.text == "":
		case heading.MatchString(l.text), rule.MatchString(l.text):
			l.kind = division
		default:
			l.kind = words
		}
		if isUnderline(l) && endsInLoneLine(kept) {
			kept[len(kept)-1].kind = division
		}
		kept = append(kept, l)
		lines = lines[1:]
	}
	return kept, nil
}

// isUnderline reports whether a line can make a heading of the one above it.
func isUnderline(l line) bool {
	return l.kind == division && (strings.Trim(l.text, "=") == "" || strings.Trim(l.text, "-") == "")
}

// endsInLoneLine reports whether the last line could be a heading: words that continue nothing.
func endsInLoneLine(lines []line) bool {
	last := len(lines) - 1
	if last < 0 || lines[last].kind != words || lines[last].hasMarker() || lines[last].indent > 0 {
		return false
	}
	return last == 0 || lines[last-1].kind != words
}

// fenceLength counts the lines of the block of code that begins the lines. It is 0 if that has no end.
func fenceLength(lines []line, opening string) int {
	for i, l := range lines[1:] {
		if strings.HasPrefix(l.text, opening) && strings.Trim(l.text, opening[:1]+" \t") == "" {
			return i + 2
		}
	}
	return 0
}

// hasList is false for plain lines, also where they have lists indented below them.
func hasList(lines []line) bool {
	var plain []line // the outermost lines without a marker
	hasMarkers := false
	for _, l := range lines {
		isIndented := len(plain) > 0 && isBelow(l, plain[0])
		switch {
		case l.hasMarker() && !isIndented:
			return true
		case l.hasMarker():
			hasMarkers = true
		case l.kind == words && !isIndented:
			plain = append(plain, l)
		}
	}
	// Lines such as "To do:" only introduce the lists below them.
	return hasMarkers && !slices.ContainsFunc(plain, func(l line) bool { return !strings.HasSuffix(l.text, ":") })
}

// isBelow lets one column pass, as between 9. and 10. aligned to the right.
func isBelow(l, first line) bool { return l.indent >= first.indent+2 }

// itemLength counts the lines of the item that begins the lines.
func itemLength(lines []line, isList bool) int {
	for i := 1; i < len(lines); i++ {
		l := lines[i]
		followsDirectly := lines[i-1].kind == words && l.indent == lines[0].indent
		isWrapped := isList && l.kind == words && !l.hasMarker() && (followsDirectly || l.indent > lines[0].indent)
		if l.kind != blank && l.kind != code && !isBelow(l, lines[0]) && !isWrapped {
			return i
		}
	}
	return len(lines)
}

func (b *Backlog) add(lines []line) {
	mark := marker.FindStringSubmatch(lines[0].text)
	text := lines[0].text
	if mark != nil {
		if strings.ContainsAny(mark[1]+mark[2], "xX✓✔☑☒") {
			b.Ticked++
			return
		}
		text = text[len(mark[0]):]
	}
	if text = strings.TrimSpace(text + "\n" + outdented(lines[1:])); text != "" {
		b.Items = append(b.Items, text)
	}
}

// outdented joins lines without the indentation that they share.
func outdented(lines []line) string {
	var shared *line
	for i, l := range lines {
		if l.text != "" && (shared == nil || l.indent < shared.indent) {
			shared = &lines[i]
		}
	}
	var out strings.Builder
	for _, l := range lines {
		if l.text != "" {
			margin, isShared := strings.CutPrefix(l.margin, shared.margin)
			if !isShared { // tabs and spaces are mixed
				margin = strings.Repeat(" ", l.indent-shared.indent)
			}
			out.WriteString(margin + l.text)
		}
		out.WriteString("\n")
	}
	return out.String()
}
