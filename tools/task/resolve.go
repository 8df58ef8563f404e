package task

import (
	"slices"
	"strings"
	"sync"

	"dshbridge/tools/internal/folder"
	"dshbridge/tools/remedy"
	"dshbridge/tools/store"
	"dshbridge/tools/supervise"
)

const uuidLength = 36

// ResolveAll replaces each id that starts that of one task by that task's session. Any other is left
// as it is, since it may name a session that is no task.
func (m *Manager) ResolveAll(ids []*string) error {
	tasks := sync.OnceValue(func() []*store.Record {
		all, _ := m.Store.List() // one that cannot be read is reported under its whole id
		return all
	})
	for _, id := range ids {
		start := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(*id)), supervise.SessionPrefix)
		if start == "" || len(start) >= uuidLength {
			continue
		}
		var matches []string
		for _, r := range tasks() {
			if r.Session == *id {
				matches = []string{r.Session}
				break
			}
			if strings.HasPrefix(strings.TrimPrefix(r.Session, supervise.SessionPrefix), start) {
				matches = append(matches, r.Session)
			}
		}
		if len(matches) > 1 {
			return remedy.Invalid("%q starts the ids of %d tasks, such as %s and %s. Give more of one.", *id, len(matches), matches[0], matches[1])
		}
		if len(matches) == 1 {
			*id = matches[0]
		}
	}
	return nil
}

// Find returns the record of a task, open or closed, by its id or the start of that.
func (m *Manager) Find(id string) (*store.Record, error) {
	tasks, err := m.findAll([]string{id})
	if err != nil {
		return nil, err
	}
	return tasks[0], nil
}

// findAll has each task once, however often it is named.
func (m *Manager) findAll(written []string) (tasks []*store.Record, err error) {
	ids := make([]*string, len(written))
	for i, id := range written {
		ids[i] = &id
	}
	if err := m.ResolveAll(ids); err != nil {
		return nil, err
	}
	for _, id := range ids {
		r, err := m.Store.FindTask(*id)
		if err != nil {
			return nil, err
		}
		if r == nil {
			return nil, noTask(*id)
		}
		if !slices.ContainsFunc(tasks, func(known *store.Record) bool { return known.Session == r.Session }) {
			tasks = append(tasks, r)
		}
	}
	return tasks, nil
}

// ResolveFolder makes a Request's folder of a path as a person writes it.
func ResolveFolder(written string) (string, error) { return folder.Resolve(written, false) }

func noTask(id string) error {
	return remedy.New(remedy.CodeNoTask, remedy.ListTasks, "%q is no task, or one that has been deleted.", id)
}
