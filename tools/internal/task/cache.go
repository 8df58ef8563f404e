package task

import (
	"encoding/json"
	"os"

	"dshbridge/tools/oldstore"
)

// cacheVersion is the "version" of a task's cache files. They hold only what can be found again, so
// one that cannot be read or written is no error.
const cacheVersion = 1

func readCache[T any](t *oldstore.Task, name string) (_ T, found bool) {
	var format struct{ Version int }
	var cache, none T
	text, _ := os.ReadFile(t.RecordPath(name))
	if json.Unmarshal(text, &format) != nil || format.Version != cacheVersion || json.Unmarshal(text, &cache) != nil {
		return none, false
	}
	return cache, true
}

func writeCache(t *oldstore.Task, name string, cache any) {
	if text, err := json.Marshal(cache); err == nil {
		_ = os.WriteFile(t.RecordPath(name), text, 0o600)
	}
}
