// Package setup registers the bridge with MCP clients.
//
// It edits a client's file itself, because the clients' own `mcp add` commands replace a whole
// entry, and with it what the user added.
package setup

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"dshbridge/cmd/dshbridge/internal/configfile"
)

const serverName = "dsh"

// A Request is what the user asked setup for.
type Request struct {
	Client   Client
	Home     string // the user's
	Bridge   string // the path to register
	Flags    []Flag // the settings that the user gave
	Defaults []Flag // settings that give way to the entry's own
	Endpoint string // for HTTP; empty for stdio
	Token    string // for the client to keep; empty if it reads a variable
	DryRun   bool
	Out      io.Writer
}

func (r Request) printf(format string, args ...any) { fmt.Fprintf(r.Out, format+"\n", args...) }

// Known reports whether setup knows where the client keeps its configuration.
func (c Client) Known() bool { return len(c.files) > 0 }

// KeepsToken reports whether the client has a file for the token, and so reads no variable.
func (c Client) KeepsToken() bool { return c.tokenFile != "" }

// Register adds the bridge to the client, or brings its entry up to date, and installs the skill.
// It returns the settings for a server that serves this client.
func (r Request) Register() (serverArgs []string, err error) {
	c := r.Client
	if err := r.check(); err != nil {
		return nil, err
	}
	if !c.Known() {
		var names []string
		for _, known := range Clients(r.Home) {
			names = append(names, known.Name)
		}
		r.printf("setup knows %s. It does not know %s, so nothing was changed.", strings.Join(names, ", "), c.Name)
		return r.printEntry("its configuration", entry{file: configfile.Empty("")})
	}
	write := !r.DryRun && c.installed(r.Home)
	var e entry
	var unused error
	for _, p := range c.places() {
		r.Client = p.client
		e, err = r.update(p.path, write)
		if err != nil {
			_, _ = r.printEntry(p.path, entry{file: configfile.Empty(p.path)}) // An empty file takes any entry.
			return nil, err
		}
		if !write {
			if !r.DryRun {
				r.printf("%s was not found, so nothing was changed.", c.Title)
			}
			return r.printEntry(p.path, entry{file: configfile.Empty(p.path), flags: e.flags, limit: e.limit})
		}
		unused = cmp.Or(unused, e.unused())
	}
	for _, warning := range append(e.warnings, e.localOverrides()...) {
		r.printf("%s", warning)
	}
	if r.Endpoint != "" && c.KeepsToken() {
		if err := storeToken(c.tokenFile, r.Token); err != nil {
			return nil, err
		}
		r.printf("The token is in %s. Run this again when it changes.", c.tokenFile)
	}
	if c.skills != "" && e.flags.offerDelegation() {
		if err := r.installSkill(); err != nil {
			return nil, fmt.Errorf("the bridge is registered, but its skill is not installed: %w", err)
		}
	}
	if unused != nil {
		return nil, unused
	}
	r.printf("Only a new session of %s sees a change.", c.Title)
	return e.flags.serverArgs(), nil
}

func (r Request) check() error {
	c := r.Client
	if c.fault != nil {
		return c.fault
	}
	if r.Endpoint != "" && c.headersKey == "" {
		return fmt.Errorf("%s's configuration takes only stdio servers. Leave out --http", c.Title)
	}
	for _, start := range c.expands {
		if strings.Contains(r.Token, start) {
			return fmt.Errorf("%s would take the %s in the token for a variable. Make another with `dshbridge token rotate`", c.Title, start)
		}
		if r.Endpoint == "" && strings.Contains(strings.Join(append(flagList(r.Flags).args(), r.Bridge), " "), start) {
			return fmt.Errorf("%s would take the %s in a setting or in the bridge's path for a variable. Choose one without it", c.Title, start)
		}
	}
	return nil
}

// update brings the entry in a file up to date: in memory, and with write on disk too.
func (r Request) update(path string, write bool) (entry, error) {
	if write && r.Client.locksFile {
		unlock, err := lockFolder(path + ".lock")
		if err != nil {
			return entry{}, err
		}
		defer unlock()
	}
	f, err := configfile.Read(path)
	if err != nil {
		return entry{}, err
	}
	e := entry{Request: r, file: f}
	e.read()
	e.write()
	if e.err != nil || !write {
		return e, e.err
	}
	return e, r.save(e, path)
}

func (r Request) save(e entry, path string) error {
	if !e.file.Changed() {
		r.printf("The server %s in %s is up to date.", serverName, path)
		return nil
	}
	if len(e.dropped) > 0 {
		backup, err := e.file.Backup()
		if err != nil {
			return err
		}
		r.printf("The new entry has no place for the old one's %s. The old file is kept as %s.", strings.Join(e.dropped, ", "), backup)
	}
	if err := e.file.Save(r.Token != ""); err != nil {
		return err
	}
	if e.unused() == nil {
		r.printf("Registered the server %s in %s.", serverName, path)
	}
	return nil
}

// printEntry shows only what setup writes, since the user's own keys may hold secrets.
func (r Request) printEntry(where string, e entry) ([]string, error) {
	if e.Request = r; r.Token != "" {
		e.Token = "TOKEN"
	}
	e.write()
	text := regexp.MustCompile(`token=[^"&]+`).ReplaceAllString(e.file.Text(), "token=…")
	r.printf("Add to %s:\n%s", where, strings.TrimSpace(text))
	return e.flags.serverArgs(), e.err
}

// Remove takes out the bridge's entry, and its skill unless another client still needs that.
func (r Request) Remove() error {
	c := r.Client
	if !c.Known() {
		r.printf("Delete the server %s from the configuration of %s.", serverName, c.Name)
		return nil
	}
	for _, p := range c.places() {
		if r.DryRun {
			r.printf("Delete the server %s from %s.", serverName, p.path)
		} else if err := r.removeFrom(p); err != nil {
			return err
		}
	}
	if r.DryRun {
		return nil
	}
	if c.KeepsToken() {
		if err := storeToken(c.tokenFile, ""); err != nil {
			return err
		}
	}
	return r.removeSkill()
}

func (r Request) removeFrom(p place) error {
	if p.client.locksFile && exists(p.path) {
		unlock, err := lockFolder(p.path + ".lock")
		if err != nil {
			return err
		}
		defer unlock()
	}
	f, err := configfile.Read(p.path)
	if err != nil {
		return err
	}
	if err := f.Set(nil, p.client.entryPath()...); err != nil {
		return err
	}
	if !f.Changed() {
		r.printf("%s has no server %s.", p.client.Title, serverName)
		return nil
	}
	if err := f.Save(false); err != nil {
		return err
	}
	r.printf("Removed the server %s from %s.", serverName, p.path)
	return nil
}

// lockFolder takes a lock that is a folder. Its holder keeps it fresh, so an old one is a dead process's.
func lockFolder(path string) (unlock func(), err error) {
	const stale = 10 * time.Second
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(2 * stale); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if err := os.Mkdir(path, 0o700); !errors.Is(err, fs.ErrExist) {
			return func() { os.Remove(path) }, err
		}
		if info, err := os.Stat(path); err == nil && time.Since(info.ModTime()) > stale {
			return func() {}, nil
		}
	}
	return nil, fmt.Errorf("the client holds %s: try again, or close the client first", path)
}
