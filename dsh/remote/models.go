package remote

import (
	"cmp"
	"context"

	"dshbridge/dsh"
	"dshbridge/dsh/internal/link"
)

func (w *wire) Catalog(ctx context.Context) (dsh.Catalog, error) {
	var value struct {
		Default dsh.Selection
		Groups  link.ModelGroups
	}
	err := w.read(ctx, "session/modelCatalog", nothing, &value)
	return dsh.Catalog{Default: value.Default, Models: value.Groups.Models()}, err
}

func (w *wire) Presets(ctx context.Context) ([]dsh.Preset, error) {
	var value struct{ Presets []dsh.Preset }
	err := w.read(ctx, "agentPresets/list", nothing, &value)
	return value.Presets, err
}

func (w *wire) Model(ctx context.Context, session string) (dsh.Selection, error) {
	values, err := w.Projections(ctx, session)
	own := parse[struct{ Next, LastUsed dsh.Selection }](values["modelSelection"])
	if model := cmp.Or(own.Next, own.LastUsed); err != nil || model.Model != "" {
		return model, err
	}
	catalog, err := w.Catalog(ctx)
	return catalog.Default, err
}

func (w *wire) SelectModel(ctx context.Context, session string, model dsh.Selection) (dsh.Selection, error) {
	var value struct{ Selected dsh.Selection }
	err := w.write(ctx, "session/selectModel", request{struct {
		inSession
		dsh.Selection
	}{inSession{session}, model}}, &value)
	return value.Selected, err
}

func (w *wire) Providers(ctx context.Context) (providers []dsh.Provider, err error) {
	err = w.read(ctx, "llm/listConfigurableProviders", nothing, &providers)
	return providers, err
}

func (w *wire) HasKey(ctx context.Context, name string) (bool, error) {
	var keys link.Keys
	err := w.read(ctx, "credentials/describe", link.KeyNames{Refs: []string{name}}, &keys)
	key, described := keys[name]
	if err == nil && !described {
		return false, link.Unsupported("credentials/describe")
	}
	return key.Configured, err
}

func (w *wire) Settings(ctx context.Context) ([]dsh.Setting, error) {
	var value struct{ Namespaces []dsh.Setting }
	err := w.read(ctx, "settings/describe", nothing, &value)
	return value.Namespaces, err
}

func (w *wire) ReplaceSetting(ctx context.Context, setting dsh.Setting) error {
	return w.write(ctx, "settings/replace", link.NewReplacement(setting), nil)
}
