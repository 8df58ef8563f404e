package released

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"dshbridge/conformance/internal/rig"
	"dshbridge/dsh/dshtest/need"
)

// An upgrade is a user who has a release's stored state, and this build.
type upgrade struct {
	user
	state
	bridge  client
	folders map[string]string // by task
}

func TestStoredStateOpens(t *testing.T) {
	eachRelease(t, "state.txtar", func() []byte { return newUser(t).makeState() }, func(t *testing.T, recorded []byte) {
		// Each has the state to itself, so that each is the first to open it.
		for name, check := range map[string]func(upgrade){
			"token, login and server": upgrade.settings, "companion": upgrade.companion, "names": upgrade.names,
			"open task": upgrade.openTask, "kept task": upgrade.keptTask, "landed task": upgrade.landedTask, "half-applied task": upgrade.halfAppliedTask, "task in place": upgrade.taskInPlace,
		} {
			t.Run(name, func(t *testing.T) {
				if strings.Contains(name, "task") {
					need.Programs(t, "git")
				}
				check(restore(t, txtar.Parse(recorded)))
			})
		}
	})
}

// restore gives a new DSH the tasks' sessions, and unpacks the state to match.
func restore(t *testing.T, archive *txtar.Archive) upgrade {
	u := upgrade{user: newUser(t)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer "+serverSecret {
			_, _ = io.WriteString(w, `{"pass":"the-pass"}`)
		}
	}))
	t.Cleanup(server.Close)
	u.state = state{sessions: map[string]string{}, cookie: u.user.cookie(), server: server.Listener.Addr().String()}

	u.decode(archive.Comment, &u.folders)
	other := u.loggedIn().with("DSH_MCP_HOME=" + t.TempDir()).stdio()
	for task, folder := range u.folders {
		folder = u.path(strings.TrimPrefix(folder, "{{home}}"))
		rig.Must(t, os.MkdirAll(folder, 0o700))
		u.folders[task], u.sessions[task] = folder, u.do(other, "dsh_create_session", rig.Args{"workspace_path": folder}).SessionID
		u.do(other, "dsh_send_message", u.of(task, rig.Args{"prompt": prompt, "prompt_id": promptID}))
	}
	u.do(other, "dsh_close_session", u.of("kept"))
	u.do(other, "dsh_close_session", u.of("closed"))
	rig.Must(t, os.RemoveAll(filepath.Join(u.folders["closed"], "..", "..")))

	u.unpack(archive.Files, u.placeholders(u.user))
	u.bridge = u.stdio()
	return u
}

func (u upgrade) of(task string, args ...rig.Args) rig.Args {
	return rig.Merge(rig.Args{"session_id": u.sessions[task]}, args...)
}

func (u upgrade) settings() {
	rig.Same(u.T, "the token", u.run("token", "show"), setToken)
	u.run("token", "reset")
	rig.Same(u.T, "the token after a reset", u.run("token", "show"), generatedToken)
	rig.Mentions(u.T, u.do(u.bridge, "dsh_sessions", nil).text, u.sessions["open"]) // Nothing but the stored login lets it in.
	rig.Mentions(u.T, u.run("settings"), u.server, "the-pass")
}

func (u upgrade) companion() {
	u.host.Crash() // or install would wait for DSH to load the companion
	patch, modules := u.path("dsh/profiles/web/cordis.patch.yml"), u.path("dsh/profiles/node_modules")
	u.run("install")
	installed, err := os.ReadDir(modules)
	if err != nil || len(installed) != 1 {
		u.Fatalf("want one module after an upgrade, got %v, %v", installed, err)
	}
	rig.Mentions(u.T, u.read(patch), usersRow, installed[0].Name())
	rig.Same(u.T, "the companion's rows", strings.Count(u.read(patch), "id: dshbridge-companion"), 1)
	u.run("uninstall")
	rig.Same(u.T, "the patch file", u.read(patch), usersRow)
}

