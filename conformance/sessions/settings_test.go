package sessions

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "dshbridge/conformance/internal/rig"
	. "dshbridge/dsh/dshtest"
	"dshbridge/dsh/dshtest/remotehost"
)

// modelUsed is the model and effort of the session's last request, by DSH's log.
func modelUsed(s Session) string {
	headers := s.Events("request/header")
	last := ParseResult(s.Client.T, string(headers[len(headers)-1]))
	return fmt.Sprint(last.At("header.config.model"), " ", last.At("header.config.reasoningEffort"))
}

// Not parallel: DSH's default is borrowed meanwhile, which only bridges know to wait for.
func TestModelsChosenAtOnceLeaveTheDefaultAlone(t *testing.T) {
	RealOnly(t, "the companion")
	clients := []Client{Connect(t), Connect(t)}
	before := clients[0].Call("dsh_list_models").HasKeys("default.provider models.0.name models.0.reasoningEfforts presets.0.id")
	early, plain := clients[0].Create(), clients[0].Create()
	plain.Play().Succeeds()
	usual := modelUsed(plain)

	flash := fmt.Sprint(before.At("default.model")) // Its name differs between versions.
	wanted := []string{"deepseek-v4-pro max", usual, flash + " off", usual, usual, "deepseek-v4-pro off", usual, flash + " max"}
	var tasks []func() Result
	for i, want := range wanted {
		args := Args{"workspace_path": early.Dir, "prompt": "hello"}
		if want != usual {
			args["model"], args["reasoning_effort"], _ = strings.Cut(want, " ")
		}
		tasks = append(tasks, clients[i%2].Go("dsh_delegate", args))
	}
	early.Play().Succeeds()
	Same(t, "the model of an earlier session", modelUsed(early), usual)
	for i, task := range tasks {
		Same(t, fmt.Sprint("the model of task ", i), modelUsed(clients[0].SessionOf(task().Succeeds())), wanted[i])
	}

	early.Call("dsh_update_session", Args{"model": "deepseek-v4-pro", "reasoning_effort": "off"}).Has("model", "deepseek-v4-pro")
	early.Call("dsh_update_session", Args{"reasoning_effort": "max"}).Has("model", "deepseek-v4-pro").Has("reasoningEffort", "max")
	early.Play().Succeeds()
	Same(t, "the model after an update", modelUsed(early), "deepseek-v4-pro max")
	fork := clients[1].Call("dsh_delegate", Prompt(), Args{"fork_from": early.ID}).Succeeds()
	Same(t, "the model of a fork", modelUsed(clients[1].SessionOf(fork)), "deepseek-v4-pro max")
	clients[1].Call("dsh_list_models").Has("default", before.At("default"))
	later := clients[1].Create()
	later.Play().Succeeds()
	Same(t, "the model of a later session", modelUsed(later), usual)
}

func TestRefusedSettingsLeaveNoSession(t *testing.T) {
	t.Parallel()
	c := Connect(t)
	folder := Args{"workspace_path": c.Host.Folder()}
	for word, args := range map[string]Args{
		"deepseek-v4-pro": {"model": "gpt-0"}, "deepseek-official": {"provider": "nobody"}, "max": {"reasoning_effort": "frantic"},
		"standard": {"preset": "lavish"}, "--max-permission": {"permission": "danger-full-access"},
	} {
		c.Call("dsh_create_session", folder, args).Fails(word)
		c.Call("dsh_delegate", folder, args, Prompt()).Fails(word)
	}
	c.Call("dsh_sessions", folder, Args{"all": true}).Has("sessions.#", 0)
}

func TestUpdateSession(t *testing.T) {
	t.Parallel()
	s := Connect(t).Create(Args{"permission": "read-only", "title": "Before"})
	s.Play(Bash("touch file"), Step{Text: "worth compacting ", Repeat: 1000}).Has("permission", "read-only")
	Same(t, "written under read-only", Exists(s.Dir, "file"), false)

	s.Call("dsh_update_session", Args{"title": "Never", "permission": "danger-full-access"}).Fails("--max-permission")
	s.Call("dsh_update_session", Args{"title": "Never", "model": "gpt-0"}).Fails("gpt-0")
	s.Call("dsh_update_session").Has("title", "Before").Has("permission", "read-only")
	s.Call("dsh_update_session", Args{"title": "之后", "permission": "workspace-write"}).Has("title", "之后").Has("permission", "workspace-write")
	last := s.Play(Bash("touch file"), Say("written")).Has("title", "之后").Has("permission", "workspace-write")
	Same(t, "written under workspace-write", Exists(s.Dir, "file"), true)

	s.Call("dsh_update_session", Args{"compact": true}).Succeeds()
	s.Via(Connect(t)).Wait().Says(last.AssistantText)
	Mentions(t, s.Call("dsh_read_history", Args{"turn": 1}).Text, "worth compacting worth compacting")
	s.Play(Say("after compaction")).Says("after compaction")
}

