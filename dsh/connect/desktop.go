package connect

import (
	"errors"
	"strings"

	"dshbridge/dsh"
	"dshbridge/dsh/companion"
)

// DSH Desktop shares the home of `dsh web`, listens on a random port and prints no launch URL.
// Only the companion in its profile can tell where it is, or that it runs.

func (c *Connector) companions() *companion.Client {
	return companion.New(c.options.DSHHome, c.options.Timeout)
}

// desktopMayRun is for when no companion answers. A Desktop that was open during the install has yet
// to load it, so a home where `dsh web` has never run is left to Desktop in any case.
func (c *Connector) desktopMayRun() bool {
	home := c.companions()
	return home.HasProfile(companion.DesktopProfile) && (!home.InstalledIn(companion.DesktopProfile) || !home.HasProfile(companion.WebProfile))
}

// withDesktopAdvice adds to an error whose remedy speaks of `dsh web`, on a home that Desktop uses.
func (c *Connector) withDesktopAdvice(err error) error {
	failure, ok := errors.AsType[*dsh.Error](err)
	home := c.companions()
	switch {
	case !ok || failure.Code != dsh.CodeUnreachable && failure.Code != dsh.CodeLogin && failure.Code != codeStartFailed:
	case !home.HasProfile(companion.DesktopProfile):
	case !home.InstalledIn(companion.DesktopProfile):
		failure.Remedy += " For DSH Desktop, run `dshbridge install`, restart Desktop and leave DSH_BASE_URL unset: the companion then gives its address and login."
	case failure.Code == dsh.CodeLogin:
		failure.Remedy += " DSH Desktop prints no URL: restart it, and if it still gives the companion no login, quit it and run `dsh web`."
	default:
		failure.Remedy += " For DSH Desktop, open or restart it, and leave DSH_BASE_URL unset."
	}
	if ok {
		failure.Remedy = strings.TrimSpace(failure.Remedy)
	}
	return err
}
