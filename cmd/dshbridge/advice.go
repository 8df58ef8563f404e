package main

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"dshbridge/tools/remedy"
	"dshbridge/tools/turn"
)

// explain words an error for a person, with the commands that mend it. The id is the task's, if there is one.
func explain(err error, id string) error {
	if err == nil || errors.Is(err, errReported) {
		return err
	}
	cause := remedy.From(err)
	text := cause.Text(flagFor)
	if errors.Is(err, context.Canceled) {
		text = "interrupted."
	}
	advice := adviceFor(cause, cmp.Or(id, "ID"))
	if unknown, is := errors.AsType[*turn.UnknownStateError](err); is && advice == "" {
		advice = commands("The work may still be running, so do not send the prompt again. For its result:", "wait "+unknown.Session)
	}
	return errors.New(strings.TrimSpace(text + "\n" + advice))
}

// flagFor is how the shell spells a tool's argument.
func flagFor(argument string) string {
	switch argument {
	case "workspace_path":
		return "--dir"
	case "check":
		return "--check-command"
	case "branch":
		return "--name"
	}
	return "--" + strings.ReplaceAll(argument, "_", "-")
}

// commands puts each command of dshbridge in a line of its own, where it can be copied.
func commands(introduction string, lines ...string) string {
	return strings.Join(append([]string{introduction}, lines...), "\n  dshbridge ")
}

func correction(id string) string { return "run --session " + id + ` "…"` }

const grantCheckAdvice = "The sandbox denied the check a write. If it needs that, as for Docker, " +
	"run it with --max-permission danger-full-access --check-permission danger-full-access."

const runSetupAdvice = "The work changes the project's dependencies: run its setup in your checkout."

func adviceFor(e *remedy.Error, id string) string {
	switch e.Remedy {
	case remedy.ListSessions:
		return commands("To list the tasks, or every session:", "tasks --all", `call dsh_sessions '{"all":true}'`)
	case remedy.SeeIfDecided, remedy.ListPending:
		return commands("To see how the task stands:", "wait "+id)
	case remedy.SendPrompt:
		return commands("To send it a prompt:", correction(id))
	case remedy.CheckPromptID:
		return "Check --prompt-id, or leave it out for the last prompt."
	case remedy.NewPromptID:
		return "Give this prompt another --prompt-id."
	case remedy.Fork:
		return commands("To go on in a fork of it:", "run --fork-from "+id+` "…"`)
	case remedy.WaitOrCancel:
		return commands("Wait for it or stop it, then try again:", "wait "+id, "cancel "+id)
	case remedy.StopBackground:
		return commands("Wait for that to end or stop it, then try again:", "cancel "+id)
	case remedy.ListTasks:
		return commands("A closed task is kept for --keep-days, or until a prune. To list those that there are:", "tasks --all")
	case remedy.ReadHistory:
		return commands("Look at the files, or at what the agent did:", "log "+id)
	case remedy.RedoOrUndo:
		return commands("To do the work again, run it as a new task with a new --prompt-id. To get the copy back:", "undo "+id)
	case remedy.Redo:
		return "To do the work again, run it as a new task with a new --prompt-id."
	case remedy.UndoClose:
		return commands("To take the close back:", "undo "+id)
	case remedy.NewTask:
		return commands("To start a new task, or read this one's answer:", `run "…"`, "wait "+id)
	case remedy.ChooseClose:
		return commands("Review them, then apply them (or branch, or discard):", "diff "+id, "apply "+id)
	case remedy.ReviewAgain:
		return commands("Review them again, then try again:", "diff "+id)
	case remedy.MendOrForce:
		return commands("--force takes the work as it is. To tell the agent what to mend:", correction(id))
	case remedy.RefreshToMend:
		return commands("--force takes the work as it is. To have the agent fit it to your present files, and apply it there:", "land "+id)
	case remedy.MendCheckout:
		return commands("Make the check pass in your checkout, then:", "land "+id)
	case remedy.GrantCheck:
		return grantCheckAdvice
	case remedy.Refresh:
		return commands("To have the agent merge your edits, and then to land its work:", "run --session "+id+` --refresh "Resolve the conflicts."`, "land "+id)
	case remedy.FinishMerge:
		return commands("To have the agent finish the merge:", "run --session "+id+` "Resolve the conflicts."`)
	case remedy.OtherPaths:
		return commands("Name the paths to take, or have the agent undo those changes:", "branch "+id+" PATH…", correction(id))
	case remedy.TakeOutEdits:
		advice := commands("Take the later edits out of those files, then:", "undo "+id)
		if e.Folder != "" {
			advice += "\nThe task's own files can be read at " + e.Folder
		}
		return advice
	case remedy.TryAgain:
		return "Try again once those files are left alone."
	case remedy.LandParent:
		return commands("To land both:", "land "+shortID(e.Other)+" "+id)
	case remedy.UndoChild:
		return commands("Undo that one first:", "undo "+shortID(e.Other), "undo "+id)
	}
	return ""
}
