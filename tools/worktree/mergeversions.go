package worktree

import (
	"bytes"
	"context"
	"errors"
	"strings"

	"dshbridge/tools/git"
)

// mergeVersions returns ours with the change from base to theirs, or a conflict. It reads and stores through g.
func (t *Tree) mergeVersions(ctx context.Context, g git.Repo, ours, base, theirs git.Version) (git.Version, error) {
	switch {
	case ours == base:
		return theirs, nil
	case ours == theirs, base == theirs:
		return ours, nil
	case !ours.Regular() || !base.Regular() || !theirs.Regular():
		return git.Version{}, conflict("changed on both sides")
	}
	merged := ours
	if theirs.Mode != base.Mode {
		merged.Mode = theirs.Mode
	}
	if ours.ID == base.ID {
		merged.ID = theirs.ID
	}
	if merged.ID == theirs.ID || theirs.ID == base.ID {
		return merged, nil
	}
	text, err := t.mergeBlobs(ctx, g, ours.ID, base.ID, theirs.ID)
	if err != nil {
		return git.Version{}, err
	}
	cmd := g.Writer().Command(ctx, "hash-object", "-w", "--no-filters", "--stdin")
	cmd.Stdin = bytes.NewReader(text)
	id, err := git.Output(ctx, cmd)
	merged.ID = strings.TrimSpace(id)
	return merged, err
}

func (t *Tree) mergeBlobs(ctx context.Context, g git.Repo, oursID, baseID, theirsID string) ([]byte, error) {
	blobs, err := g.Blobs(ctx)
	if err != nil {
		return nil, err
	}
	defer blobs.Close()
	ours, err1 := blobs.Data(oursID)
	base, err2 := blobs.Data(baseID)
	theirs, err3 := blobs.Data(theirsID)
	if err := errors.Join(err1, err2, err3); err != nil {
		return nil, err
	}
	merged, err := t.mergeOnDisk(ctx, ours, base, theirs)
	if err != nil {
		return nil, err
	}
	return merged.ReadAll()
}
