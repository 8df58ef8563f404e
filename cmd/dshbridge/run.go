package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/alecthomas/kong"

	"dshbridge/dsh"
	"dshbridge/internal/textfile"
	"dshbridge/tools/limit"
	"dshbridge/tools/remedy"
	"dshbridge/tools/session"
	"dshbridge/tools/store"
	"dshbridge/tools/task"
	"dshbridge/tools/toolchain"
)

const mostCheckRounds = 10

type runCmd struct {
	Prompt   []string `arg:"" optional:"" sep:"none" help:"The task. Standard input stands for a last word -, or for all of it. With --each, what to say before each item."`
	Each     string   `placeholder:"FILE" help:"Queue one task for each item of a Markdown list, or else for each line; - is standard input. A repeat joins them."`
	Session  string   `placeholder:"ID" help:"Continue this task or session."`
	Refresh  bool     `help:"With --session: first merge your present files into the task's copy. The way out of a conflict."`
	PromptID string   `name:"prompt-id" placeholder:"NAME" help:"Your name for this prompt: a repeat joins the first and sends nothing."`
	Apply    bool     `help:"Apply the task's changes, if it ends well."`
	Detach   bool     `help:"Print the task's id, and leave it running."`
	newTaskFlags
	followFlags
}

// newTaskFlags set a task up, and so cannot go with --session.
type newTaskFlags struct {
	Dir      string   `aliases:"workspace-path" placeholder:"DIR" help:"The folder to work in; by default the current one."`
	ForkFrom string   `placeholder:"ID" help:"Start from this session's folder and cached history."`
	InPlace  bool     `xor:"place" help:"Work in the folder itself, not in a private copy."`
	Isolate  bool     `xor:"place" help:"Work in a private copy, as by default in a git checkout, or fail."`
	After    []string `sep:"none" placeholder:"ID" help:"Start when this task has ended well, from its work. May be repeated."`

	Base    string   `placeholder:"REF" help:"Start the copy from this branch or commit, without uncommitted work."`
	Include []string `sep:"none" placeholder:"PATTERN" help:"Ignored files to bring into the copy. May be repeated."`
	Setup   string   `placeholder:"COMMAND" help:"What runs in the copy before the agent starts, such as npm ci."`

	CheckCommand string   `placeholder:"COMMAND" help:"A command that must exit 0, such as the tests."`
	CheckRounds  *int     `placeholder:"N" help:"How often a failed check goes back to the agent: 3 by default."`
	Protect      []string `sep:"none" placeholder:"PATTERN" help:"Files that the task must not change. May be repeated."`
	checkPermissionFlag

	Title           string `help:"The task's name in lists."`
	Model           string `help:"By default DSH's own."`
	Provider        string `help:"The model's, if several have it."`
	ReasoningEffort string `placeholder:"LEVEL" help:"One that the model offers."`
	Permission      string `placeholder:"LEVEL" help:"read-only, workspace-write or danger-full-access."`
	Preset          string `help:"One of DSH's sets of tools."`
}

type checkPermissionFlag struct {
	CheckPermission string `placeholder:"LEVEL" help:"danger-full-access runs the check, but not the agent, outside the sandbox. --max-permission must allow it."`
}

func (f checkPermissionFlag) checkPermission() (string, error) {
	return oneOf("--check-permission", f.CheckPermission, session.FullAccess)
}

// oneOf reads a flag that is unset, or one of some words in any letter case.
func oneOf(flag, written string, choices ...string) (string, error) {
	choice := strings.ToLower(strings.TrimSpace(written))
	if choice != "" && !slices.Contains(choices, choice) {
		return "", remedy.Invalid("%s cannot be %q. Give %s.", flag, written, strings.Join(choices, " or "))
	}
	return choice, nil
}

