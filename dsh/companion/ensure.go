package companion

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Ensure makes the DSH at baseURL, which must be running, load this build's companion. If there is none, it installs the
// one for commands only, and reports that. A full one stays full. It costs one ping when all is well.
// Its error has CodeUnavailable if no companion can be loaded.
func (c *Client) Ensure(ctx context.Context, baseURL string) (installed bool, err error) {
	conn, err := c.find(ctx, baseURL)
	if err != nil || conn != nil && !conn.Outdated() {
		return false, err
	}
	if conn == nil && isElsewhere(ctx, baseURL) {
		return false, &Error{CodeUnavailable, fmt.Sprintf("the companion plugin cannot be installed, since %s is another machine: "+
			"run dshbridge where DSH runs; if that is here, behind a proxy, run `dshbridge install`", root(baseURL))}
	}
	profiles := c.profilesToEnsure()
	if len(profiles) == 0 {
		return false, &Error{CodeUnavailable, fmt.Sprintf("the companion plugin cannot be installed, since no DSH has run in %s: "+
			"run dshbridge on the machine where DSH runs, and give DSH's home with --dsh-home", c.home)}
	}
	installed, err = c.ensureIn(ctx, baseURL, profiles)
	_, hasCode := errors.AsType[*Error](err)
	if err != nil && !hasCode && ctx.Err() == nil {
		err = &Error{CodeUnavailable, err.Error()}
	}
	return installed, err
}

func (c *Client) ensureIn(ctx context.Context, baseURL string, profiles []string) (installed bool, err error) {
	unlock, err := c.lockHome(ctx)
	if err != nil {
		return false, err
	}
	defer unlock()
	// Another process may have done the work meanwhile.
	ready, err := c.answersUpToDate(ctx, baseURL)
	if ready || err != nil {
		return false, err
	}
	state := c.stateFromFiles(baseURL)
	if state.Status == Disabled || state.Status == TooNew {
		return false, state.err()
	}
	var failure error
	for _, profile := range profiles {
		in := Installer{Client: c, Profile: profile, BaseURL: baseURL, Out: io.Discard}
		isNew := c.lastModule(profile) == ""
		failure = in.load(ctx, isNew)
		if failure == nil {
			return isNew, nil
		}
		if ctx.Err() != nil {
			return false, failure
		}
	}
	_ = writeFile(c.failureNote(), root(baseURL)) // It only saves time.
	return false, failure
}

// load has the DSH at BaseURL load this build's companion. If it does not, a new row is taken out again.
func (in Installer) load(ctx context.Context, isNew bool) error {
	m := commandsModule()
	if !isNew && isFull(in.lastModule(in.Profile)) {
		m = fullModule()
	}
	failure := in.installLocked(ctx, m)
	ready, err := in.answersUpToDate(ctx, in.BaseURL)
	if ready || err != nil {
		return err
	}
	if failure == nil {
		failure = in.notLoaded()
	}
	if isNew && in.lastModule(in.Profile) != "" && in.rewrite("") == nil {
		_ = in.sweep("")
	}
	return failure
}

// retryAfter is how long EnsureOnce goes by an earlier failure.
const retryAfter = 24 * time.Hour

// failureNote is the file that names the address at which the companion last failed to load.
func (c *Client) failureNote() string { return filepath.Join(recordsDir(c.home), "not-loaded") }

// EnsureOnce is Ensure for work that can do without the companion. It takes many seconds to find
// that a DSH does not load it, so after such a failure this fails at once.
func (c *Client) EnsureOnce(ctx context.Context, baseURL string) (installed bool, err error) {
	note, err := os.Stat(c.failureNote())
	failedAt, _ := os.ReadFile(c.failureNote())
	if err != nil || time.Since(note.ModTime()) > retryAfter || string(failedAt) != root(baseURL) {
		return c.Ensure(ctx, baseURL)
	}
	ready, err := c.answersUpToDate(ctx, baseURL)
	if ready || err != nil {
		return false, err
	}
	return false, &Error{CodeUnavailable, "the DSH at " + root(baseURL) + " did not load the companion when that was last tried: run `dshbridge install`"}
}

func (c *Client) answersUpToDate(ctx context.Context, baseURL string) (bool, error) {
	conn, err := c.find(ctx, baseURL)
	return conn != nil && !conn.Outdated(), err
}

// isElsewhere reports whether an address is known to be none of this machine's.
func isElsewhere(ctx context.Context, baseURL string) bool {
	u, err := url.Parse(baseURL)
	if err != nil {
		return false
	}
	ips, lookupErr := net.DefaultResolver.LookupIP(ctx, "ip", u.Hostname())
	own, err := net.InterfaceAddrs()
	if lookupErr != nil || err != nil {
		return false
	}
	for _, ip := range ips {
		hasIP := func(address net.Addr) bool {
			network, ok := address.(*net.IPNet)
			return ok && network.IP.Equal(ip)
		}
		if ip.IsLoopback() || ip.IsUnspecified() || slices.ContainsFunc(own, hasIP) {
			return false
		}
	}
	return true
}

// profilesToEnsure lists those that DSH may be running: the usual ones, and any that the user gave the companion.
func (c *Client) profilesToEnsure() []string {
	var profiles []string
	rows, _ := installedRows(c.home)
	for _, row := range rows {
		if row.profile != WebProfile && row.profile != DesktopProfile {
			profiles = append(profiles, row.profile)
		}
	}
	profiles = append(profiles, c.UsualProfiles()...)
	return slices.DeleteFunc(profiles, func(profile string) bool { return !c.profileHasRun(profile) })
}

// lastModule names the module that a profile loads, or loaded before an upgrade that was cut short.
func (c *Client) lastModule(profile string) string {
	rows, _ := installedRows(c.home)
	for _, row := range rows {
		if row.profile == profile {
			return row.module
		}
	}
	name, _ := os.ReadFile(c.upgradeNote(profile))
	return string(name)
}

// AwaitInstaller returns once no process is changing the companion, which does not answer during an upgrade.
func (c *Client) AwaitInstaller(ctx context.Context) error {
	if !c.Present() {
		return nil
	}
	unlock, err := c.lockHome(ctx)
	if err == nil {
		unlock()
	}
	return err
}

// Present reports whether the home has a companion, if only in the midst of an upgrade. If not, it has no commands and no variables.
func (c *Client) Present() bool {
	rows, _ := installedRows(c.home)
	entries, _ := os.ReadDir(recordsDir(c.home))
	isUpgrading := slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return strings.HasPrefix(entry.Name(), upgradePrefix) })
	return c.home != "" && (len(rows) > 0 || isUpgrading || len(readRecords(c.home)) > 0)
}
