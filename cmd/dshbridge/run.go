package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/alecthomas/kong"

	"dshbridge/internal/textfile"
	"dshbridge/tools/store"
)

type runCmd struct {
	Prompt   []string `arg:"" optional:"" sep:"none" help:"The task. Standard input stands for a last word -, or for all of it."`
	Session  string   `placeholder:"ID" help:"Continue this task or session."`
	Refresh  bool     `help:"With --session: first merge your present files into the task's copy. The way out of a conflict."`
	PromptID string   `name:"prompt-id" placeholder:"NAME" help:"Your name for this prompt: a repeat joins the first and sends nothing."`
	Apply    bool     `help:"Apply the changes of an isolated task, if it ends well."`
	newTaskFlags
	followFlags
}

// newTaskFlags are the arguments that only dsh_delegate has.
type newTaskFlags struct {
	Dir      string `json:"workspace_path,omitempty" aliases:"workspace-path" placeholder:"DIR" help:"The folder to work in; by default the current one."`
	ForkFrom string `json:"fork_from,omitempty" placeholder:"ID" help:"Start from this session's folder and cached history."`
	Isolate  bool   `json:"isolate,omitempty" help:"Work in a private copy of the git checkout."`

	Base    string   `json:"base,omitempty" placeholder:"REF" help:"Start the copy from this branch or commit, without uncommitted work."`
	Include []string `json:"include,omitempty" sep:"none" placeholder:"PATTERN" help:"Ignored files to bring into the copy. May be repeated."`
	Setup   string   `json:"setup,omitempty" placeholder:"COMMAND" help:"What the agent runs first in the copy, such as npm ci."`

	CheckCommand string   `json:"check,omitempty" placeholder:"COMMAND" help:"A command that must exit 0, such as the tests."`
	CheckRounds  *int     `json:"check_rounds,omitempty" placeholder:"N" help:"How often a failed check goes back to the agent: 3 by default."`
	Protect      []string `json:"protect,omitempty" sep:"none" placeholder:"PATTERN" help:"Files that the task must not change. May be repeated."`

	Title           string `json:"title,omitempty" help:"The task's name in lists."`
	Model           string `json:"model,omitempty" help:"By default DSH's own."`
	Provider        string `json:"provider,omitempty" help:"The model's, if several have it."`
	ReasoningEffort string `json:"reasoning_effort,omitempty" placeholder:"LEVEL" help:"One that the model offers."`
	Permission      string `json:"permission,omitempty" placeholder:"LEVEL" help:"read-only, workspace-write or danger-full-access."`
	Preset          string `json:"preset,omitempty" help:"One of DSH's sets of tools."`
}

// sendArgs are the arguments of dsh_delegate or of dsh_send_message.
type sendArgs struct {
	*newTaskFlags
	SessionID  string  `json:"session_id,omitempty"`
	Prompt     string  `json:"prompt"`
	PromptID   string  `json:"prompt_id,omitempty"`
	TimeoutS   int     `json:"timeout_s"`
	Verbose    bool    `json:"verbose"`
	Refresh    bool    `json:"refresh,omitempty"`
	MaxSteps   int     `json:"max_steps,omitempty"`
	MaxMinutes float64 `json:"max_minutes,omitempty"`
	MaxCostUSD float64 `json:"max_cost_usd,omitempty"`
}

func (c runCmd) Validate() error {
	switch {
	case c.Session != "" && !reflect.ValueOf(c.newTaskFlags).IsZero():
		return errors.New("--session continues a task as it was set up, so it cannot be used with --dir, --isolate or another flag for a new task")
	case c.Refresh && c.Session == "":
		return errors.New("--refresh needs --session")
	case c.Apply && !c.Isolate && c.Session == "":
		return errors.New("--apply needs --isolate: without a copy the changes are made in place")
	}
	return nil
}

