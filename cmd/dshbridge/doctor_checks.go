package main

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"dshbridge/dsh"
	"dshbridge/dsh/companion"
	"dshbridge/dsh/connect"
	"dshbridge/tools/store"
	"dshbridge/tools/supervise"
)

func unchecked(name string) finding { return finding{name, checkSkipped, "not checked", ""} }

func broken(name string, err error) finding {
	f := finding{name, checkFailed, err.Error(), "Look at what `dsh web` prints, and run doctor again with --log debug."}
	if failure, ok := errors.AsType[*dsh.Error](err); ok && failure.Remedy != "" {
		f.Detail = failure.Message
		f.Remedy = failure.Remedy
	}
	return f
}

// checkConnection connects as the tools do, and lays a failure at the link that it belongs to.
func checkConnection(a *app) (findings []finding, wire string, reached bool) {
	const atAddress, atWire, atLogin, atStream = 0, 1, 2, 3
	wire, err := a.dsh.Reach(a.ctx)
	failure, _ := errors.AsType[*dsh.Error](err)
	stream, streamFailed := errors.AsType[*connect.StreamError](err)
	failedAt := atAddress
	switch {
	case streamFailed:
		wire, failedAt = stream.Wire, atStream
	case wire != "":
		failedAt = atStream
	case dsh.CodeOf(err) == dsh.CodeProtocol:
		failedAt = atWire
	case dsh.CodeOf(err) == dsh.CodeLogin:
		failedAt = atLogin
		if failure.Status == http.StatusUnauthorized {
			wire = "remote"
		}
	}
	generation, login := "remote (DSH 0.1.2 or later)", "accepted"
	if wire == "classic" {
		generation, login = "classic (DSH 0.1.0 or 0.1.1)", "not needed"
	}
	findings = []finding{
		atAddress: {"address", checkPassed, a.connector.URL(), ""},
		atWire:    {"wire", checkPassed, generation, ""},
		atLogin:   {"login", checkPassed, login, ""},
		atStream:  {"event stream", checkPassed, "open and answering", ""},
	}
	if err == nil {
		return findings, wire, true
	}
	for i, f := range findings {
		if i == failedAt {
			findings[i] = broken(f.Name, err)
		} else if i > failedAt || failedAt == atLogin && wire == "" { // a kept login can fail before any request
			findings[i] = unchecked(f.Name)
		}
	}
	return findings, wire, false
}

func checkModels(a *app) finding {
	const name, remedy = "models", "Set up a provider or sign in, and choose a model in DSH's page."
	catalog, err := a.dsh.Catalog(a.ctx)
	if dsh.IsMismatch(err) {
		return finding{name, checkNoted, "cannot be listed, so tasks use DSH's default model", "Upgrade dshbridge."}
	}
	usual := catalog.Default
	if err == nil {
		err = a.dsh.RequireKey(a.ctx, usual.Provider)
	}
	switch {
	case err != nil:
		return broken(name, err)
	case len(catalog.Models) == 0:
		return finding{name, checkFailed, "DSH offers none", remedy}
	case !slices.ContainsFunc(catalog.Models, func(m dsh.Model) bool { return m.ID == usual.Model && m.Provider == usual.Provider }):
		return finding{name, checkNoted, fmt.Sprintf("the default, %s/%s, is not among the %d that DSH offers", usual.Provider, usual.Model, len(catalog.Models)), remedy}
	}
	return finding{name, checkPassed, fmt.Sprintf("%d, and the default is %s/%s", len(catalog.Models), usual.Provider, usual.Model), ""}
}

// checkHost tries the calls that the bridge uses, and notes a way out of DSH's sandbox if there is one.
func checkHost(a *app) []finding {
	diagnosis, err := a.dsh.Diagnose(a.ctx)
	if err != nil {
		return []finding{broken("calls", err)}
	}
	findings := []finding{callsFinding(diagnosis)}
	if diagnosis.UnconfinedGit {
		findings = append(findings, finding{"DSH's git", checkNoted,
			"after a turn DSH runs git outside its sandbox, so a command that an agent puts in .git/config runs unconfined",
			"Add this row to " + filepath.Join(a.DSHHome, "profiles", companion.WebProfile, "cordis.patch.yml") +
				", in place of [] if that is there.\nDSH's page then shows no card of changed files.\n- id: workspace-changes\n  disabled: true"})
	}
	return findings
}

