package tools

import (
	"context"

	"dshbridge/dsh"
	"dshbridge/mcp"
)

func (b *bridge) addModelTools() {
	add(b, mcp.Tool{
		Name: "dsh_list_models", Title: "List models", ReadOnly: true, Idempotent: true,
		Description: "List DSH's models, their reasoning efforts, its default model and its presets.",
	}, b.listModels)
}

type modelsResult struct {
	success
	Default dsh.Selection `json:"default"`
	Models  []dsh.Model   `json:"models"`
	Presets []dsh.Preset  `json:"presets"`
}

func (b *bridge) listModels(ctx context.Context, _ struct{}) (modelsResult, error) {
	catalog, err := b.DSH.Catalog(ctx)
	if err != nil {
		return modelsResult{}, err
	}
	presets, err := b.DSH.Presets(ctx)
	if err != nil && !dsh.IsMismatch(err) {
		return modelsResult{}, err
	}
	return modelsResult{ok, catalog.Default, catalog.Models, orEmpty(presets)}, nil
}