func (c runCmd) Run(a *app, parsed *kong.Context) error {
	tool, args, err := c.request(a, parsed)
	if err != nil {
		return err
	}
	f := c.newFollower(a)
	// Sending is not interrupted, so that there is always a known turn to cancel.
	sent := f.tools.call(context.WithoutCancel(a.ctx), tool, args)
	result := f.follow(a.ctx, sent)
	interrupted := a.ctx.Err() != nil && a.hangUp.Err() == nil // a closed terminal leaves the turn running
	if interrupted && sent.SessionID != "" && (result.Status == "" || result.TurnPending) {
		result = f.cancel(context.WithoutCancel(a.ctx), sent)
	}
	// A repeat of a task that is closed by now has no changes, and one whose files could not be read has nothing else.
	applies := c.Apply && result.OK && (result.NotCopied != nil || c.Isolate && result.Changes != nil)
	if err := f.report(context.WithoutCancel(a.ctx), result, !applies); err != nil || !applies {
		return err
	}
	return closeTask(a.ctx, f.tools, stderr, closeArgs{SessionID: result.SessionID, Changes: "apply"})
}

func (c runCmd) request(a *app, parsed *kong.Context) (tool string, args sendArgs, err error) {
	args = sendArgs{
		PromptID: c.PromptID, Verbose: true, Refresh: c.Refresh,
		// A variable is only the default and the ceiling, so it must not beat a project's or a task's lower limit.
		MaxSteps:   ifOnCommandLine(parsed, "max-steps", a.MaxSteps),
		MaxMinutes: ifOnCommandLine(parsed, "max-minutes", a.MaxMinutes),
		MaxCostUSD: ifOnCommandLine(parsed, "max-cost-usd", a.MaxCostUSD),
	}
	if args.Prompt, err = c.prompt(a.ctx); err != nil {
		return "", args, err
	}
	if c.Session != "" {
		if args.SessionID, err = a.sessionID(c.Session); err == nil && c.Apply {
			err = requireOwnCopy(a.tasks.Store, args.SessionID)
		}
		return "dsh_send_message", args, err
	}
	args.newTaskFlags = &c.newTaskFlags
	if c.ForkFrom != "" {
		args.ForkFrom, err = a.sessionID(c.ForkFrom)
	} else {
		args.Dir = cmp.Or(c.Dir, ".")
	}
	return "dsh_delegate", args, err
}

func ifOnCommandLine[T any](parsed *kong.Context, flag string, value T) (zero T) {
	if onCommandLine(parsed, flag) {
		return value
	}
	return zero
}

// requireOwnCopy keeps --apply from succeeding for a fork, whose work would stay in its parent's copy.
func requireOwnCopy(tasks *store.Store, session string) error {
	task, err := tasks.FindTask(session)
	if task != nil && !task.Tree.Isolated {
		return fmt.Errorf("--apply needs a task with a copy of its own, and this one works in %s. Nothing was sent", task.Tree.Workdir)
	}
	return err
}

func (c runCmd) prompt(ctx context.Context) (prompt string, err error) {
	prompt = strings.Join(c.Prompt, " ")
	if last := len(c.Prompt) - 1; last < 0 || c.Prompt[last] == "-" {
		if isTerminal(os.Stdin) {
			fmt.Fprintln(stderr, "Type the task, then Ctrl-D (on Windows, Ctrl-Z and Enter).")
		}
		if prompt, err = readInput(ctx); last > 0 {
			prompt = strings.Join(c.Prompt[:last], " ") + "\n\n" + prompt
		}
	} else if inputIsPiped() {
		fmt.Fprintln(stderr, "Warning: standard input is not sent. To send it after the prompt, end the command with -")
	}
	if !utf8.ValidString(prompt) {
		return "", fmt.Errorf("the prompt %w", textfile.ErrEncoding)
	}
	if err == nil && strings.TrimSpace(prompt) == "" {
		err = errors.New("the prompt is empty. Give the task as an argument, or on standard input")
	}
	return prompt, err
}
