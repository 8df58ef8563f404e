package worktree

import (
	"context"
	"fmt"
	"strconv"
	"strings"
)

// A FileDiff is a changed file with its part of the diff. A rename is one, where Changes lists two files.
type FileDiff struct {
	File
	From  string `json:"from,omitempty"` // the earlier path of a file whose status is renamed
	Patch string `json:"patch"`          // with git's header, whose paths are from the top of the checkout
}

// DiffByFile is Diff for a reader who shows each file by itself. The id is as in Inspection, and of these very diffs.
func (t *Tree) DiffByFile(ctx context.Context) (id string, files []FileDiff, err error) {
	c, err := t.compare(ctx)
	if err != nil {
		return "", nil, err
	}
	defer c.close()
	work, err := c.work(ctx, "")
	if err != nil {
		return "", nil, err
	}
	out, err := c.render(ctx, work.changes, "-z", "--numstat", "--patch", "--find-renames")
	if err != nil {
		return "", nil, err
	}
	stats, diff, _ := strings.Cut(out, "\x00\x00")
	files = parseRenamingNumstat(stats)
	patches := splitByFile(diff)
	if len(patches) != len(files) {
		return "", nil, fmt.Errorf("git gave %d diffs for %d files", len(patches), len(files))
	}
	statuses := map[string]string{}
	for _, change := range work.changes {
		statuses[change.Path] = status(change.Before.Present(), change.After.Present())
	}
	for i := range files {
		file := &files[i]
		file.Patch = patches[i]
		file.Status = statuses[file.Path]
		file.Path = t.relative(file.Path)
		if file.From != "" {
			file.Status = "renamed"
			file.From = t.relative(file.From)
		}
	}
	return idOf(work.changes), files, nil
}

// parseRenamingNumstat reads --numstat -z, in which a rename has no path, and is followed by its two.
func parseRenamingNumstat(stats string) (files []FileDiff) {
	if stats == "" {
		return nil
	}
	fields := strings.Split(stats, "\x00")
	for i := 0; i < len(fields); i++ {
		columns := strings.SplitN(fields[i], "\t", 3)
		added, _ := strconv.Atoi(columns[0])
		removed, _ := strconv.Atoi(columns[1])
		file := FileDiff{File: File{Path: columns[2], Added: added, Removed: removed, Binary: columns[0] == "-"}}
		if file.Path == "" {
			file.From = fields[i+1]
			file.Path = fields[i+2]
			i += 2
		}
		files = append(files, file)
	}
	return files
}

// splitByFile cuts a diff at its headers. A file that became a link has two parts with the same header.
func splitByFile(diff string) (patches []string) {
	var lastHeader string
	for diff != "" {
		end := strings.Index(diff, "\ndiff --git ") + 1
		if end == 0 {
			end = len(diff)
		}
		header, _, _ := strings.Cut(diff, "\n")
		if header == lastHeader {
			patches[len(patches)-1] += diff[:end]
		} else {
			patches = append(patches, diff[:end])
		}
		lastHeader = header
		diff = diff[end:]
	}
	return patches
}
