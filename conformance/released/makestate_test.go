package released

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/tools/txtar"

	"dshbridge/conformance/internal/rig"
	"dshbridge/dsh/dshtest/remotehost"
)

// What the stored state holds, beside the edits of makeState.
const (
	setToken       = "the-token-that-was-set"
	generatedToken = "THETOKENTHATWASGENERATED00"
	serverSecret   = "THESECRETOFTHESERVER000000"
	promptID       = "first"
	prompt         = "Do the task"
	usersRow       = "- id: a-row-of-the-users\n  disabled: true\n"
)

var taskNames = []string{"open", "kept", "half-applied", "in-place", "closed"}

// A state is what differs between two machines that hold the same stored state.
type state struct {
	sessions       map[string]string // by task
	cookie, server string
}

func (s state) placeholders(u user) placeholders {
	dsh := strings.TrimPrefix(u.host.URL, "http://")
	p := placeholders{
		{"{{cookie}}", s.cookie},
		{"{{home}}", filepath.ToSlash(u.home)},
		{"{{dsh}}", dsh}, {"{{dsh, escaped}}", url.QueryEscape(dsh)},
		{"{{server}}", s.server}, {"{{server, escaped}}", url.QueryEscape(s.server)},
		{"{{hash of the prompt id}}", hash(u.path("project") + "\x00" + promptID)[:32]},
	}
	for _, task := range taskNames {
		id := s.sessions[task]
		p = append(p, placeholders{{"{{" + task + "}}", id}, {"{{hash of " + task + "}}", hash(id)}, {"{{short hash of " + task + "}}", hash(id)[:32]}}...)
	}
	return p
}

func hash(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func (u user) cookie() string {
	response, _ := u.fetch("GET", u.host.LaunchURL(), map[string][]string{}, "")
	cookie := response.Cookies()[0]
	return cookie.Name + "=" + cookie.Value
}

// makeState has the binary store one of everything. The archive's comment gives each task's folder.
func (u user) makeState() []byte {
	u.run("login", u.host.LaunchURL())
	alias := strings.Replace(u.host.URL, "http://127.0.0.1:", "http-localhost%3A", 1) // the same login, under the host's other name
	rig.Must(u.T, os.Remove(u.path("state/logins/"+alias+".json")))
	generated := u.run("token", "show")
	u.run("token", "set", setToken)
	s := state{sessions: map[string]string{}, cookie: u.cookie(), server: strings.TrimPrefix(u.serve(), "http://")}
	var server struct{ Secret string }
	u.decode([]byte(u.read(u.path("state/servers"), url.QueryEscape(s.server)+".json")), &server)

	project := u.project(map[string]string{"open.txt": "old\n", "kept.txt": "old\n", "first.txt": "old\n", "second.txt": "old\n", "in-place.txt": "old\n", "deleted.txt": "old\n"})
	u.write(project, "open.txt", "old\nuncommitted\n")
	bridge, folders := u.stdio(), map[string]string{}
	for _, task := range taskNames {
		args := rig.Args{"workspace_path": project, "isolate": task != "in-place", "prompt": prompt}
		if task == "open" {
			args["prompt_id"] = promptID
		}
		r := u.do(bridge, "dsh_delegate", args)
		s.sessions[task], folders[task] = r.SessionID, r.WorkspacePath
	}
	closing := func(task, changes string) rig.Args {
		return rig.Args{"session_id": s.sessions[task], "changes": changes}
	}

	u.write(folders["open"], "open.txt", "old\nuncommitted\nnew\n")
	u.write(folders["open"], "added/new.txt", "new\n")
	rig.Must(u.T, os.Remove(filepath.Join(folders["open"], "deleted.txt")))
	u.write(folders["kept"], "kept.txt", "new\n")
	u.do(bridge, "dsh_close_session", closing("kept", "keep"))
	u.write(project, "in-place.txt", "new\n")
	u.do(bridge, "dsh_close_session", closing("closed", "discard"))

	// This close fails after its apply. tasks.txtar has one that was killed between two files.
	u.write(folders["half-applied"], "first.txt", "new\n")
	u.write(folders["half-applied"], "second.txt", "new\n")
	u.host.Before("workspace/archiveSession", func() *remotehost.Fault { return &remotehost.Fault{Code: "internal", Message: "stop here"} })
	rig.Mentions(u.T, u.call(bridge, "dsh_close_session", closing("half-applied", "apply")).text, "stop here")

	u.host.Crash() // or install would wait for DSH to load the companion
	u.write(u.home, "dsh/profiles/web/cordis.patch.yml", usersRow)
	u.run("install")

	p := append(s.placeholders(u), placeholders{{generatedToken, generated}, {serverSecret, server.Secret}}...)
	return txtar.Format(&txtar.Archive{Comment: []byte(p.hide(rig.JSON(folders))), Files: u.pack(p)})
}
