package task

import (
	"context"
	"os"
	"time"

	"dshbridge/tools/oldstore"
)

const (
	leftOutFile = "left-out.json"
	// leftOutWithin bounds a look that a close can do without.
	leftOutWithin = 3 * time.Second
)

// A leftOutCache is what a copy had left out when its last turn ended. It spares discard and keep a
// look at every file.
type leftOutCache struct {
	Version int      `json:"version"`
	Names   []string `json:"names"`
}

func rememberLeftOut(t *oldstore.Task, names []string) {
	writeCache(t, leftOutFile, leftOutCache{cacheVersion, names})
}

func forgetLeftOut(t *oldstore.Task) { _ = os.Remove(t.RecordPath(leftOutFile)) }

// leftOutOf looks at the copy only if no result has since its last turn.
func leftOutOf(ctx context.Context, t *oldstore.Task, wasRunning bool) []string {
	if cache, found := readCache[leftOutCache](t, leftOutFile); found && !wasRunning {
		return cache.Names
	}
	ctx, cancel := context.WithTimeout(ctx, leftOutWithin)
	defer cancel()
	review, _ := t.Review(ctx, 0)
	return review.LeftOut
}
