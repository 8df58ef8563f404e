package task

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dshbridge/dsh"
	"dshbridge/dsh/dshtest"
	"dshbridge/dsh/dshtest/remotehost"
	"dshbridge/tools/session"
	"dshbridge/tools/worktree"
)

func TestBeginRefusesBeforeThereIsASession(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	parent := f.begin(Request{Folder: t.TempDir()})
	for complaint, request := range map[string]Request{
		"workspace_path is missing": {},
		"cannot be combined":        {ForkFrom: parent, Isolate: true},
		"for a private copy":        {Folder: t.TempDir(), Copy: worktree.CopyOptions{Base: "main"}},
		"no session":                {ForkFrom: "session-none"},
		"its parent's folder":       {ForkFrom: parent, Folder: t.TempDir()},
		"its parent's preset":       {ForkFrom: parent, Preset: "other"},
		"git":                       {Folder: t.TempDir(), Isolate: true},
		"--max-permission":          {Folder: t.TempDir(), Settings: session.Settings{Permission: "danger-full-access"}},
	} {
		if _, err := f.Begin(t.Context(), request); err == nil || !strings.Contains(err.Error(), complaint) {
			t.Errorf("want %q, got %v", complaint, err)
		}
	}
	if sessions, err := f.client.Sessions(t.Context()); err != nil || len(sessions) != 1 {
		t.Errorf("%d sessions, error %v", len(sessions), err)
	}
}

func TestPromptIDNamesOneTaskInEachFolder(t *testing.T) {
	t.Parallel()
	f, here, there := newFixture(t), t.TempDir(), t.TempDir()
	first := f.begin(Request{Folder: here, PromptID: "job"})
	for _, c := range []struct {
		request Request
		same    bool
	}{
		{Request{Folder: here, PromptID: "job"}, true},
		{Request{Folder: here, PromptID: "other"}, false},
		{Request{Folder: there, PromptID: "job"}, false},
		{Request{Folder: here}, false},
	} {
		if got := f.begin(c.request); (got == first) != c.same {
			t.Errorf("%+v gives %s, and the first is %s", c.request, got, first)
		}
	}
}

func TestForkCountsChangesFromItsOwnStart(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	parent := f.begin(Request{Folder: f.checkout(), Isolate: true})
	f.run(parent, dshtest.Say("done"))
	f.write(parent, "parent.txt", "one\n")
	fork := f.begin(Request{ForkFrom: parent})
	f.write(fork, "fork.txt", "two\n")
	for id, want := range map[string]int{parent: 2, fork: 1} {
		if files, err := f.Changes(t.Context(), id, ""); err != nil || len(files.Files) != want {
			t.Errorf("%s changed %v, error %v", id, files, err)
		}
	}
}

func TestTaskWhoseFirstPromptIsRefusedLeavesNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	id := f.begin(Request{Folder: f.checkout(), Isolate: true})
	copied := f.workdir(id)
	f.host.Before("session/prompt", func() *remotehost.Fault { return &remotehost.Fault{Code: "session/invalid", Message: "no"} })
	if _, err := f.SendFirst(t.Context(), dsh.Prompt{Session: id, Text: "work"}); err == nil {
		t.Fatal("the prompt was taken")
	}
	if _, err := os.Stat(filepath.Dir(copied)); !os.IsNotExist(err) || f.IsTracked(id) {
		t.Errorf("the copy is still there: %v", err)
	}
}
