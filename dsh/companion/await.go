package companion

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"dshbridge/internal/pause"
)

const (
	// loadLimit bounds the wait for a running DSH to follow its patch file.
	loadLimit = 15 * time.Second
	// hearingTime is enough for DSH to follow a write. From 0.2 it first waits until the file has been quiet for 2 s.
	hearingTime = 4 * time.Second
	// firstRewrite is when a write is first repeated, since DSH 0.1 misses one that closely follows an unload.
	firstRewrite = 400 * time.Millisecond
)

// awaitLoad waits until a DSH that runs this profile has loaded the named module.
func (in Installer) awaitLoad(ctx context.Context, name string) error {
	atBaseURL := in.Profile == WebProfile && in.listening(ctx)
	// Otherwise one may be running at an address that we were not given.
	limit := hearingTime
	switch {
	case !in.profileHasRun(in.Profile):
		limit = 0
	case atBaseURL:
		limit = loadLimit
	case in.Profile == WebProfile:
		limit = time.Second
	}
	var at string
	loaded, err := in.await(ctx, name, limit, func() bool {
		for _, conn := range in.answering(ctx) {
			if conn.module == name && (!atBaseURL || conn.baseURL == root(in.BaseURL)) {
				at = conn.baseURL
				return true
			}
		}
		return false
	})
	switch {
	case err != nil:
		return err
	case loaded:
		in.say("The companion answers at %s.", at)
	case limit == loadLimit:
		return in.notLoaded()
	default:
		in.say("No running DSH was found for the profile %s. The companion loads when one starts.", in.Profile)
	}
	return nil
}

func (in Installer) notLoaded() error {
	return fmt.Errorf("the DSH at %s has not loaded the companion from %s: check that this is its home "+
		"(--dsh-home) and that it runs on this machine, and look for an error in its output. If there is none, restart it", root(in.BaseURL), in.home)
}

// unloadOther takes the row out while a DSH runs any module but the named one, since DSH 0.2 does not import a live row again.
func (in Installer) unloadOther(ctx context.Context, name string) error {
	rows, _ := installedRows(in.home)
	mine := slices.IndexFunc(rows, func(r installedRow) bool { return r.profile == in.Profile })
	if mine < 0 {
		return nil
	}
	countOthers := func() int {
		return len(slices.DeleteFunc(in.answering(ctx), func(conn *Conn) bool { return conn.module == name }))
	}
	before := countOthers()
	if before == 0 {
		return nil
	}
	if err := writeFile(in.upgradeNote(in.Profile), rows[mine].module); err != nil {
		return err
	}
	if err := in.rewrite(""); err != nil {
		return err
	}
	limit := loadLimit
	if len(rows) > 1 { // That DSH may be running another profile.
		limit = hearingTime
	}
	// An interrupt here would leave no companion at all.
	ctx = context.WithoutCancel(ctx)
	_, err := in.await(ctx, "", limit, func() bool { return countOthers() < before })
	return err
}

const upgradePrefix = "upgrading-"

// upgradeNote is the file that names a profile's module while its row is out.
func (c *Client) upgradeNote(profile string) string {
	return filepath.Join(recordsDir(c.home), upgradePrefix+profile)
}

// awaitUnload waits until no DSH on the home has the companion. If another profile has it too,
// only the DSH at BaseURL counts, which is taken to run the profile web.
func (in Installer) awaitUnload(ctx context.Context) error {
	others, _ := installedRows(in.home)
	if len(others) > 0 && in.Profile != WebProfile {
		return nil
	}
	gone, err := in.await(ctx, "", loadLimit, func() bool {
		if len(others) == 0 {
			return len(in.answering(ctx)) == 0
		}
		conn, _ := in.find(ctx, in.BaseURL)
		return conn == nil
	})
	if !gone && err == nil {
		in.say("A running DSH has not unloaded the companion yet. It will at its next start, at the latest.")
	}
	return err
}

// answering lists the home's companions that answer now, each once, and at BaseURL if it answers there.
func (in Installer) answering(ctx context.Context) []*Conn {
	var conns []*Conn
	for _, r := range readRecords(in.home) {
		urls := slices.Compact(append([]string{root(in.BaseURL)}, r.urls()...))
		conn := r.connect(ctx, urls...)
		if conn != nil {
			conns = append(conns, conn)
		}
	}
	return conns
}

// await polls done. Now and then it writes the patch file again, in case DSH missed it.
func (in Installer) await(ctx context.Context, name string, limit time.Duration, done func() bool) (bool, error) {
	end := time.Now().Add(limit)
	nextWrite := time.Now().Add(firstRewrite)
	for !done() {
		if time.Now().After(end) {
			return false, nil
		}
		if time.Now().After(nextWrite) {
			if err := in.rewrite(name); err != nil {
				return false, err
			}
			nextWrite = time.Now().Add(hearingTime)
		}
		if err := pause.For(ctx, pingEvery); err != nil {
			return false, err
		}
	}
	return true, ctx.Err()
}

// rewrite writes the patch file as it is now, with the named module.
func (in Installer) rewrite(name string) error {
	e, err := in.plan(name)
	if err != nil {
		return err
	}
	return writeFile(e.path, e.after)
}

// listening reports whether anything answers at BaseURL.
func (in Installer) listening(ctx context.Context) bool {
	unsigned := Conn{baseURL: root(in.BaseURL), timeout: min(in.timeout, discoverTimeout)}
	return HasCode(unsigned.ping(ctx), CodeUnavailable)
}
