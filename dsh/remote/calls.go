package remote

import (
	"context"
	"slices"

	"dshbridge/dsh"
	"dshbridge/dsh/internal/link"
)

// calls is what the bridge asks of DSH. When a release moves a call or a stream, add the new path to
// its row: the code names a row by its first path, and the wire finds the one that this DSH has.
var calls = []dsh.Call{
	needed("session/list"),
	needed("session/create"),
	needed("session/follow"),
	needed("session/page", "session/events"), // from 0.2.2
	needed("session/prompt"),
	needed("session/updateQueue"),
	needed("session/cancel"),
	needed("commands/list"),
	needed("commands/execute"),
	needed("$events/result"),

	detail("the list of models", "session/modelCatalog", "models/catalog"), // from 0.2.3
	detail("the list of presets", "agentPresets/list"),
	detail("titles", "session/rename"),
	detail("forks", "session/fork"),
	detail("workspaces", "workspace/create"),
	detail("workspaces", "workspace/follow"),
	detail("removing workspaces", "workspace/delete"),
	detail("archiving", "workspace/archiveSession"),
	detail("restoring from the archive", "workspace/unarchiveSession"),
	detail("the list of background jobs", "job/list"),
	detail("stopping jobs without the companion", "job/kill"),
	detail("the list of schedules", "schedule/list"),
	detail("deleting schedules", "schedule/delete"),
	detail("stopping subagents", "subagents/interruptByParent", interruptByUser),
	detail("the check for a key", "credentials/describe"),
	detail("the check for a key", "llm/listConfigurableProviders"),
	detail("the check for a key", "settings/describe"),
}

// Any of these shows that a DSH is at least of that release, even if a later one moves some of them.
var (
	since017 = []string{"job/kill", "workspace/unarchiveSession"}
	since02  = []string{"userQuestions/answer", "session/events", interruptByUser}
)

// interruptByUser replaced interruptByParent in 0.2.2, with other arguments.
const interruptByUser = "subagents/interruptByUser"

func needed(paths ...string) dsh.Call { return dsh.Call{Paths: paths} }

func detail(what string, paths ...string) dsh.Call { return dsh.Call{Paths: paths, Detail: what} }

// route makes a request at each path of a call, until this DSH has one. That one is tried first from then on.
func (w *wire) route(name string, try func(path string) error) error {
	row := slices.IndexFunc(calls, func(call dsh.Call) bool { return call.Paths[0] == name })
	if row < 0 || len(calls[row].Paths) == 1 {
		return try(name)
	}
	paths := calls[row].Paths
	w.mu.Lock()
	first := w.pathInUse[name]
	w.mu.Unlock()
	for n := range paths {
		i := (first + n) % len(paths)
		if err := try(paths[i]); !dsh.IsUnsupported(err) {
			w.mu.Lock()
			w.pathInUse[name] = i
			w.mu.Unlock()
			return err
		}
	}
	return link.Unsupported(name)
}

// read makes a call that may safely happen twice.
func (w *wire) read(ctx context.Context, name string, args, value any) error {
	return w.route(name, func(path string) error {
		return w.Call(ctx, link.Request{Method: path, Payload: payload{args}, Repeatable: true}, value)
	})
}

func (w *wire) write(ctx context.Context, name string, args, value any) error {
	return w.route(name, func(path string) error {
		return w.Call(ctx, link.Request{Method: path, Payload: payload{args}}, value)
	})
}

// wrongKey is refused by every call. DSH checks a call's keys before it runs anything.
var wrongKey = payload{struct {
	Probe bool `json:"probe"`
}{}}

func (w *wire) Diagnose(ctx context.Context) (dsh.Diagnosis, error) {
	diagnosis, err := w.Link.Diagnose(ctx, calls, wrongKey)
	if err != nil {
		return diagnosis, err
	}
	var inventory struct {
		Entries []struct {
			ModuleName string
			Enabled    bool
		}
	}
	if err := w.read(ctx, "pluginInventory/list", nothing, &inventory); err != nil && !dsh.IsMismatch(err) {
		return diagnosis, err
	}
	for _, plugin := range inventory.Entries {
		if plugin.Enabled && plugin.ModuleName == "@deepseek-ai/dsh-workspace-changes" {
			diagnosis.UnconfinedGit = true
		}
	}
	return diagnosis, nil
}

// Traits goes by the calls that DSH has, since none gives its version.
func (w *wire) Traits(ctx context.Context) (dsh.Traits, error) {
	is02, err := w.HasAny(ctx, since02, wrongKey)
	if is02 || err != nil {
		return dsh.Traits{ConfinesMinimal: is02, RewritesPatch: is02}, err
	}
	is017, err := w.HasAny(ctx, since017, wrongKey)
	return dsh.Traits{RewritesPatch: is017}, err
}