func callsFinding(diagnosis dsh.Diagnosis) finding {
	f := finding{"calls", checkPassed, fmt.Sprintf("DSH has all %d that were tried", diagnosis.Tried), ""}
	if len(diagnosis.Missing) == 0 {
		return f
	}
	f.Status = checkNoted
	f.Detail = "this DSH lacks:"
	f.Remedy = "Nothing needs mending: tasks work without these."
	for _, call := range diagnosis.Missing {
		f.Detail += "\n" + strings.Join(call.Paths, " or ")
		if call.Detail != "" {
			f.Detail += ", so tasks do without " + call.Detail
			continue
		}
		f.Detail += ", which a task needs"
		f.Status = checkFailed
		f.Remedy = "This DSH differs from those that dshbridge knows. Upgrade dshbridge, or use another build of DSH."
	}
	return f
}

// checkCompanion never fails, since a task that needs it installs it.
func checkCompanion(a *app) finding {
	state := a.companion.State(a.ctx, a.connector.URL())
	if state.Status == companion.Answering {
		return finding{"companion", checkPassed, state.Detail, ""}
	}
	return finding{"companion", checkNoted, state.Detail, state.Remedy}
}

// checkDesktop never fails, since the user may work with `dsh web` and have Desktop too.
func checkDesktop(a *app) finding {
	const name = "desktop"
	if a.companion.InstalledIn(companion.DesktopProfile) {
		return finding{name, checkPassed, "DSH Desktop's profile has the companion, which publishes its address", ""}
	}
	return finding{name, checkNoted, "DSH Desktop's profile does not load the companion, without which the bridge cannot find it",
		"Run `dshbridge install`, and restart DSH Desktop."}
}

func checkStateFolder(path string) finding {
	const name = "state folder"
	if err := tryWriting(path); err != nil {
		return finding{name, checkFailed, err.Error(), "Mend that, or set DSH_MCP_HOME to a folder that you can write to."}
	}
	// Windows has no such mode: there a folder in the user's profile is private already.
	if info, err := os.Stat(path); err == nil && runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
		return finding{name, checkNoted, path + " is open to other users", "Run chmod 700 on it."}
	}
	return finding{name, checkPassed, path, ""}
}

func tryWriting(folder string) error {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(folder, "doctor-")
	if err != nil {
		return err
	}
	_, err = file.WriteString("a full disk takes an empty file")
	return errors.Join(err, file.Close(), os.Remove(file.Name()))
}

// checkSupervisor starts one if none runs. With nothing to do, that one leaves by itself.
func checkSupervisor(a *app) finding {
	const name = "supervisor"
	log := supervise.LogPath(a.tasks.Store)
	info, runs := supervise.Running(a.tasks.Store)
	if runs {
		return finding{name, checkPassed, fmt.Sprintf("process %d of release %s runs since %s; its log is %s",
			info.PID, info.Release, info.Since.Local().Format(time.DateTime), log), ""}
	}
	if err := a.tasks.Launcher.Ensure(a.ctx); err != nil {
		return finding{name, checkFailed, err.Error(), "Check that the state folder can be written to, and that this program may start itself."}
	}
	return finding{name, checkPassed, "none was running, and one starts; its log is " + log, ""}
}

func checkCopies(a *app) finding {
	const name = "task copies"
	tasks, err := a.tasks.Store.List()
	copies := slices.DeleteFunc(tasks, func(r *store.Record) bool { return !r.Tree.Isolated || r.IsClosed() })
	switch {
	case err != nil:
		return finding{name, checkNoted, "cannot be listed: " + err.Error(), "Check the state folder."}
	case len(copies) == 0:
		return finding{name, checkPassed, "none left", ""}
	}
	var total int64
	var lines strings.Builder
	for _, c := range copies {
		size := c.Tree.Size(a.ctx)
		total += size
		fmt.Fprintf(&lines, "\n%s (%s), of %s, from %s", c.Tree.Workdir, formatSize(size), c.Session, c.Tree.Source)
	}
	return finding{name, checkNoted, fmt.Sprintf("%d left, %s in all:%s", len(copies), formatSize(total), &lines),
		"Close each that is done with: `dshbridge apply ID` or `dshbridge discard ID`, or dsh_close_session."}
}

func formatSize(size int64) string {
	if size < 100_000 {
		return fmt.Sprintf("%.1f kB", float64(size)/1e3)
	}
	return fmt.Sprintf("%.1f MB", float64(size)/1e6)
}
