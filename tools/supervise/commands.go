package supervise

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"dshbridge/dsh"
	"dshbridge/tools/check"
	"dshbridge/tools/session"
	"dshbridge/tools/store"
	"dshbridge/tools/toolchain"
)

// DefaultCheckMinutes bounds a run of setup or of the check, unless the project's file says otherwise.
const DefaultCheckMinutes = 30

func checkMinutes(r *store.Record) float64 {
	return cmp.Or(r.Settings.CheckMinutes, DefaultCheckMinutes)
}

// NeedsCache is false for a task that only works in the user's own folder, as the user would, or that may not write.
func NeedsCache(r *store.Record) bool {
	if r.Settings.Session.Permission == session.ReadOnly {
		return false
	}
	return r.Tree.Isolated || r.Owner != "" || r.Settings.Check != ""
}

// Host returns the task whose folder one works in: itself, or for a fork the owner of its copy.
func (s Services) Host(r *store.Record) *store.Record {
	if owner, _ := s.Store.FindTask(r.Owner); owner != nil {
		return owner
	}
	return r
}

func (s Services) site(r *store.Record) toolchain.Site {
	tree := s.Host(r).Tree
	site := toolchain.Site{
		Project:  cmp.Or(tree.Root, tree.Source),
		Workdir:  r.Tree.Workdir,
		Name:     filepath.Base(r.Tree.Dir),
		Commands: []string{r.Settings.Setup, r.Settings.Check},
	}
	site.Top = site.Project
	if tree.Isolated {
		site.Top = tree.CopyTop()
	}
	return site
}

// commandIn is a command as it is run in a task's folder.
func (s Services) commandIn(r *store.Record, command string) (string, error) {
	tree := s.Host(r).Tree
	if !tree.Isolated || command == "" {
		return command, nil
	}
	return toolchain.InCopy(command, tree.Source, tree.Workdir)
}

// equip lends the task a cache, and gives its agent the variables that lead there.
func (w *worker) equip(ctx context.Context) error {
	w.supervisor.loans.add(w.record)
	variables, err := w.Pool().Lend(ctx, w.site(w.record))
	if err != nil {
		return err
	}
	// An agent can do without them. A check, which cannot, says itself that the companion is missing.
	err = w.Runner().SetVariables(ctx, w.record.Session, variables)
	if away := w.ifAway(ctx, err); away != nil {
		return away
	}
	return w.update(ctx, func(r *store.Record) { r.Equipped = true })
}

// Unequip takes a task's cache and variables back. The caller holds the task, and saves it.
func (s Services) Unequip(ctx context.Context, r *store.Record) {
	if !r.Equipped {
		return
	}
	r.Equipped = false
	err := errors.Join(s.Pool().Return(ctx, s.site(r)), s.Runner().SetVariables(ctx, r.Session, nil))
	if err != nil {
		s.Log.Debug().Err(err).Str("session", r.Session).Msg("a cache or its variables were not taken back")
	}
}

// unequip leaves the cache and the variables while another task that works in the same folder has them too.
func (w *worker) unequip(ctx context.Context, r *store.Record) {
	w.supervisor.loans.remove(r, func() { w.Unequip(ctx, r) })
	r.Equipped = false
}

// setUp runs setup before the first prompt, so a failure has cost no token.
func (w *worker) setUp(ctx context.Context, f Facts) error {
	key := fmt.Sprint("setup-", f.Prompt.At.UnixNano())
	run, _, err := w.runInFolder(ctx, f, key, w.record.Settings.Setup, "")
	if err != nil {
		return err
	}
	verdict := verdictOf("setup", run, checkMinutes(w.record))
	return w.updatePrompt(ctx, f, func(r *store.Record, prompt *store.Prompt) {
		prompt.Command = ""
		r.SetUp = run.Passed()
		if !r.SetUp {
			prompt.SetupError = strings.TrimSpace(verdict.Reason + "\n" + verdict.Output)
		}
	})
}

// check runs the check, and records its verdict for the files that it leaves.
func (w *worker) check(ctx context.Context, f Facts) error {
	log, err := w.logs.Read(ctx, f.Prompt)
	if err != nil {
		return err
	}
	turn := log.lastKey()
	settings := w.record.Settings
	key := cmp.Or(f.Prompt.Command, fmt.Sprint("check-", turn))
	run, rewritten, err := w.runInFolder(ctx, f, key, settings.Check, settings.CheckPermission)
	if errors.Is(err, store.ErrDeleted) {
		return err
	}
	if away := w.ifAway(ctx, err); away != nil {
		return away
	}
	verdict := verdictOf("the check", run, checkMinutes(w.record))
	if err != nil {
		verdict = &store.Verdict{Status: store.NotRun, Reason: "the check could not be run: " + err.Error(), Final: true}
	}
	verdict.Turn = turn
	verdict.Files = InspectFiles(ctx, w.record).Fingerprint
	namesNeighbour := strings.Contains(settings.Setup+settings.Check, "../") // whose changes nothing records
	verdict.Exact = verdict.HasPassed() && len(rewritten) == 0 && !namesNeighbour && !w.Pool().MayAnswer(ctx, w.site(w.record))
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return w.updatePrompt(ctx, f, func(r *store.Record, prompt *store.Prompt) {
		prompt.Command = ""
		r.Verdict = verdict
	})
}

