package session

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"dshbridge/dsh"
)

var small, large = dsh.Selection{Provider: "p", Model: "small"}, dsh.Selection{Provider: "p", Model: "large"}

// fakeDSH holds one session, "s", which a fork or a new session becomes too.
type fakeDSH struct {
	DSH // for the calls that no test makes

	preset   string // the session's, and the default
	refuses  string // the start of a command
	confines bool   // the minimal preset keeps to its level
	ignores  bool   // /permission has no effect

	mu                sync.Mutex
	permission, title string
	model             dsh.Selection
	commands          []string
	archived          bool
}

func (f *fakeDSH) Sessions(context.Context) ([]dsh.Listed, error) {
	return []dsh.Listed{{Session: dsh.Session{ID: "s", Preset: f.preset}}}, nil
}

func (f *fakeDSH) Create(_ context.Context, _, preset string) (dsh.Created, error) {
	return dsh.Created{ID: "s", Preset: preset}, nil
}

func (f *fakeDSH) CreateHidden(context.Context, string) (string, error) { return "s", nil }

func (f *fakeDSH) Load(context.Context, string) error { return nil }

func (f *fakeDSH) Fork(context.Context, string) (string, error) { return "s", nil }

func (f *fakeDSH) Archive(context.Context, string) error {
	f.archived = true
	return nil
}

func (f *fakeDSH) Rename(_ context.Context, _, title string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.title = title
	return nil
}

func (f *fakeDSH) Command(_ context.Context, _, line string) (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.refuses != "" && strings.HasPrefix(line, f.refuses) {
		return "", dsh.Errorf("refused", "no")
	}
	f.commands = append(f.commands, line)
	if level, is := strings.CutPrefix(line, "/permission "); is && !f.ignores {
		f.permission = level
	}
	return "done", nil
}

func (f *fakeDSH) Projections(context.Context, string) (dsh.Projections, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	title, err := json.Marshal(f.title)
	return dsh.Projections{"title": title, "permissions": []byte(`{"currentValue":"` + f.permission + `"}`)}, err
}

func (f *fakeDSH) Presets(context.Context) ([]dsh.Preset, error) {
	return []dsh.Preset{{ID: f.preset, IsDefault: true}}, nil
}

func (f *fakeDSH) Traits(context.Context) (dsh.Traits, error) {
	return dsh.Traits{ConfinesMinimal: f.confines}, nil
}

func (f *fakeDSH) RequireKey(context.Context, string) error { return nil }

func (f *fakeDSH) Catalog(context.Context) (dsh.Catalog, error) {
	return dsh.Catalog{Default: small, Models: []dsh.Model{{Provider: "p", ID: "small"}, {Provider: "p", ID: "large"}}}, nil
}

func (f *fakeDSH) Model(context.Context, string) (dsh.Selection, error) { return f.model, nil }

func (f *fakeDSH) SelectModel(_ context.Context, _ string, model dsh.Selection) (dsh.Selection, error) {
	f.model = model
	return model, nil
}

