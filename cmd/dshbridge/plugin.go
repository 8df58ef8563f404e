package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"dshbridge/internal/textfile"
)

type pluginCmd struct {
	File    string `arg:"" type:"path" help:"The plugin's host half, in JavaScript. The plugin is named after it, without the extension."`
	Session string `placeholder:"ID" help:"The session that owns a new plugin. By default the newest open one, or else a new one."`
}

type pluginFileArgs struct {
	Name      string `json:"name"`
	Host      string `json:"host"`
	SessionID string `json:"sessionId,omitempty"`
}

func (c pluginCmd) Run(a *app) error {
	code, err := textfile.Read(c.File)
	if err != nil {
		return err
	}
	if len(bytes.TrimSpace(code)) == 0 {
		return fmt.Errorf("%s is empty. The smallest plugin is: return { apply() {} }", c.File)
	}
	name := filepath.Base(c.File)
	if stem := strings.TrimSuffix(name, filepath.Ext(name)); stem != "" {
		name = stem
	}
	tools, args := newToolCaller(a), pluginFileArgs{name, string(code), c.Session}
	r := tools.call(a.ctx, "dsh_plugin_restore", args)
	if r.Code == "no-session" || r.Code == "many-sessions" { // any will do, since a plugin's tools reach every session
		if args.SessionID, err = anyOpenSession(a.ctx, tools, filepath.Dir(c.File)); err != nil {
			return err
		}
		r = tools.call(a.ctx, "dsh_plugin_restore", args)
	}
	if !r.OK {
		return errors.New(r.Error)
	}
	if len(r.Host.WaitingFor) > 0 {
		r.Status = "waiting for the service " + strings.Join(r.Host.WaitingFor, ", ")
	}
	fmt.Fprintf(stdout, "%s is %s: plugin %s, package %s, in %s\n", name, r.Status, r.PluginID, r.PackageID, r.SessionID)
	if more := strings.TrimSpace(r.Warning + "\n" + r.Next); more != "" {
		fmt.Fprintln(stderr, more)
	}
	return nil
}

// anyOpenSession gives the newest live session that is not closed, or else makes one in dir.
func anyOpenSession(ctx context.Context, tools toolCaller, dir string) (string, error) {
	listed := tools.call(ctx, "dsh_sessions", toolArgs{})
	if !listed.OK {
		return "", errors.New(listed.Error)
	}
	for _, session := range listed.Sessions {
		if !session.Archived {
			return session.ID, nil
		}
	}
	created := tools.call(ctx, "dsh_create_session", toolArgs{WorkspacePath: dir})
	if !created.OK {
		return "", errors.New(created.Error)
	}
	return created.SessionID, nil
}
