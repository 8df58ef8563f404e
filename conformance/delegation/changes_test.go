package delegation

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "dshbridge/conformance/internal/rig"
	. "dshbridge/dsh/dshtest"
	"dshbridge/dsh/dshtest/need"
)

const edit = `echo 10 >> poem.txt; rm old.txt; echo new > "新 file.txt"; mkdir -p out; echo built > out/program`

func TestTaskInPlaceReportsItsOwnChanges(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	r := p.delegate(inPlace, Prompt(Bash(edit), Say("edited"))).Says("edited").Has("workspacePath", p.dir).Has("notCopied", nil)
	Same(t, "changes", r.Changes.Files, []File{
		{Path: "old.txt", Status: "deleted", Removed: 1}, {Path: "poem.txt", Status: "modified", Added: 1}, {Path: "新 file.txt", Status: "added", Added: 1},
	})
	s := p.SessionOf(r).Via(Connect(t))
	s.Wait().Has("changes", r.At("changes"))
	all := s.Call("dsh_get_changes").Has("files", r.At("changes.files")).Has("nextCursor", nil)
	Mentions(t, all.Diff, "\n+10\n", "\n-old\n", "新 file.txt")
	Omits(t, all.Diff, "not yet committed", "untracked", "built")
	for _, path := range []string{"poem.txt", "./poem.txt", filepath.Join(p.dir, "poem.txt")} {
		one := s.Call("dsh_get_changes", Args{"path": path}).Succeeds()
		Mentions(t, one.Diff, "\n+10\n")
		Omits(t, one.Diff, "old.txt")
		Same(t, "the files of one path", paths(one.Files), []string{"poem.txt"})
	}

	later := s.Play(Bash("echo more >> notes.txt; echo old > old.txt"))
	Same(t, "changes after a follow-up", paths(later.Changes.Files), []string{"notes.txt", "poem.txt", "新 file.txt"})
	Same(t, "the index and the stash", p.git("diff", "--cached")+p.git("stash", "list"), "")

	closeWith(s, "discard").Fails("isolated")
	Same(t, "archived after a refusal", s.Archived(), false)
	closeWith(s, "").Succeeds()
	p.Call("dsh_sessions", Args{"all": true, "workspace_path": p.dir}).Has("sessions.0.archived", true)
	p.holds(map[string]string{"poem.txt": poem + "10\n"})
}

func TestFolderWithoutGit(t *testing.T) {
	t.Parallel()
	c := Connect(t)
	task := Merge(Prompt(Bash("echo text > file")), Args{"workspace_path": c.Host.Folder()})
	c.Call("dsh_delegate", task, isolated).Fails("git")
	r := c.Call("dsh_delegate", task).Succeeds()
	Mentions(t, r.Raw, "not tracked")
	Same(t, "file and .git", []bool{Exists(r.WorkspacePath, "file"), Exists(r.WorkspacePath, ".git")}, []bool{true, false})
	c.SessionOf(r).Call("dsh_get_changes").Fails("not tracked")
	closeWith(c.SessionOf(r), "").Succeeds()

	c.Create().Call("dsh_get_changes").Fails("dsh_delegate")
	c.Call("dsh_delegate", Prompt()).Fails("workspace_path", "fork_from")
}

func TestTaskInASubfolder(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	r := p.delegate(isolated, Prompt(Bash("echo more >> code.txt")), Args{"workspace_path": filepath.Join(p.dir, "lib")}).Succeeds()
	Same(t, "the agent's folder", filepath.Base(r.WorkspacePath), "lib")
	s := p.SessionOf(r)
	Mentions(t, s.Call("dsh_get_changes", Args{"path": r.At("changes.files.0.path")}).Diff, "+more")
	closeWith(s, "apply").Succeeds()
	p.holds(map[string]string{"lib/code.txt": "code\nmore\n", "code.txt": ""})
}

func TestFailedTaskStillReportsItsChanges(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	r := p.delegate(isolated, Prompt(Bash("echo half > half.txt"), Step{Status: 401})).Is("failed")
	Same(t, "changes", paths(r.Changes.Files), []string{"half.txt"})
	closeWith(p.SessionOf(r), "").Fails("apply", "discard", "keep")
}

func TestLongDiffComesInPages(t *testing.T) {
	t.Parallel()
	const limit = 3000
	small := []string{"--max-result", fmt.Sprint(limit)}
	p := newProject(t, small...)
	many := `for i in $(seq 100 199); do echo "第 \"$i\" 行" > "a file with a rather long name $i.txt"; done; printf '长%.0s' $(seq 3000) > line.txt`
	r := p.delegate(isolated, Prompt(Bash(many), Step{Text: "a long answer ", Repeat: 1000})).Succeeds().Fits(limit)
	Mentions(t, r.Next, "dsh_get_changes", "dsh_read_history")
	s := p.SessionOf(r)

	whole := s.Via(Connect(t, "--max-result", "1000000")).Call("dsh_get_changes").Has("files.#", 101).Has("nextCursor", nil)
	var joined string
	pages := s.Pages("dsh_get_changes", nil, Connect(t, small...))
	for _, page := range pages {
		joined += page.Fits(limit).Diff
	}
	Same(t, "the joined pages", joined, whole.Diff)
	Mentions(t, joined, strings.Repeat("长", 3000))

	Must(t, os.WriteFile(filepath.Join(s.Dir, "a file with a rather long name 100.txt"), []byte("changed\n"), 0o644))
	s.Via(Connect(t)).Call("dsh_get_changes", Args{"cursor": pages[0].NextCursor}).Fails("changed")

	for i := range 100 {
		p.write(fmt.Sprintf("a file with a rather long name %d.txt", 100+i), "the user's\n")
	}
	closeWith(s, "apply").Fails("rather long name").Fits(limit)
}

func TestCheckoutWithoutACommit(t *testing.T) {
	need.Symlinks(t)
	t.Parallel()
	c := Connect(t)
	p := project{c, c.Host.Folder()}
	p.git("init", "-q")
	p.write("first.txt", "first\n")
	link := filepath.Join(c.Host.Folder(), "link")
	Must(t, os.Symlink(p.dir, link))
	latin1 := Bash(`echo second >> first.txt; printf 'caf\351\n' > latin1.txt`)
	s := p.SessionOf(p.delegate(isolated, Prompt(latin1), Args{"workspace_path": link}).Succeeds().Has("changes.files.#", 2))
	Mentions(t, s.Call("dsh_get_changes").Diff, "+second", "+caf")
	closeWith(s, "apply").Succeeds()
	p.holds(map[string]string{"first.txt": "first\nsecond\n", "latin1.txt": "caf\xe9\n"})
}
