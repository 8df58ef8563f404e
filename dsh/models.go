package dsh

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	// defaultModel names the settings namespace, and the lock, of the user's default model.
	defaultModel = "agent-default-model"
	// A newer DSH saves the default after it has replied, and gives no notice.
	savedWithin, savedPoll = 3 * time.Second, 10 * time.Millisecond
)

// Catalog lists the models.
func (c *Client) Catalog(ctx context.Context) (Catalog, error) {
	defer c.holdDefaultModel(ctx).Release()
	return repeatable(ctx, c, func(conn *connection) (Catalog, error) { return conn.Catalog(ctx) })
}

// Presets lists the presets.
func (c *Client) Presets(ctx context.Context) ([]Preset, error) {
	return repeatable(ctx, c, func(conn *connection) ([]Preset, error) { return conn.Presets(ctx) })
}

// Traits tells how this DSH behaves.
func (c *Client) Traits(ctx context.Context) (Traits, error) {
	return repeatable(ctx, c, func(conn *connection) (Traits, error) { return conn.Traits(ctx) })
}

// Model is what a session's next turn will use. It is zero if this DSH cannot be asked.
func (c *Client) Model(ctx context.Context, session string) (Selection, error) {
	defer c.holdDefaultModel(ctx).Release()
	model, err := repeatable(ctx, c, func(conn *connection) (Selection, error) { return conn.Model(ctx, session) })
	return model, unlessMismatch(err)
}

// holdDefaultModel keeps SelectModel, in any bridge, from borrowing the default meanwhile: unused
// sessions follow the default. If the state folder is unusable, nobody can be borrowing it.
func (c *Client) holdDefaultModel(ctx context.Context) Lock {
	lock, _ := c.lock(ctx, defaultModel, (*flock.Flock).TryRLockContext)
	return lock
}

// Resolve checks a choice against the catalog, which DSH does not, and fills its gaps from base.
func (catalog Catalog) Resolve(choice, base Selection) (Selection, error) {
	named := func(m Model) bool {
		wanted := cmp.Or(choice.Model, base.Model)
		return (strings.EqualFold(m.ID, wanted) || strings.EqualFold(m.Name, wanted) || strings.EqualFold(m.Provider+"/"+m.ID, wanted)) &&
			(choice.Provider == "" || strings.EqualFold(m.Provider, choice.Provider))
	}
	var matches []Model
	var known []string
	for _, m := range catalog.Models {
		known = append(known, fmt.Sprintf("%s (provider %s)", m.ID, m.Provider))
		if named(m) {
			matches = append(matches, m)
		}
	}
	i := slices.IndexFunc(matches, func(m Model) bool { return m.Provider == base.Provider })
	switch {
	case len(catalog.Models) == 0:
		return Selection{}, Errorf(CodeNoModel, "DSH offers no models.").WithRemedy("Set up a provider, or sign in, in DSH's page.")
	case len(matches) == 0:
		return Selection{}, Errorf(CodeNoModel, "DSH has no model %q. It has: %s.",
			strings.TrimPrefix(choice.Provider+"/"+cmp.Or(choice.Model, base.Model), "/"), strings.Join(known, ", "))
	case len(matches) > 1 && i < 0:
		return Selection{}, Errorf(CodeNoModel, "several providers offer %q.", choice.Model).
			WithRemedy("Name one as provider. DSH has: %s.", strings.Join(known, ", "))
	}
	model := matches[max(i, 0)]
	resolved := Selection{Provider: model.Provider, Model: model.ID}
	effort := slices.IndexFunc(model.Efforts, func(e string) bool { return strings.EqualFold(e, cmp.Or(choice.Effort, base.Effort)) })
	if effort >= 0 {
		resolved.Effort = model.Efforts[effort]
	} else if choice.Effort != "" {
		return Selection{}, Errorf(CodeNoModel, "model %s has no reasoning_effort %q. It has: %s.",
			model.ID, choice.Effort, cmp.Or(strings.Join(model.Efforts, ", "), "none"))
	}
	return resolved, nil
}

