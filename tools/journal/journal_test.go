package journal

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"dshbridge/internal/versioned"
	"dshbridge/tools/internal/disk"
)

func TestASetOfVersion1IsTakenBack(t *testing.T) {
	j := newJournal(t)
	dir := t.TempDir()
	must(t, disk.WriteFiles(dir, map[string]string{"a": "new\n"}))
	must(t, disk.WriteFiles(j.Dir, map[string]string{
		"000001.data": "old\nnew\n",
		"pending": `{"version":1,"kind":"apply","name":"000001","edits":[{"path":"\"a\"",` +
			`"before":{"exists":true,"mode":420,"size":4},"after":{"exists":true,"mode":420,"at":4,"size":4}}]}`,
	}))
	pending, err := j.Pending()
	must(t, err)
	conflicts, err := j.TakeBack(t.Context(), openRoot(t, dir), pending, refuseMerge)
	must(t, err)
	equal(t, 0, len(conflicts))
	equal(t, "old\n", disk.ReadSmall(filepath.Join(dir, "a")))
	equal(t, false, j.HasPending() || j.HasStaging(dir))
}

func TestALaterVersionIsRefused(t *testing.T) {
	const later = `{"version":2,"edits":"of another shape"}`
	j := newJournal(t)
	must(t, disk.WriteFiles(j.Dir, map[string]string{"000001.json": later, "pending": later}))
	target := openRoot(t, t.TempDir())
	_, listing := j.Done()
	_, loading := j.Pending()
	writing := j.Write(t.Context(), target, plan(t, j, target, map[string]Content{"a": {Exists: true, Mode: 0o644}}))
	for _, err := range []error{listing, loading, writing} {
		equal(t, true, errors.Is(err, versioned.ErrNewer))
	}
	equal(t, later, disk.ReadSmall(j.pendingFile()))
	_, err := target.Stat("a")
	equal(t, true, os.IsNotExist(err))
}
