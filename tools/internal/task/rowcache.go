package task

import (
	"time"

	"dshbridge/dsh"
	"dshbridge/tools/internal/chain"
	"dshbridge/tools/oldstore"
	"dshbridge/tools/worktree"
)

const rowCacheFile = "row.json"

// Totals count a task's changed files, and their lines.
type Totals struct {
	Files   int `json:"files"`
	Added   int `json:"added"`
	Removed int `json:"removed"`
}

func totalsOf(files []worktree.File) Totals {
	totals := Totals{Files: len(files)}
	for _, file := range files {
		totals.Added += file.Added
		totals.Removed += file.Removed
	}
	return totals
}

// A rowCache spares a list from asking git and DSH about an idle task.
type rowCache struct {
	Version int        `json:"version"`
	At      time.Time  `json:"at"`
	Title   string     `json:"title"`
	Status  dsh.Status `json:"status"`
	Totals
	UnrecordedUSD *float64 `json:"unrecordedUsd,omitempty"` // the cost that the task's summary lacks
	Turns         int      `json:"turns,omitempty"`         // of the session, that all this takes in
	PromptedAt    int64    `json:"promptedAt,omitempty"`    // as DSH lists it
	LogEnd        int      `json:"logEnd,omitempty"`        // of the session, when a list last found all this true
}

func readRowCache(t *oldstore.Task) rowCache {
	cache, _ := readCache[rowCache](t, rowCacheFile)
	return cache
}

func (c rowCache) write(t *oldstore.Task) {
	c.Version = cacheVersion
	writeCache(t, rowCacheFile, c)
}

// CacheRow keeps for later lists what a result has just shown of a task's title and changes.
func (m *Manager) CacheRow(session, title string, turn int, files []worktree.File) {
	t, _ := m.Store.Find(session)
	if t == nil {
		return
	}
	// The result may be an earlier prompt's, so the status is taken from the record.
	cache := rowCache{At: time.Now(), Title: title, Turns: turn, Totals: totalsOf(files)}
	if summary, err := chain.SummaryOf(t); err == nil && summary.Status.Ended() {
		cache.Status = summary.Status
	}
	cache.write(t)
	m.outdateCopyAround(t)
}

// outdateCopyAround has the next list or close look anew at the files of the copy that a fork works in.
func (m *Manager) outdateCopyAround(fork *oldstore.Task) {
	if owner := m.copyAround(fork); owner != nil && !owner.State().Closed() {
		cache := readRowCache(owner)
		cache.At = time.Time{}
		cache.write(owner)
		forgetLeftOut(owner)
	}
}
