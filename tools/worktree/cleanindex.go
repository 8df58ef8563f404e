package worktree

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// cleanIndex rids the index of all that hides the working tree: flags,
// conflicts, submodules, and blobs that git would not make of their files.
func (s *snapshot) cleanIndex(ctx context.Context) error {
	entries, err := s.git.entries(ctx)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if !safePath(e.path) {
			return fmt.Errorf("git's index holds the unsafe path %q; remove it with git rm --cached", e.path)
		}
		s.Converts = s.Converts || strings.HasSuffix(e.path, ".gitattributes")
	}
	if err := s.refuseIgnoredFolder(ctx, entries); err != nil {
		return err
	}
	attributes, err := s.conversions(ctx, entries)
	if err != nil {
		return err
	}
	s.encodings = attributes[encodingAttribute]
	unconverted := s.unconverted(ctx)
	var edits []entry
	for _, e := range entries {
		switch filter := attributes["filter"][e.path]; {
		case e.mode == modeSubmodule:
			s.Nested, s.omitted = append(s.Nested, rawPath(e.path)), append(s.omitted, e.entry)
			edits = append(edits, entry{path: e.path})
		case (e.tag == 'S' || e.tag == 's') && !exists(filepath.Join(s.repo.root, e.path)):
			s.sparse, s.omitted = append(s.sparse, e.path), append(s.omitted, e.entry)
			edits = append(edits, entry{path: e.path})
		default:
			if filter == "lfs" {
				s.LFS = append(s.LFS, rawPath(e.path))
			}
			if e.tag != 'H' || unconverted[e.path] || attributes["ident"][e.path] != "" || filter != "" && filter != "lfs" {
				edits = append(edits, e.entry)
			}
		}
	}
	if err := s.git.set(ctx, edits); err != nil {
		return err
	}
	// This makes a split or sparse index a plain one, and a missing one empty.
	_, err = s.git.run(ctx, "update-index", "--force-write-index")
	return err
}

func (s *snapshot) refuseIgnoredFolder(ctx context.Context, entries []indexEntry) error {
	prefix := s.task.prefix
	if prefix == "" || slices.ContainsFunc(entries, func(e indexEntry) bool { return strings.HasPrefix(e.path, prefix) }) {
		return nil
	}
	if ignored, _ := s.git.checkIgnore(ctx, []string{prefix}); len(ignored) > 0 {
		return fmt.Errorf("the checkout at %s ignores the folder; run git init there", s.repo.root)
	}
	return nil
}

// conversions returns the attributes by which git would store other text than a file holds.
func (s *snapshot) conversions(ctx context.Context, entries []indexEntry) (map[string]map[string]string, error) {
	if !s.Converts {
		return nil, nil
	}
	paths := make([]string, len(entries))
	for i, e := range entries {
		paths[i] = e.path
	}
	return s.git.attributes(ctx, paths, "filter", "ident", encodingAttribute)
}

// unconverted finds the files that were committed with CRLF before an
// attribute made them text. Git takes each for rewritten once it is touched.
func (s *snapshot) unconverted(ctx context.Context) map[string]bool {
	if !s.Converts {
		return nil
	}
	args := []string{"grep", "--cached", "-z", "-l", "-F", "-e", "\r", "--"}
	for _, attributes := range []string{"text", "!text eol=lf", "!text eol=crlf"} {
		args = append(args, ":(literal,attr:"+attributes+")"+s.git.only)
	}
	out, _ := s.git.run(ctx, args...) // it fails when there are none
	paths := map[string]bool{}
	for _, path := range fields(out) {
		paths[path] = true
	}
	return paths
}
