package chain

import (
	"context"
	"maps"
	"slices"
	"strings"

	"dshbridge/tools/internal/check"
	"dshbridge/tools/internal/note"
	"dshbridge/tools/internal/project"
	"dshbridge/tools/oldstore"
)

// A task's changes leave out ignored files and submodules. Those that protect names are compared
// with digests that were taken when the task began.
type digests map[string]string

// patterns are the caller's, and the files that would set up the next task. A cache is never among them.
func (s Settings) patterns() check.Patterns {
	return slices.Concat(s.Protect, check.Patterns{"/" + project.SettingsFile, "/" + project.IncludeFile, "!/**/" + note.CacheFolder})
}

// digestUnlisted also returns the ignored files among its keys, as against folders and what is in them.
func digestUnlisted(ctx context.Context, t *oldstore.Task, s Settings, known digests) (found digests, files []string, err error) {
	// A copy's ignored files are never applied, so there the project's settings are safe as it is.
	if !t.Tracked || !s.IsChecked() || t.Isolated && len(s.Protect) == 0 {
		return nil, nil, nil
	}
	unlisted, err := t.Unlisted(ctx)
	if err != nil {
		return nil, nil, err
	}
	patterns := s.patterns()
	found = digests{}
	for _, path := range slices.AppendSeq(patterns.Named(unlisted), maps.Keys(known)) {
		if _, done := found[path]; done {
			continue
		}
		if found[path], err = t.Digest(ctx, path, patterns.Match); err != nil {
			return nil, nil, err
		}
		if !strings.HasSuffix(path, "/") && slices.Contains(unlisted, path) {
			files = append(files, path)
		}
	}
	maps.DeleteFunc(found, func(_, digest string) bool { return digest == "" })
	return found, files, nil
}

// changedUnlisted does not count a new folder, such as the node_modules that a setup makes.
func changedUnlisted(ctx context.Context, t *oldstore.Task, r record) (changed []string, err error) {
	now, files, err := digestUnlisted(ctx, t, r.Settings, r.Unlisted)
	for _, path := range slices.AppendSeq(files, maps.Keys(r.Unlisted)) {
		if now[path] != r.Unlisted[path] {
			changed = append(changed, path)
		}
	}
	slices.Sort(changed)
	return slices.Compact(changed), err
}