func (u upgrade) names() {
	runs := u.host.Observed().Runs
	r := u.do(u.bridge, "dsh_delegate", rig.Args{"workspace_path": u.path("project"), "isolate": true, "prompt": prompt, "prompt_id": promptID})
	rig.Same(u.T, "the session of a repeated prompt id", r.SessionID, u.sessions["open"])
	if r := u.call(u.bridge, "dsh_send_message", u.of("closed", rig.Args{"prompt": "More"})); r.OK || !strings.Contains(r.text, "closed") {
		u.Errorf("a prompt to a closed task: %s", r.text)
	}
	rig.Same(u.T, "the prompts that ran", u.host.Observed().Runs, runs)
}

// applies requires that applying a task leaves the project with these files. "" is none.
func (u upgrade) applies(task string, files map[string]string) {
	u.Helper()
	u.do(u.bridge, "dsh_close_session", u.of(task, rig.Args{"changes": "apply"}))
	for name, want := range files {
		text, _ := os.ReadFile(u.path("project/" + name))
		rig.Same(u.T, name, string(text), want)
	}
	rig.Same(u.T, "whether the copy is left", rig.Exists(u.folders[task]), false)
}

func (u upgrade) openTask() {
	rig.Mentions(u.T, u.run("doctor"), u.sessions["open"], u.sessions["kept"], u.sessions["half-applied"])
	diff := u.do(u.bridge, "dsh_get_changes", u.of("open")).Diff
	rig.Mentions(u.T, diff, " uncommitted\n+new\n", "b/added/new.txt", "a/deleted.txt")
	rig.Same(u.T, "the files in the diff", strings.Count(diff, "diff --git"), 3)
	rig.Mentions(u.T, u.exec("git", "-C", u.folders["open"], "log", "--format=%s"), "Begin")
	rig.Mentions(u.T, u.do(u.bridge, "dsh_send_message", u.of("open", rig.Args{"prompt": "Go on"})).text, "added/new.txt")
	u.applies("open", map[string]string{"open.txt": "old\nuncommitted\nnew\n", "added/new.txt": "new\n", "deleted.txt": "", "in-place.txt": "new\n"})
}

func (u upgrade) keptTask() {
	rig.Mentions(u.T, u.do(u.bridge, "dsh_get_changes", u.of("kept")).Diff, "b/kept.txt", "-old\n+new\n")
	u.applies("kept", map[string]string{"kept.txt": "new\n", "open.txt": "old\nuncommitted\n"})
}

func (u upgrade) landedTask() {
	u.do(u.bridge, "dsh_land", rig.Args{"session_ids": []string{u.sessions["open"]}})
	rig.Same(u.T, "the landed file", u.read(u.path("project/open.txt")), "old\nuncommitted\nnew\n")
	u.do(u.bridge, "dsh_undo_task", u.of("open"))
	rig.Same(u.T, "the file after an undo", u.read(u.path("project/open.txt")), "old\nuncommitted\n")
}

func (u upgrade) halfAppliedTask() {
	rig.Mentions(u.T, u.do(u.bridge, "dsh_get_changes", u.of("half-applied")).Diff, "b/first.txt", "b/second.txt")
	u.applies("half-applied", map[string]string{"first.txt": "new\n", "second.txt": "new\n"})
	staged, err := filepath.Glob(u.path("project/.dshbridge-apply-*"))
	rig.Must(u.T, err)
	rig.Same(u.T, "what is left staged", staged, nil)
}

// taskInPlace has a file that was written after the turn. That is the task's only where the release recorded no end of turns.
func (u upgrade) taskInPlace() {
	turnEnds, err := filepath.Glob(u.path("state/work/tasks/*/edits/turn"))
	rig.Must(u.T, err)
	diff := u.do(u.bridge, "dsh_get_changes", u.of("in-place")).Diff
	if len(turnEnds) == 0 {
		rig.Mentions(u.T, diff, "b/in-place.txt", "-old\n+new\n")
	} else {
		rig.Omits(u.T, diff, "in-place.txt")
	}
	rig.Omits(u.T, diff, "uncommitted")
	u.do(u.bridge, "dsh_close_session", u.of("in-place"))
	rig.Same(u.T, "the task's file", u.read(u.path("project/in-place.txt")), "new\n")
}
