package tools

import (
	"context"
	"strings"
	"time"

	"dshbridge/dsh"
	"dshbridge/internal/pause"
	"dshbridge/mcp"
	"dshbridge/tools/internal/clip"
	"dshbridge/tools/store"
	"dshbridge/tools/task"
)

type closeArgs struct {
	sessionArgs
	Changes string   `json:"changes,omitempty" enum:"apply,branch,discard,keep"`
	Branch  string   `json:"branch,omitempty" help:"Its name"`
	Paths   []string `json:"paths,omitempty" help:"Take only these"`
	Expect  string   `json:"expect,omitempty" help:"dsh_get_changes's id: take nothing else"`
	Force   bool     `json:"force,omitempty" help:"Skip the check"`
	landingWaitArgs
}

type landingWaitArgs struct {
	TimeoutS *float64 `json:"timeout_s,omitempty" min:"0" max:"3600" help:"Seconds to wait"`
}

// landingWait bounds a call's wait for a landing, and keeps its client from giving up on a silent call.
func (b *bridge) landingWait(ctx context.Context, caller mcp.Caller, args landingWaitArgs) (context.Context, context.CancelFunc) {
	waiting, cancel := context.WithTimeout(ctx, seconds(args.TimeoutS, b.Wait))
	done := make(chan struct{})
	go func() {
		defer close(done)
		for pause.For(waiting, 10*time.Second) == nil {
			caller.Progress("landing")
		}
	}()
	return waiting, func() {
		cancel()
		<-done
	}
}

type closeResult struct {
	success
	SessionID  string       `json:"sessionId"`
	WasRunning bool         `json:"wasRunning"`
	Background []dsh.Work   `json:"background"`
	Warning    string       `json:"warning,omitempty"`
	Branch     string       `json:"branch,omitempty"`
	LeftOut    []string     `json:"leftOut,omitempty"`
	Applied    *fileList    `json:"applied,omitempty"`
	Check      *checkResult `json:"check,omitempty"`
	KeptAt     string       `json:"workspacePath,omitempty"`
	Next       string       `json:"next,omitempty"`
}

// pendingClose is the result of a close whose landing goes on.
type pendingClose struct {
	OK        bool       `json:"ok"`
	Status    dsh.Status `json:"status"`
	Error     string     `json:"error"`
	Code      dsh.Status `json:"code"`
	SessionID string     `json:"sessionId"`
	Next      string     `json:"next"`
}

const runSetupAdvice = "The work changes the project's dependencies: run its setup in the checkout."

func (b *bridge) closeSession(ctx context.Context, caller mcp.Caller, args closeArgs) (mcp.Result, error) {
	request := store.CloseRequest{
		Action: store.Action(args.Changes), Branch: strings.TrimSpace(args.Branch), Paths: args.Paths,
		Expect: strings.TrimSpace(args.Expect), Force: args.Force,
	}
	waiting, cancel := b.landingWait(ctx, caller, args.landingWaitArgs)
	defer cancel()
	closed, err := b.Tasks.Close(ctx, waiting, args.SessionID, request)
	if err != nil {
		return mcp.Result{}, closeFailure(args.SessionID, closed, err)
	}
	if closed.Pending {
		return mcp.Object(pendingClose{
			Status: dsh.Running, Code: dsh.Running, SessionID: args.SessionID,
			Error: "what would result is still being checked", Next: "Repeat this call. The landing goes on meanwhile.",
		}, false), nil
	}
	r := closeResult{
		success: ok, SessionID: args.SessionID, WasRunning: closed.WasRunning, Background: orEmpty(closed.Background),
		Warning: strings.Join(closed.Warnings, " "), Branch: closed.Branch, LeftOut: clip.List(closed.LeftOut, b.MaxResult/4),
		KeptAt: closed.KeptAt, Check: landingCheck(closed),
	}
	if closed.Applied {
		r.Applied = &fileList{Files: orEmpty(closed.Files)}
		r.Applied.cut(b.MaxResult / 2)
	}
	var next []string
	if len(r.Background) > 0 {
		next = append(next, "What background lists may go on, and start more turns: the user can stop it in DSH's page.")
	}
	if request.Action == store.Keep {
		next = append(next, "The copy stays. Call dsh_close_session again to apply or discard it.")
	}
	if closed.RunSetup {
		next = append(next, runSetupAdvice)
	}
	r.Next = strings.Join(next, " ")
	return mcp.Object(r, false), nil
}

func landingCheck(closed task.Closed) *checkResult {
	if closed.Verdict == nil {
		return nil
	}
	checked := task.Checked{Verdict: *closed.Verdict, Command: clip.Shorten(closed.Task.Settings.Check, 60)}
	if prompt := closed.Task.LastPrompt(); prompt != nil {
		checked.Rounds = prompt.Rounds()
	}
	return checkResultOf(checked)
}

func closeFailure(id string, closed task.Closed, err error) *failure {
	f := failureOf(err)
	f.SessionID = id
	f.Check = landingCheck(closed)
	switch {
	case closed.Applied:
		f.Message = "the changes were applied, but the session is not closed: " + f.Message + " Close it again, without changes."
	case closed.Branch != "":
		f.Message = "the branch " + closed.Branch + " was made, but the session is not closed: " + f.Message + " Close it again, without changes."
	}
	return f
}