func TestMinimalPreset(t *testing.T) {
	t.Parallel()
	ClassicOnly(t, Shared(t), "the editor that minimal has before 0.2")
	s := Connect(t).Create(Args{"preset": "minimal"})
	s.Client.Call("dsh_create_session", Args{"workspace_path": s.Dir, "preset": "minimal", "permission": "read-only"}).Fails("minimal")
	s.Play(Say("small")).Says("small")
	s.Call("dsh_update_session", Args{"permission": "read-only"}).Fails("minimal")
	s.Call("dsh_update_session", Args{"plan_mode": true}).Fails("plan")
	s.Client.Call("dsh_delegate", Prompt(), Args{"fork_from": s.ID, "permission": "read-only"}).Fails("minimal")

	strict := Connect(t, "--max-permission", "read-only")
	strict.Call("dsh_create_session", Args{"workspace_path": s.Dir, "preset": "minimal"}).Fails("minimal")
	strict.Call("dsh_delegate", Prompt(), Args{"fork_from": s.ID}).Fails("minimal")
}

func TestDefaultPermissionAboveTheCeiling(t *testing.T) {
	t.Parallel()
	host := New(t)
	Must(t, host.RPC(t.Context(), "settings.replace", Args{"ns": "permission", "section": Args{"defaultPreset": "danger-full-access"}}, nil))
	under := func(ceiling string) Client {
		return ConnectTo(t, host, BridgeOptions{Env: []string{"DSH_MCP_MAX_PERMISSION=" + ceiling}})
	}
	free := under("danger-full-access").Create()
	free.Play().Has("permission", "danger-full-access")

	outside := filepath.Join(host.Root, "outside")
	escape := Prompt(Bash("touch " + outside))
	for ceiling, want := range map[string]string{"": "workspace-write", "read-only": "read-only"} {
		c := under(ceiling)
		c.Create().Send(escape).Succeeds().Has("permission", want)
		c.Call("dsh_delegate", escape, Args{"workspace_path": host.Folder()}).Succeeds().Has("permission", want)
		c.Call("dsh_delegate", escape, Args{"fork_from": free.ID}).Succeeds().Has("permission", want)
	}
	Same(t, "written outside the workspace", Exists(outside), false)
	free.Send(escape).Has("permission", "danger-full-access")
	Must(t, os.Remove(outside))
}

func TestRefusedUpdateChangesNothing(t *testing.T) {
	t.Parallel()
	s := Connect(t).Create(Args{"title": "Before"})
	s.Hold()
	s.Call("dsh_update_session", Args{"title": "Never", "plan_mode": true, "compact": true}).Fails("compact")
	s.Call("dsh_update_session").Has("title", "Before").Has("planMode", false)
	s.OpenGate()
}

func TestMinimalPresetOnDSH02(t *testing.T) {
	t.Parallel()
	c := Connect(t)
	if c.Host.Release != V02 {
		t.Skip("it needs DSH 0.2, whose minimal keeps to the permission")
	}
	created := c.Call("dsh_create_session", Args{"workspace_path": c.Host.Folder(), "preset": "minimal", "permission": "read-only"}).Succeeds()
	Same(t, "a warning of the editor", strings.Contains(created.Raw, "editor"), false)
	s := c.SessionOf(created)
	s.Play(Step{Tool: "bash", Args: Args{"command": "true"}}).Succeeds()
	s.Call("dsh_update_session", Args{"permission": "workspace-write"}).Fails("fork").Has("code", "permission-refused")
	c.Call("dsh_delegate", Prompt(), Args{"fork_from": s.ID, "permission": "workspace-write"}).Succeeds().Has("permission", "workspace-write")
}

func TestResumeTellsThatASessionIsArchived(t *testing.T) {
	_, c := connectToImitation(t, remotehost.V021)
	s := c.Create()
	s.Call("dsh_close_session").Succeeds()
	Mentions(t, fmt.Sprint(s.Call("dsh_resume_session").At("note")), "archived")
}
