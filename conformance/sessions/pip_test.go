package sessions

import (
	"os/exec"
	"testing"

	. "dshbridge/conformance/internal/rig"
	. "dshbridge/dsh/dshtest"
)

// The wheel as pip installs it has no workspace/* calls, so it can neither file nor archive a session.
func TestTheWheelAsPipLeavesIt(t *testing.T) {
	t.Parallel()
	host := V02Pip.New(t)

	t.Run("session", func(t *testing.T) {
		c := ConnectTo(t, host, BridgeOptions{})
		c.Call("dsh_status").Succeeds()
		s := c.Create()
		awaiting := s.Play(Bash("touch plain"), Risky("touch allowed"), Say("went on")).Is("awaiting-approval")
		s.Decide(awaiting, "allowed-once").Succeeds()
		s.Wait().Says("went on")
		Same(t, "both files are in the session's folder", Exists(s.Dir, "plain") && Exists(s.Dir, "allowed"), true)
		c.Call("dsh_sessions", Args{"workspace_path": s.Dir}).Has("sessions.0.id", s.ID)
		s.Call("dsh_resume_session").Succeeds()
		s.Call("dsh_close_session").Succeeds()
	})

	t.Run("task", func(t *testing.T) {
		c := ConnectTo(t, host, BridgeOptions{})
		project := host.Folder()
		Must(t, exec.CommandContext(t.Context(), "git", "init", "--quiet", project).Run())
		task := c.SessionOf(c.Call("dsh_delegate", Prompt(Bash("echo 1 > made"), Obey("check")),
			Args{"workspace_path": project, "isolate": true, "check": "test -e made"}).Succeeds().Has("check.status", "passed"))
		c.Call("dsh_tasks").Has("tasks.0.sessionId", task.ID)
		task.Call("dsh_close_session", Args{"changes": "apply"}).Succeeds()
		Same(t, "the file is there after an apply", Exists(project, "made"), true)
		task.Call("dsh_undo_task").Succeeds()
		Same(t, "the file is there after an undo", Exists(project, "made"), false)
		task.Play(Say("more")).Says("more")
	})
}