func TestNewSession(t *testing.T) {
	for name, c := range map[string]struct {
		dsh             *fakeDSH
		ceiling, preset string
		wanted, want    Settings
		code            string
		archived        bool
	}{
		"defaults":                   {dsh: &fakeDSH{permission: WorkspaceWrite}, ceiling: WorkspaceWrite, want: Settings{Model: small, Permission: WorkspaceWrite}},
		"all that can be set":        {dsh: &fakeDSH{permission: WorkspaceWrite}, ceiling: WorkspaceWrite, wanted: Settings{dsh.Selection{Model: "large"}, ReadOnly, "T"}, want: Settings{large, ReadOnly, "T"}},
		"lowered to the ceiling":     {dsh: &fakeDSH{permission: FullAccess}, ceiling: ReadOnly, want: Settings{Model: small, Permission: ReadOnly}},
		"an unknown level, lowered":  {dsh: &fakeDSH{permission: "custom"}, ceiling: WorkspaceWrite, want: Settings{Model: small, Permission: WorkspaceWrite}},
		"above the ceiling":          {dsh: &fakeDSH{}, ceiling: WorkspaceWrite, wanted: Settings{Permission: FullAccess}, code: "permission-refused"},
		"an unknown model":           {dsh: &fakeDSH{}, ceiling: WorkspaceWrite, wanted: Settings{Model: dsh.Selection{Model: "huge"}}, code: "model-unavailable"},
		"a preset without levels":    {dsh: &fakeDSH{}, ceiling: WorkspaceWrite, preset: dsh.MinimalPreset, wanted: Settings{Permission: ReadOnly}, code: "permission-refused"},
		"that preset on a later DSH": {dsh: &fakeDSH{confines: true}, ceiling: ReadOnly, preset: dsh.MinimalPreset, want: Settings{Model: small, Permission: ReadOnly}},
		"that preset by default":     {dsh: &fakeDSH{preset: dsh.MinimalPreset}, ceiling: ReadOnly, code: "permission-refused"},
		"DSH keeps it too high":      {dsh: &fakeDSH{permission: FullAccess, ignores: true}, ceiling: ReadOnly, code: "permission-refused", archived: true},
	} {
		t.Run(name, func(t *testing.T) {
			c.dsh.model = small
			m := Manager{DSH: c.dsh, MaxPermission: c.ceiling}
			var created Created
			checked, err := m.CheckNew(t.Context(), c.wanted, c.preset)
			if err == nil {
				created, err = m.Create(t.Context(), "/project", c.preset, checked)
			}
			if dsh.CodeOf(err) != c.code || c.dsh.archived != c.archived {
				t.Fatalf("error %v (%s), archived %t", err, dsh.CodeOf(err), c.dsh.archived)
			}
			if err == nil && (created.Settings != c.want || c.dsh.permission != c.want.Permission || created.Workspace.Path != "/project") {
				t.Errorf("created %+v, at permission %s", created, c.dsh.permission)
			}
		})
	}
}

func TestForkIsLoweredToTheCeiling(t *testing.T) {
	host := &fakeDSH{permission: FullAccess}
	m := Manager{DSH: host, MaxPermission: WorkspaceWrite}
	if id, err := m.Fork(t.Context(), "parent", Settings{}); id != "s" || err != nil || host.permission != WorkspaceWrite {
		t.Errorf("fork %q at %s, error %v", id, host.permission, err)
	}
}

func TestHiddenSessionKeepsToTheCeiling(t *testing.T) {
	host := &fakeDSH{permission: FullAccess}
	m := Manager{DSH: host, MaxPermission: WorkspaceWrite}
	if _, err := m.CreateHidden(t.Context(), "/project", ""); err != nil || host.permission != WorkspaceWrite {
		t.Errorf("at %s, error %v", host.permission, err)
	}
	if err := m.Permit(t.Context(), "s", FullAccess); dsh.CodeOf(err) != "permission-refused" || host.permission != WorkspaceWrite {
		t.Errorf("at %s, error %v", host.permission, err)
	}
}

func TestUpdate(t *testing.T) {
	everything := Update{Settings: Settings{dsh.Selection{Model: "large"}, ReadOnly, "T"}, PlanMode: new(true), Compact: true}
	for name, c := range map[string]struct {
		session, refuses string
		update           Update
		commands         []string
		want             Updated
		fails            bool
	}{
		"nothing":                   {session: "s", want: Updated{Settings: Settings{Model: small, Permission: WorkspaceWrite}}},
		"everything":                {session: "s", update: everything, commands: []string{"/compact", "/plan", "/permission read-only"}, want: Updated{Settings: Settings{large, ReadOnly, "T"}, Compaction: "done"}},
		"a refusal changes nothing": {session: "s", update: everything, refuses: "/compact", fails: true},
		"no such session":           {session: "other", update: everything, fails: true},
	} {
		t.Run(name, func(t *testing.T) {
			host := &fakeDSH{permission: WorkspaceWrite, model: small, refuses: c.refuses}
			got, err := (&Manager{DSH: host, MaxPermission: WorkspaceWrite}).Update(t.Context(), c.session, c.update)
			if diff := cmp.Diff(c.commands, host.commands); diff != "" || (err != nil) != c.fails || got != c.want || c.fails && host.model != small {
				t.Errorf("got %+v, error %v; commands (-want +got):\n%s", got, err, diff)
			}
		})
	}
}