func (c runCmd) Validate() error {
	switch {
	case c.Session != "" && (c.Each != "" || !reflect.ValueOf(c.newTaskFlags).IsZero()):
		return errors.New("--session continues a task as it was set up, so it cannot be used with --dir, --in-place or another flag for a new task")
	case c.Refresh && c.Session == "":
		return errors.New("--refresh needs --session")
	case c.Apply && (c.InPlace || c.ForkFrom != ""):
		return errors.New("--apply needs a private copy, which --in-place and --fork-from do without")
	case c.Apply && (c.Detach || c.Each != ""):
		return errors.New("--apply waits for the task, which --detach and --each do not. Leave it out, and then run dshbridge land")
	case c.Each != "" && (c.Title != "" || c.JSON):
		return errors.New("--each names each task after its item and prints their ids, so it cannot be used with --title or --json")
	case c.Each != "" && slices.Contains(c.Prompt, "-"):
		return errors.New("to read the items from standard input, give --each -")
	}
	return nil
}

func (c runCmd) Run(a *app, parsed *kong.Context) error {
	f := c.newFollower(a)
	limits, err := limitsGiven(a, parsed)
	if err != nil {
		return f.fail(err, c.Session)
	}
	if c.Each != "" {
		return explain(c.queueEach(a, limits), "")
	}
	waiter, id, err := c.send(a, limits)
	if err != nil {
		return f.fail(err, id)
	}
	if c.Detach {
		return f.detach(waiter)
	}
	result, err := f.follow(a.ctx, waiter)
	if a.ctx.Err() != nil && (err != nil || !result.Turn.Status.Ended()) {
		result, err = f.interrupt(waiter.Session(), waiter.PromptID())
	}
	if err != nil {
		return f.fail(err, waiter.Session())
	}
	if err := f.report(result, !c.Apply); err != nil || !c.Apply {
		return err
	}
	return explain(applyResult(a, result), result.id())
}

// limitsGiven ignores the variables. They are only the default and the ceiling, and must not beat a project's or a task's lower limit.
func limitsGiven(a *app, parsed *kong.Context) (limits limit.Limits, err error) {
	if onCommandLine(parsed, "max-minutes") {
		limits.Minutes = a.MaxMinutes
	}
	if onCommandLine(parsed, "max-steps") {
		limits.Steps = a.MaxSteps
		if limits.Steps == 0 {
			return limits, remedy.Invalid("{max_steps} is 0, but a task always has a limit. Give more than 0, or leave it out.")
		}
	}
	if onCommandLine(parsed, "max-cost-usd") {
		limits.CostUSD = a.MaxCostUSD
		if limits.CostUSD == 0 {
			return limits, remedy.Invalid("{max_cost_usd} is 0, but a task always has a limit. Give more than 0, or leave it out for $%d.", limit.DefaultCostUSD)
		}
	}
	return limits, nil
}

// send is not interrupted once it has the prompt, so that there is always a known turn to cancel.
// The id is that of the task which an error is about, if there is one.
func (c runCmd) send(a *app, limits limit.Limits) (_ *task.Waiter, id string, err error) {
	text, err := c.prompt(a.ctx)
	if err != nil {
		return nil, "", err
	}
	ctx := context.WithoutCancel(a.ctx)
	if c.Session == "" {
		request, err := c.request(a, limits)
		if err != nil {
			return nil, "", err
		}
		request.Prompt = text
		waiter, err := a.tasks.Delegate(ctx, request)
		if remedy.Of(err) == remedy.RedoOrUndo {
			id, _ = a.tasks.Repeated(ctx, request)
		}
		return waiter, id, err
	}
	prompt := task.Prompt{Text: text, ID: c.PromptID, Refresh: c.Refresh, Limits: limits}
	prompt.Session, err = a.sessionID(c.Session)
	if err == nil && c.Apply {
		err = requireOwnCopy(a, prompt.Session)
	}
	if err != nil {
		return nil, c.Session, err
	}
	waiter, err := a.tasks.Send(ctx, prompt)
	return waiter, c.Session, err
}