var errTurnBeside = errors.New("another turn changed the folder while it ran")

// runInFolder runs a command in the task's folder, or joins the run that an earlier supervisor began.
// It returns the files of the work that the command rewrote.
func (w *worker) runInFolder(ctx context.Context, f Facts, key, text, permission string) (run check.Result, rewritten []string, err error) {
	r := w.record
	command := check.Command{Key: key, Session: r.Session}
	if command.Text, err = w.commandIn(r, text); err != nil {
		return run, nil, err
	}
	if _, err := w.Runner().Prepare(ctx); err != nil {
		return run, nil, errors.Join(err, r.Tree.AbandonCommand())
	}
	if permission != "" {
		if command.Session, err = w.commandSession(ctx, r, r.Tree.Workdir, permission); err != nil {
			return run, nil, err
		}
	}
	if err := w.updatePrompt(ctx, f, func(_ *store.Record, prompt *store.Prompt) { prompt.Command = key }); err != nil {
		return run, nil, err
	}
	if err := r.Tree.BeginCommand(ctx, key); err != nil {
		return run, nil, err
	}
	run, err = w.runCommand(ctx, command, w.site(r), func(r *store.Record) bool {
		prompt := r.Prompt(f.Prompt.ID())
		return prompt == nil || prompt.Cancelled
	})
	if away := w.ifAway(ctx, err); away != nil {
		return run, nil, away
	}
	if w.hasTurnBegun(ctx, f) { // from DSH's own page, and its work must not pass for the command's output
		return run, nil, errors.Join(errTurnBeside, r.Tree.AbandonCommand())
	}
	rewritten, endErr := r.Tree.EndCommand(ctx)
	return run, rewritten, cmp.Or(err, endErr)
}

// hasTurnBegun reports whether another prompt's turn has begun since the decision to run a command.
func (w *worker) hasTurnBegun(ctx context.Context, f Facts) bool {
	if f.Log == nil || len(f.Log.Turns) == 0 {
		return false
	}
	before := w.logs.line.Turns
	if _, err := w.logs.Read(ctx, f.Prompt); err != nil {
		return false
	}
	now := w.logs.line.Turns
	return len(now) > 0 && len(before) > 0 && now[len(now)-1].Number > before[len(before)-1].Number
}

// commandVariables are for setup and the check. CI keeps a test from reusing the user's dev server.
func commandVariables() map[string]string { return map[string]string{"CI": "1"} }

// runCommand has DSH run a command on a site's cache, and stops it if the record comes to say so.
func (w *worker) runCommand(ctx context.Context, command check.Command, site toolchain.Site, isCancelled func(*store.Record) bool) (check.Result, error) {
	command.Env = commandVariables()
	if site.Landing || NeedsCache(w.record) {
		variables, err := w.Pool().Lend(ctx, site)
		if err != nil {
			return check.Result{}, err
		}
		maps.Copy(command.Env, variables)
	}
	command.Limit = time.Duration(checkMinutes(w.record) * float64(time.Minute))

	running, stop := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	var cancelled bool
	watcher.Go(func() {
		for running.Err() == nil {
			now, err := w.Store.Reload(w.record)
			if err == nil && (now == nil || isCancelled(now)) {
				cancelled = true
				stop()
			}
			w.awaitWake(running)
		}
	})
	run, err := w.Runner().Run(running, command)
	stop()
	watcher.Wait()
	if cancelled {
		return check.Result{Stopped: true}, w.Runner().Stop(ctx, command.Session)
	}
	return run, err
}

// commandSession returns the session without a model that runs commands in a folder.
// DSH cannot delete a session, so there is one for each folder and permission.
func (s Services) commandSession(ctx context.Context, r *store.Record, folder, permission string) (string, error) {
	sessions := session.Manager{DSH: s.DSH, MaxPermission: session.FullAccess, Log: s.Log}
	name := s.Store.CommandsName(r.Bridge.Address.Home, folder, permission)
	id, err := name.Session()
	if id != "" {
		err = sessions.Permit(ctx, id, permission)
	}
	if id != "" && !dsh.IsUnknownSession(err) {
		return id, err
	}
	if id, err = sessions.CreateHidden(ctx, folder, permission); err != nil {
		return "", err
	}
	return id, name.Give(id)
}
