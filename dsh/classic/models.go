package classic

import (
	"context"

	"dshbridge/dsh"
	"dshbridge/dsh/internal/link"
)

func (w *wire) Catalog(ctx context.Context) (catalog dsh.Catalog, err error) {
	var value struct{ Groups link.ModelGroups }
	if err = w.read(ctx, "llm.models", nothing, &value); err != nil {
		return catalog, err
	}
	catalog.Models = value.Groups.Models()
	err = w.read(ctx, "host.describe", nothing, &catalog.Default)
	return catalog, err
}

func (w *wire) Presets(ctx context.Context) ([]dsh.Preset, error) {
	var value struct{ Presets []dsh.Preset }
	err := w.read(ctx, "agentPreset.list", nothing, &value)
	return value.Presets, err
}

func (w *wire) Model(ctx context.Context, session string) (dsh.Selection, error) {
	var value struct{ Current dsh.Selection }
	err := w.read(ctx, "session.models", inSession{session}, &value)
	return value.Current, w.loaded(session, err)
}

func (w *wire) SelectModel(ctx context.Context, session string, model dsh.Selection) (dsh.Selection, error) {
	var value struct{ Selected dsh.Selection }
	err := w.write(ctx, "session.selectModel", struct {
		inSession
		dsh.Selection
	}{inSession{session}, model}, &value)
	return value.Selected, err
}

func (w *wire) Providers(ctx context.Context) ([]dsh.Provider, error) {
	var value struct{ Providers []dsh.Provider }
	err := w.read(ctx, "llm.providers", nothing, &value)
	return value.Providers, err
}

func (w *wire) HasKey(ctx context.Context, name string) (bool, error) {
	var value struct{ Credentials link.Keys }
	err := w.read(ctx, "credentials.describe", link.KeyNames{Refs: []string{name}}, &value)
	return value.Credentials[name].Configured, err
}

func (w *wire) Settings(ctx context.Context) ([]dsh.Setting, error) {
	var value struct{ Namespaces []dsh.Setting }
	err := w.read(ctx, "settings.describe", nothing, &value)
	return value.Namespaces, err
}

func (w *wire) ReplaceSetting(ctx context.Context, setting dsh.Setting) error {
	return w.write(ctx, "settings.replace", link.NewReplacement(setting), nil)
}