// SelectModel sets a session's model, and leaves the user's default as it is.
func (c *Client) SelectModel(ctx context.Context, session string, model Selection) (Selection, error) {
	traits, err := c.Traits(ctx)
	if err != nil {
		return Selection{}, err
	}
	if !traits.RewritesPatch {
		return c.selectAndRestore(ctx, session, model)
	}
	if current, err := c.Model(ctx, session); err != nil || current == model {
		return current, err
	}
	if err := c.options.Companion.Ensure(ctx); err != nil {
		return Selection{}, Errorf(CodeNoModel, "the model cannot be chosen: DSH's own call would rewrite your settings, and %s.", strings.TrimSuffix(err.Error(), ".")).
			WithRemedy("Until then, name no model or effort, and choose the default in DSH's page.")
	}
	return c.options.Companion.SelectModel(ctx, session, model)
}

// selectAndRestore uses DSH's own call. That makes each choice the user's default, so the default is
// read first and put back afterwards.
func (c *Client) selectAndRestore(ctx context.Context, session string, model Selection) (Selection, error) {
	conn, err := c.connect(ctx)
	if err != nil {
		return Selection{}, err
	}
	lock, err := c.Lock(ctx, defaultModel)
	if err != nil {
		return Selection{}, err
	}
	defer lock.Release()
	if current, err := conn.Model(ctx, session); err != nil || current == model {
		return current, err
	}
	restore, err := conn.saveDefault(ctx)
	if err != nil {
		return Selection{}, err
	}
	ctx = context.WithoutCancel(ctx) // stopping halfway would leave the default changed
	selected, err := conn.SelectModel(ctx, session, model)
	if err != nil && !inDoubt(err) {
		return Selection{}, err
	}
	if err := restore(ctx, cmp.Or(selected, model)); err != nil {
		return Selection{}, Errorf(cmp.Or(CodeOf(err), CodeNoModel), "%v DSH's default model may now be %s.", err, model.Model).
			WithRemedy("Set it back in DSH's page.")
	}
	return selected, err
}

// saveDefault returns what puts the user's default back once DSH has overwritten it.
func (c *connection) saveDefault(ctx context.Context) (func(context.Context, Selection) error, error) {
	saved, exposed, err := c.defaultSetting(ctx)
	if err != nil {
		return nil, err
	}
	if !exposed {
		return c.saveHiddenDefault(ctx)
	}
	return func(ctx context.Context, selected Selection) error {
		if user, _ := decode[Selection](saved.User); user == selected {
			return nil
		}
		var now Setting
		if err := poll(func() (landed bool, err error) {
			now, _, err = c.defaultSetting(ctx)
			return now.Revision != saved.Revision, err
		}); err != nil {
			return err
		}
		now.User = saved.User
		return c.ReplaceSetting(ctx, now)
	}, nil
}

func (c *connection) defaultSetting(ctx context.Context) (setting Setting, exposed bool, err error) {
	settings, err := c.Settings(ctx)
	if i := slices.IndexFunc(settings, func(s Setting) bool { return s.Namespace == defaultModel }); i >= 0 {
		return settings[i], true, nil
	}
	return setting, false, err
}

// saveHiddenDefault serves a DSH that does not show the setting. A scratch session tells the
// default, and choosing that again in it writes it back.
func (c *connection) saveHiddenDefault(ctx context.Context) (func(context.Context, Selection) error, error) {
	scratch, _, err := c.Create(ctx, NewSession{})
	if err != nil {
		return nil, err
	}
	saved, err := c.Model(ctx, scratch)
	if err != nil {
		return nil, err
	}
	becomes := func(ctx context.Context, model Selection) error {
		return poll(func() (bool, error) {
			now, err := c.Catalog(ctx)
			effortAgrees := now.Default.Effort == "" || now.Default.Effort == model.Effort
			return now.Default.Provider == model.Provider && now.Default.Model == model.Model && effortAgrees, err
		})
	}
	return func(ctx context.Context, selected Selection) error {
		if err := becomes(ctx, selected); err != nil {
			return err
		}
		if _, err := c.SelectModel(ctx, scratch, saved); err != nil {
			return err
		}
		if err := becomes(ctx, saved); err != nil {
			return err
		}
		return c.Archive(ctx, scratch)
	}, nil
}

// poll gives up without an error, because DSH does not always save the default.
func poll(landed func() (bool, error)) error {
	for until := time.Now().Add(savedWithin); ; time.Sleep(savedPoll) {
		if done, err := landed(); done || err != nil || time.Now().After(until) {
			return err
		}
	}
}
