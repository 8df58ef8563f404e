package dsh

import "context"

// Workspaces lists the folders that DSH knows.
func (c *Client) Workspaces(ctx context.Context) (Workspaces, error) {
	return repeatable(ctx, c, func(conn *connection) (Workspaces, error) { return conn.Workspaces(ctx) })
}

// Archived names the archived sessions. A DSH without an archive has none.
func (c *Client) Archived(ctx context.Context) ([]string, error) {
	workspaces, err := c.Workspaces(ctx)
	return workspaces.Archived, unlessMismatch(err)
}

// ForgetWorkspace takes a folder that is about to be deleted off DSH's list.
func (c *Client) ForgetWorkspace(ctx context.Context, path string) error {
	return c.do(ctx, func(wire Wire) error {
		workspace, err := wire.AddWorkspace(ctx, path) // DSH alone knows how it spells the path
		if err != nil {
			return unlessMismatch(err)
		}
		return unlessMismatch(wire.RemoveWorkspace(ctx, workspace.ID))
	})
}

// workspace registers a folder, unless reuse finds it remembered.
func (c *connection) workspace(ctx context.Context, path string, reuse bool) (Workspace, error) {
	c.mu.Lock()
	workspace, known := c.workspaces[path]
	c.mu.Unlock()
	if known && reuse {
		return workspace, nil
	}
	// Sessions that start in one folder at once share a request, so no one caller may cancel it.
	select {
	case shared := <-c.registering.DoChan(path, func() (any, error) { return c.register(context.WithoutCancel(ctx), path) }):
		workspace, _ = shared.Val.(Workspace)
		return workspace, shared.Err
	case <-ctx.Done():
		return Workspace{}, c.client.contextError(ctx)
	}
}

func (c *connection) register(ctx context.Context, path string) (Workspace, error) {
	workspace, err := c.AddWorkspace(ctx, path)
	// A path that DSH resolves to another is a link, and may point elsewhere next time.
	if err == nil && workspace.Path == path {
		c.mu.Lock()
		defer c.mu.Unlock()
		if len(c.workspaces) >= rememberedWorkspaces {
			clear(c.workspaces)
		}
		c.workspaces[path] = workspace
	}
	return workspace, err
}

const rememberedWorkspaces = 64
