package worktree

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"dshbridge/tools/git"
	"dshbridge/tools/internal/disk"
)

// cleanIndex rids the index of all that hides the working tree: flags,
// conflicts, submodules, and blobs that git would not make of their files.
func (s *snapshot) cleanIndex(ctx context.Context) error {
	entries, err := s.git.Entries(ctx)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if !git.SafePath(e.Path) {
			return fmt.Errorf("git's index holds the unsafe path %q; remove it with git rm --cached", e.Path)
		}
		if path.Base(e.Path) == ".gitignore" && within(e.Path, s.git.Only) {
			if err := refuseUTF16(filepath.Join(s.repo.root, e.Path)); err != nil {
				return err
			}
		}
		s.Converts = s.Converts || strings.HasSuffix(e.Path, ".gitattributes")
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
	var edits []git.Entry
	for _, e := range entries {
		switch filter := attributes["filter"][e.Path]; {
		case e.Mode == git.ModeSubmodule:
			s.Nested, s.omitted = append(s.Nested, disk.RawPath(e.Path)), append(s.omitted, e.Entry)
			edits = append(edits, git.Entry{Path: e.Path})
		case (e.Tag == 'S' || e.Tag == 's') && !disk.Exists(filepath.Join(s.repo.root, e.Path)):
			s.sparse, s.omitted = append(s.sparse, e.Path), append(s.omitted, e.Entry)
			edits = append(edits, git.Entry{Path: e.Path})
		default:
			if filter == "lfs" {
				s.LFS = append(s.LFS, disk.RawPath(e.Path))
			}
			if e.Tag != 'H' || unconverted[e.Path] || attributes["ident"][e.Path] != "" || filter != "" && filter != "lfs" {
				edits = append(edits, e.Entry)
			}
		}
	}
	if err := s.git.Set(ctx, edits); err != nil {
		return err
	}
	// This makes a split or sparse index a plain one, and a missing one empty.
	_, err = s.git.Run(ctx, "update-index", "--force-write-index")
	return err
}

var errIgnoredFolder = errors.New("ignores the folder; run git init there")

func (s *snapshot) refuseIgnoredFolder(ctx context.Context, entries []git.IndexEntry) error {
	prefix := s.task.Prefix
	if prefix == "" || slices.ContainsFunc(entries, func(e git.IndexEntry) bool { return strings.HasPrefix(e.Path, prefix) }) {
		return nil
	}
	if ignored, _ := s.git.CheckIgnore(ctx, []string{prefix}); len(ignored) > 0 {
		return fmt.Errorf("the checkout at %s %w", s.repo.root, errIgnoredFolder)
	}
	return nil
}

// conversions returns the attributes by which git would store other text than a file holds.
func (s *snapshot) conversions(ctx context.Context, entries []git.IndexEntry) (map[string]map[string]string, error) {
	if !s.Converts {
		return nil, nil
	}
	paths := make([]string, len(entries))
	for i, e := range entries {
		paths[i] = e.Path
	}
	return s.git.Attributes(ctx, paths, "filter", "ident", encodingAttribute)
}

// unconverted finds the files that were committed with CRLF before an
// attribute made them text. Git takes each for rewritten once it is touched.
func (s *snapshot) unconverted(ctx context.Context) map[string]bool {
	if !s.Converts {
		return nil
	}
	args := []string{"grep", "--cached", "-z", "-l", "-F", "-e", "\r", "--"}
	for _, attributes := range []string{"text", "!text eol=lf", "!text eol=crlf"} {
		args = append(args, ":(literal,attr:"+attributes+")"+s.git.Only)
	}
	out, _ := s.git.Run(ctx, args...) // it fails when there are none
	paths := map[string]bool{}
	for _, path := range git.Fields(out) {
		paths[path] = true
	}
	return paths
}
