package delegation

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	. "dshbridge/conformance/internal/rig"
	. "dshbridge/dsh/dshtest"
	"dshbridge/dsh/dshtest/need"
)

func TestMain(m *testing.M) { MainWithImitation(m) }

var (
	isolated = Args{"isolate": true}
	inPlace  = Args{"isolate": false}
)

// A project is a user's checkout, with one uncommitted edit and one untracked file.
type project struct {
	Client
	dir string
}

const (
	poem        = "1\n2\n3\n4\n5\n6\n7\n8\n9\n"
	uncommitted = " M notes.txt\n?? draft.txt\n"
)

func newProject(t *testing.T, flags ...string) project { return projectOf(Connect(t, flags...)) }

// newProjectApart has a state folder of its own, and so a supervisor and a queue of its own.
func newProjectApart(t *testing.T, flags ...string) project {
	return newProject(t, append(flags, "--state-dir", Shared(t).Folder())...)
}

// connectAgain starts another bridge on the project's state folder.
func (p project) connectAgain() Client { return Connect(p.T, "--state-dir", p.Supervisor.StateDir) }

func projectOf(c Client) project {
	p := project{Client: c}
	p.dir = filepath.Join(p.Host.Folder(), "the 项目")
	p.commit(map[string]string{
		".gitignore": "out/\n" + GateFile + "\n", "poem.txt": poem, "old.txt": "old\n", "notes.txt": "committed\n", "lib/code.txt": "code\n",
	})
	p.write("notes.txt", "committed\nnot yet committed\n")
	p.write("draft.txt", "untracked\n")
	return p
}

// commit makes the folder a checkout of these files.
func (p project) commit(files map[string]string) {
	for name, text := range files {
		p.write(name, text)
	}
	p.git("init", "-q")
	p.git("add", ".")
	p.git("-c", "user.name=User", "-c", "user.email=user@example.test", "commit", "-qm", "Begin")
}

func (p project) git(args ...string) string {
	p.T.Helper()
	need.Programs(p.T, "git")
	git := exec.Command("git", args...)
	git.Dir, git.Env = p.dir, p.Host.Env
	out, err := git.CombinedOutput()
	if err != nil {
		p.T.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return string(out)
}

func (p project) write(name, text string) {
	path := filepath.Join(p.dir, name)
	Must(p.T, os.MkdirAll(filepath.Dir(path), 0o755))
	Must(p.T, os.WriteFile(path, []byte(text), 0o644))
}

// holds checks files' contents. An empty text stands for no file.
func (p project) holds(files map[string]string) {
	p.T.Helper()
	for name, want := range files {
		got, _ := os.ReadFile(filepath.Join(p.dir, name))
		Same(p.T, name, string(got), want)
	}
}

func (p project) isUntouched() {
	p.T.Helper()
	Same(p.T, "git status", p.git("status", "--porcelain"), uncommitted)
}

func (p project) delegate(args ...Args) Result {
	p.T.Helper()
	return p.Call("dsh_delegate", Merge(Args{"workspace_path": p.dir}, args...))
}

// task is an isolated task that has run a command.
func (p project) task(command string) Session {
	p.T.Helper()
	return p.SessionOf(p.delegate(isolated, Prompt(Bash(command))).Succeeds())
}

// start delegates a task that then goes on.
func (p project) start(args ...Args) Session {
	p.T.Helper()
	return p.SessionOf(p.delegate(Merge(NoWait, args...)).Is("running"))
}

// A taskRow is a task in the list.
type taskRow struct{ SessionID, State, Status, Check string }

func (p project) row(s Session) taskRow {
	p.T.Helper()
	var list struct{ Tasks []taskRow }
	Must(p.T, json.Unmarshal([]byte(p.Call("dsh_tasks", Args{"workspace_path": p.dir, "all": true}).Succeeds().Raw), &list))
	i := slices.IndexFunc(list.Tasks, func(row taskRow) bool { return row.SessionID == s.ID })
	if i < 0 {
		p.T.Fatalf("%s is not among %v", s.ID, list.Tasks)
	}
	return list.Tasks[i]
}

func closeWith(s Session, changes string) Result {
	s.Client.T.Helper()
	return s.Call("dsh_close_session", Args{"changes": changes})
}

func paths(files []File) (names []string) {
	for _, file := range files {
		names = append(names, file.Path)
	}
	return names
}
