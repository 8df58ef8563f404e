package supervise

import (
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"dshbridge/dsh"
	"dshbridge/dsh/companion"
	"dshbridge/tools/check"
	"dshbridge/tools/internal/price"
	"dshbridge/tools/store"
	"dshbridge/tools/toolchain"
	"dshbridge/tools/worktree"
)

// Services are what work on a task needs: the state folder, and one DSH.
type Services struct {
	Store     *store.Store
	DSH       *dsh.Client
	Companion *companion.Client
	Log       zerolog.Logger
}

// Runner has DSH run commands.
func (s Services) Runner() check.Runner { return check.Runner{DSH: s.DSH, Companion: s.Companion} }

// Pool is the build caches.
func (s Services) Pool() toolchain.Pool { return toolchain.Pool{Dir: s.Store.CachesDir()} }

// PricesPath is the file that extends the list prices, if it exists.
func (s Services) PricesPath() string { return filepath.Join(s.Store.Dir, "prices.json") }

// Facts gathers what the state folder knows of a prompt. The record is nil for a session that has none.
func (s Services) Facts(r *store.Record, prompt *store.Prompt) Facts {
	f := Facts{Record: r, Prompt: prompt, Now: time.Now()}
	f.Prices, _ = price.Load(s.PricesPath()) // without them no model has a price, which a result says
	if r == nil || r.OpenPrompt() == nil && !r.IsLanding() {
		return f
	}
	f.Related = s.parents(r)
	for _, above := range s.aboveQueued(f.Related) {
		if hasFailed(above) {
			f.Blockers = append(f.Blockers, above.Session)
		}
	}
	for _, session := range slices.Concat([]string{r.Owner}, r.Forks) {
		if other, _ := s.Store.FindTask(session); other != nil {
			f.Related = append(f.Related, other)
		}
	}
	return f
}

// parents returns the tasks that one builds on. Of a deleted one, only its state is known.
func (s Services) parents(r *store.Record) (parents []*store.Record) {
	for _, session := range r.After {
		parent, err := s.Store.FindTask(session)
		if parent == nil {
			parent = &store.Record{Session: session, Closing: store.Closing{State: store.Discarded}}
			state, _ := s.Store.DeletedCopy(session)
			if err == nil && (state == "" || state == store.Applied) {
				parent.Closing.State = store.Applied
			}
		}
		parents = append(parents, parent)
	}
	return parents
}

// aboveQueued returns all that those of some tasks wait for which have yet to start.
func (s Services) aboveQueued(tasks []*store.Record) []*store.Record {
	all := slices.Clone(tasks)
	for i := 0; i < len(all); i++ {
		if all[i].Started || all[i].OpenPrompt() == nil {
			continue
		}
		for _, parent := range s.parents(all[i]) {
			if !slices.ContainsFunc(all, func(known *store.Record) bool { return known.Session == parent.Session }) {
				all = append(all, parent)
			}
		}
	}
	return all[len(tasks):]
}

// hasLanded reports whether all of a parent's work is in the checkout.
func hasLanded(parent *store.Record) bool {
	if parent.Closing.State == store.Discarded {
		return parent.Closing.Unchanged
	}
	return parent.Closing.State == store.Applied || !parent.Tree.Isolated
}

// ancestors returns the tasks that one builds on and that the checkout lacks, parents before their children.
func (s Services) ancestors(r *store.Record) (tasks []*store.Record) {
	for _, parent := range s.parents(r) {
		if hasLanded(parent) || !parent.Started || parent.Closing.State == store.Discarded {
			continue
		}
		for _, task := range append(s.ancestors(parent), parent) {
			if !slices.ContainsFunc(tasks, func(known *store.Record) bool { return known.Session == task.Session }) {
				tasks = append(tasks, task)
			}
		}
	}
	return tasks
}

// WithAncestors gives read the work that a task builds on, and keeps that from landing or moving meanwhile.
func (s Services) WithAncestors(ctx context.Context, r *store.Record, read func([]*worktree.Tree) error) error {
	for _, task := range s.ancestors(r) {
		release, err := s.Store.Share(ctx, task)
		if err != nil {
			return err
		}
		defer release()
	}
	var trees []*worktree.Tree
	for _, task := range s.ancestors(r) { // again, since one may have landed before it was locked
		trees = append(trees, &task.Tree)
	}
	return read(trees)
}

// WakeFollowers has the supervisor look at the tasks that wait for one.
func (s Services) WakeFollowers(r *store.Record) {
	followers := slices.Concat(r.Children, r.Forks, []string{r.Owner})
	for i := 0; i < len(followers); i++ {
		other, _ := s.Store.FindTask(followers[i])
		if other == nil || other.OpenPrompt() == nil && !other.IsLanding() {
			continue
		}
		_ = s.Store.Wake(other) // or else it goes on at the next call about it
		for _, child := range other.Children {
			if !other.Started && hasFailed(r) && !slices.Contains(followers, child) { // it is blocked too
				followers = append(followers, child)
			}
		}
	}
}
