package dsh

import (
	"context"
	"encoding/json"
	"slices"
)

// DSH's own provider, and the name of its key unless the user has changed that.
const (
	usualProvider = "deepseek-official"
	usualKey      = "DEEPSEEK_API_KEY"
)

// RequireKey fails with CodeNoKey if a provider needs a key that DSH does not have. An empty provider
// is the default model's. It spends no tokens, and cannot tell whether a key is valid.
func (c *Client) RequireKey(ctx context.Context, provider string) error {
	_, err := repeatable(ctx, c, func(conn *connection) (struct{}, error) {
		conn.mu.Lock()
		known := conn.hasKey[provider]
		conn.mu.Unlock()
		if known {
			return struct{}{}, nil
		}
		err := conn.requireKey(ctx, provider)
		// The check only explains a failure early, so its own failure must not stop a task.
		if code := CodeOf(err); code == CodeNoKey || code == CodeUnreachable || ctx.Err() != nil {
			return struct{}{}, err
		}
		conn.mu.Lock()
		defer conn.mu.Unlock()
		conn.hasKey[provider] = true
		return struct{}{}, nil
	})
	return err
}

func (c *connection) requireKey(ctx context.Context, provider string) error {
	if provider == "" {
		catalog, err := c.Catalog(ctx)
		if err != nil {
			return err
		}
		provider = catalog.Default.Provider
	}
	// The usual case needs no look at the settings, which are large.
	if provider == usualProvider {
		if has, err := c.HasKey(ctx, usualKey); has || err != nil {
			return err
		}
	}
	name, err := c.keyName(ctx, provider)
	if name == "" || err != nil {
		return err
	}
	if has, err := c.HasKey(ctx, name); has || err != nil {
		return err
	}
	return Errorf(CodeNoKey, "DSH has no key for the provider %s: %s is not set.", provider, name).
		WithRemedy("Enter the key under Models in DSH's page, or set %s where DSH starts and restart it.", name)
}

// keyName is empty for a provider that names no key, as one with an account login does.
func (c *connection) keyName(ctx context.Context, provider string) (string, error) {
	providers, err := c.Providers(ctx)
	p := slices.IndexFunc(providers, func(p Provider) bool { return p.ID == provider })
	if p < 0 || err != nil {
		return "", err
	}
	settings, err := c.Settings(ctx)
	s := slices.IndexFunc(settings, func(s Setting) bool { return s.Namespace == providers[p].Namespace })
	if s < 0 || err != nil {
		return "", err
	}
	section := settings[s].Value
	for _, key := range providers[p].Path {
		members, _ := decode[map[string]json.RawMessage](section)
		section = members[key]
	}
	profile, _ := decode[struct{ APIKeyEnv string }](section)
	return profile.APIKeyEnv, nil
}