// request is a new task, but for its prompt.
func (c runCmd) request(a *app, limits limit.Limits) (request task.Request, err error) {
	request = task.Request{
		PromptID: c.PromptID, Base: strings.TrimSpace(c.Base), After: c.After, Preset: strings.TrimSpace(c.Preset),
		Session: session.Settings{
			Title: strings.TrimSpace(c.Title),
			Model: dsh.Selection{Provider: strings.TrimSpace(c.Provider), Model: strings.TrimSpace(c.Model), Effort: strings.TrimSpace(c.ReasoningEffort)},
		},
		Given: toolchain.Settings{
			Setup: c.Setup, Check: c.CheckCommand, CheckRounds: c.CheckRounds, Protect: c.Protect, Include: c.Include,
			MaxSteps: limits.Steps, MaxMinutes: limits.Minutes, MaxCostUSD: limits.CostUSD,
		},
	}
	if c.InPlace || c.Isolate || c.Apply {
		request.Isolate = new(!c.InPlace)
	}
	if c.CheckRounds != nil && (*c.CheckRounds < 0 || *c.CheckRounds > mostCheckRounds) {
		return request, remedy.Invalid("{check_rounds} must be from 0 to %d.", mostCheckRounds)
	}
	if request.CheckPermission, err = c.checkPermission(); err != nil {
		return request, err
	}
	request.Session.Permission, err = oneOf("--permission", c.Permission, session.ReadOnly, session.WorkspaceWrite, session.FullAccess)
	if err != nil {
		return request, err
	}
	if request.ForkFrom, err = a.sessionID(c.ForkFrom); err != nil {
		return request, err
	}
	if c.Dir != "" || c.ForkFrom == "" {
		request.Folder, err = task.ResolveFolder(cmp.Or(c.Dir, "."))
	}
	return request, err
}

// requireOwnCopy keeps --apply from succeeding for a fork, whose work would stay in its parent's copy.
func requireOwnCopy(a *app, id string) error {
	r, err := a.tasks.Find(id)
	if err == nil && !r.Tree.Isolated {
		return remedy.Invalid("--apply needs a task with a copy of its own, and this one works in %s. Nothing was sent.", r.Tree.Workdir)
	}
	return err
}

// applyResult lets a repeat succeed whose work is in the checkout already.
func applyResult(a *app, result followed) error {
	r := result.Task
	if r != nil && !r.Tree.Isolated {
		return fmt.Errorf("nothing was applied, since the task has no copy of its own and worked in %s", r.Tree.Workdir)
	}
	if r != nil && (r.Closing.State == store.Applied || r.Closing.Unchanged) {
		return nil
	}
	if state, _ := a.tasks.Store.DeletedCopy(result.Turn.Session); r == nil && state == store.Applied {
		return nil
	}
	return a.close(stderr, result.Turn.Session, store.CloseRequest{Action: store.Apply})
}

func (c runCmd) prompt(ctx context.Context) (prompt string, err error) {
	prompt = strings.Join(c.Prompt, " ")
	if last := len(c.Prompt) - 1; last < 0 || c.Prompt[last] == "-" {
		if isTerminal(os.Stdin) {
			fmt.Fprintln(stderr, "Type the task, then Ctrl-D (on Windows, Ctrl-Z and Enter).")
		}
		prompt, err = readInput(ctx)
		if last > 0 {
			prompt = strings.Join(c.Prompt[:last], " ") + "\n\n" + prompt
		}
	} else if inputIsPiped() {
		warn("standard input is not sent. To send it after the prompt, end the command with -")
	}
	if !utf8.ValidString(prompt) {
		return "", fmt.Errorf("the prompt %w", textfile.ErrEncoding)
	}
	if err == nil && strings.TrimSpace(prompt) == "" {
		err = errors.New("the prompt is empty. Give the task as an argument, or on standard input")
	}
	return prompt, err
}
