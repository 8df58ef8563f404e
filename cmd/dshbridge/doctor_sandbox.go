package main

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"

	"dshbridge/dsh"
	"dshbridge/dsh/companion"
	"dshbridge/internal/versioned"
	"dshbridge/tools/check"
	"dshbridge/tools/session"
)

// doctorSessions keeps the session in which doctor tries the sandbox, since DSH cannot delete one.
type doctorSessions struct {
	versioned.Header
	ByHome map[string]string `json:"byHome"`
}

var doctorSessionsFormat = versioned.Format{Version: 1}

// checkSandbox proves that a command runs, and cannot write outside its folder.
// That takes the companion, which doctor does not install, so without it there is no finding.
func checkSandbox(a *app) []finding {
	const name = "sandbox"
	status := a.companion.State(a.ctx, a.connector.URL()).Status
	if status != companion.Answering && status != companion.CommandsOnly {
		return nil
	}
	outside := folderOutsideSandbox(a.DSHHome, a.StateDir)
	if outside == "" {
		return []finding{{name, checkNoted, "not tried: DSH's home and the state folder are both temporary, and any command may write there", ""}}
	}
	id, err := doctorSession(a)
	if err == nil {
		runner := check.Runner{DSH: a.dsh, Companion: a.companion}
		err = runner.ProveConfinement(a.ctx, id, filepath.Join(outside, "doctor-"+rand.Text()))
	}
	switch {
	case err == nil:
		return []finding{{name, checkPassed, "a command runs, and a write outside its folder is denied", ""}}
	case companion.HasCode(err, companion.CodeNoSandbox):
		return []finding{{name, checkFailed, err.Error(), "Until that is mended, checks and the agent's commands cannot be relied on."}}
	}
	return []finding{{name, checkNoted, "not tried: " + err.Error(), ""}}
}

// folderOutsideSandbox gives the first of the folders that is not temporary, if any.
func folderOutsideSandbox(folders ...string) string {
	for _, folder := range folders {
		if !liesIn(folder, os.TempDir()) && !liesIn(folder, "/tmp") {
			return folder
		}
	}
	return ""
}

func liesIn(path, folder string) bool {
	path, pathErr := filepath.EvalSymlinks(path)
	folder, folderErr := filepath.EvalSymlinks(folder)
	relative, err := filepath.Rel(folder, path)
	return errors.Join(pathErr, folderErr, err) == nil && filepath.IsLocal(relative)
}

// doctorSession gives a live, hidden and confined session in an empty folder: the last run's, if DSH still has it.
func doctorSession(a *app) (string, error) {
	folder := filepath.Join(a.StateDir, "doctor")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", err
	}
	lock, err := a.dsh.Lock(a.ctx, "doctor")
	if err != nil {
		return "", err
	}
	defer lock.Release()

	path := folder + ".json"
	var kept doctorSessions
	if err := doctorSessionsFormat.Read(path, &kept); errors.Is(err, versioned.ErrNewer) {
		return "", err
	}
	permission := "workspace-write"
	if a.MaxPermission == "read-only" {
		permission = "read-only"
	}
	sessions := session.Manager{DSH: a.dsh, MaxPermission: string(a.MaxPermission), Log: a.log}
	id := kept.ByHome[a.DSHHome]
	if id != "" {
		if err := sessions.Permit(a.ctx, id, permission); !dsh.IsUnknownSession(err) {
			return id, err
		}
	}
	id, err = sessions.CreateHidden(a.ctx, folder, permission)
	if err != nil {
		return "", err
	}
	if kept.ByHome == nil {
		kept.ByHome = map[string]string{}
	}
	kept.ByHome[a.DSHHome] = id
	return id, doctorSessionsFormat.Write(path, &kept)
}
