package companion

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
)

// An Installer adds the companion to one profile of a DSH home, or removes it. DSH may be running.
type Installer struct {
	*Client
	Profile string
	BaseURL string    // where DSH answers if it is running
	DryRun  bool      // report, and change nothing
	Out     io.Writer // gets a line for each change
}

// Install adds the companion or upgrades it. If DSH is running, it returns once the companion answers.
func (in Installer) Install(ctx context.Context) error { return in.install(ctx, fullModule()) }

func (in Installer) install(ctx context.Context, m module) error {
	unlock, err := in.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return in.installLocked(ctx, m)
}

func (in Installer) installLocked(ctx context.Context, m module) error {
	e, err := in.plan(m.name)
	if err != nil {
		return fmt.Errorf("%w\nNothing was changed. Mend the file and run this again. It is to get this block, as its last row:\n\n%s",
			err, strings.Join(block(m.name), "\n"))
	}
	if err := refuseNewer(in.home, e.before.module()); err != nil {
		return err
	}
	// The files come first, because DSH looks for them only when it reads the row.
	files := m.missingFiles(in.home)
	for _, file := range files {
		if err := in.write(file.path, file.text); err != nil {
			return err
		}
	}
	if !in.DryRun && !e.before.disabled() {
		if err := in.unloadOther(ctx, m.name); err != nil {
			return err
		}
		if e, err = in.plan(m.name); err != nil {
			return err
		}
	}
	if e.changes() {
		if err := in.write(e.path, e.after); err != nil {
			return err
		}
	} else if len(files) == 0 {
		in.say("The companion is already installed in %s.", e.path)
	}
	switch {
	case e.before.disabled():
		in.say("It stays switched off until you remove `disabled: true` for %s from %s.", rowID, e.path)
	case in.DryRun && e.changes():
		in.say("\n%s", strings.Join(block(m.name), "\n"))
	case !in.DryRun:
		if err := in.awaitLoad(ctx, m.name); err != nil {
			return err
		}
	}
	return in.sweep(m.name)
}

// Uninstall removes the companion's row, and its files unless another profile uses them.
func (in Installer) Uninstall(ctx context.Context) error {
	if _, err := os.Stat(in.home); err != nil {
		in.DryRun = true // There is nothing to remove, so create no lock file.
	}
	unlock, err := in.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	e, err := in.plan("")
	if err != nil {
		return fmt.Errorf("%w\nNothing was changed. Remove the entry %s by hand, leave [] if no row remains, and run this again", err, rowID)
	}
	if !e.changes() {
		in.say("The companion is not installed in %s.", e.path)
		return in.sweep("")
	}
	if err := in.write(e.path, e.after); err != nil {
		return err
	}
	if !in.DryRun {
		if err := in.awaitUnload(ctx); err != nil {
			return err
		}
	}
	return in.sweep("")
}

// An edit is a change to the profile's patch file that was checked and is yet to be written.
type edit struct {
	path   string
	before *patch
	after  string
}

func (e edit) changes() bool { return e.after != e.before.text }

func (in Installer) plan(module string) (edit, error) {
	path := patchPath(in.home, in.Profile)
	var e edit
	text, target, err := readPatch(path)
	if err == nil {
		e.path = target
		e.before, err = parsePatch(text)
	}
	if err == nil {
		e.after, err = e.before.with(module)
	}
	if err != nil {
		return e, fmt.Errorf("cannot edit %s safely: %w", path, err)
	}
	return e, nil
}

// lock checks the profile's name and keeps other installers out of the home.
func (in Installer) lock(ctx context.Context) (unlock func(), err error) {
	if !filepath.IsLocal(in.Profile) || strings.ContainsAny(in.Profile, `/\`) || in.Profile == "." || in.Profile == "node_modules" {
		return nil, fmt.Errorf("%q is not the name of a DSH profile: give one such as web or desktop", in.Profile)
	}
	if in.DryRun {
		return func() {}, nil
	}
	return in.lockHome(ctx)
}

func (c *Client) lockHome(ctx context.Context) (unlock func(), err error) {
	if err := os.MkdirAll(recordsDir(c.home), 0o700); err != nil {
		return nil, fmt.Errorf("cannot write in DSH's home: %w", err)
	}
	lock := flock.New(filepath.Join(recordsDir(c.home), "install.lock"))
	if _, err := lock.TryLockContext(ctx, pingEvery); err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w", lock.Path(), err)
	}
	return func() { _ = lock.Unlock() }, nil
}

func (in Installer) write(path, text string) error {
	if in.DryRun {
		in.say("Would write %s", path)
		return nil
	}
	if err := writeFile(path, text); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	in.say("Wrote %s", path)
	return nil
}

// sweep deletes the companion modules that no profile loads, taking this profile to load keep. The variables go with the last.
func (in Installer) sweep(keep string) error {
	rows, sure := installedRows(in.home)
	if !in.DryRun {
		_ = os.Remove(in.upgradeNote(in.Profile)) // There is one only after an upgrade.
		_ = os.Remove(in.failureNote())
	}
	if !sure {
		return nil
	}
	if len(rows) == 0 && !in.DryRun {
		if err := os.RemoveAll(filepath.Join(recordsDir(in.home), "variables")); err != nil {
			return err
		}
	}
	entries, _ := os.ReadDir(modulesDir(in.home))
	for _, entry := range entries {
		name, dir := entry.Name(), filepath.Join(modulesDir(in.home), entry.Name())
		usedElsewhere := func(r installedRow) bool { return r.module == name && r.profile != in.Profile }
		if !strings.HasPrefix(name, rowID+"-") || name == keep || slices.ContainsFunc(rows, usedElsewhere) {
			continue
		}
		if in.DryRun {
			in.say("Would remove %s", dir)
			continue
		}
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
		in.say("Removed %s", dir)
	}
	return nil
}

func (in Installer) say(format string, a ...any) { _, _ = fmt.Fprintf(in.Out, format+"\n", a...) }
