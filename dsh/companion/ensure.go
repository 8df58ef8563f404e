package companion

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"slices"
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
	for _, profile := range profiles {
		in := Installer{Client: c, Profile: profile, BaseURL: baseURL, Out: io.Discard}
		had := c.lastModule(profile)
		m := commandsModule()
		if had != "" && isFull(had) {
			m = fullModule()
		}
		if err := in.installLocked(ctx, m); err != nil {
			return false, err
		}
		ready, err := c.answersUpToDate(ctx, baseURL)
		if ready || err != nil {
			return ready && had == "", err
		}
	}
	return false, c.stateFromFiles(baseURL).err()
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
	if !c.EverInstalled() {
		return nil
	}
	unlock, err := c.lockHome(ctx)
	if err == nil {
		unlock()
	}
	return err
}

// EverInstalled reports whether the home has had a companion. If not, it has no commands and no variables.
func (c *Client) EverInstalled() bool {
	_, err := os.Stat(recordsDir(c.home))
	return c.home != "" && err == nil
}
