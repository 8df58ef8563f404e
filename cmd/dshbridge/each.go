package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	"dshbridge/cmd/dshbridge/internal/backlog"
	"dshbridge/internal/textfile"
	"dshbridge/tools/limit"
	"dshbridge/tools/remedy"
	"dshbridge/tools/store"
	"dshbridge/tools/task"
)

// A chore is one item of a backlog.
type chore struct {
	task.Request
	firstLine string
	session   string // of the task that an earlier run began for it
}

// queueEach begins a task for each item that has none yet.
func (c runCmd) queueEach(a *app, limits limit.Limits) error {
	preface := strings.TrimSpace(strings.Join(c.Prompt, " "))
	if !utf8.ValidString(preface) {
		return fmt.Errorf("the prompt %w", textfile.ErrEncoding)
	}
	list, err := readBacklog(a.ctx, c.Each)
	if err != nil {
		return err
	}
	if len(list.Items) == 0 {
		fmt.Fprintln(stderr, "Every item is ticked, so there is nothing to do.")
		return nil
	}
	common, err := c.request(a, limits)
	if err != nil {
		return err
	}
	if limits, err = a.tasks.Forecast(a.ctx, common); err != nil {
		return err
	}
	chores := choresOf(common, preface, list.Items)
	repeats := 0
	for i := range chores {
		if chores[i].session, err = a.tasks.Repeated(a.ctx, chores[i].Request); err != nil {
			return err
		}
		if chores[i].session != "" {
			repeats++
		}
	}
	fmt.Fprintln(stderr, forecast(list, repeats, limits))
	for i, chore := range chores {
		if err := a.queue(chore); err != nil {
			return fmt.Errorf("item %d of %d is not queued, nor are those after it. The same command goes on from there.\n%w", i+1, len(chores), explain(err, chore.session))
		}
	}
	fmt.Fprintln(stderr, commands("Open tasks go on without this terminal. To see how they stand, and to apply each that passes:", "tasks", "land"))
	return nil
}

func readBacklog(ctx context.Context, name string) (list backlog.Backlog, err error) {
	var text string
	if name == "-" {
		name = "standard input"
		if isTerminal(os.Stdin) {
			fmt.Fprintln(stderr, "Type the items, then Ctrl-D (on Windows, Ctrl-Z and Enter).")
		}
		text, err = readInput(ctx)
	} else {
		text, err = readFile(ctx, name)
	}
	if err != nil {
		return list, err
	}
	if list, err = backlog.Parse(text); err != nil {
		return list, fmt.Errorf("no task was made of %s: %w", name, err)
	}
	if len(list.Items)+list.Ticked == 0 {
		return list, fmt.Errorf("%s has no items. Write a Markdown list, or one task in each line", name)
	}
	return list, nil
}

// choresOf names each prompt after its words, so that a repeat finds it wherever it has moved, and however it is wrapped.
func choresOf(common task.Request, preface string, items []string) []chore {
	chores := make([]chore, len(items))
	seen := map[string]int{}
	for i, item := range items {
		c := chore{Request: common}
		c.firstLine, _, _ = strings.Cut(item, "\n")
		c.Prompt = strings.TrimSpace(preface + "\n\n" + item)
		digest := store.Digest(common.PromptID + "\x00" + strings.Join(strings.Fields(c.Prompt), " "))
		seen[digest]++
		c.PromptID = fmt.Sprintf("each-%.24s-%d", digest, seen[digest])
		if preface != "" { // which would be the title of them all
			c.Session.Title = fitLine(c.firstLine, 60)
		}
		chores[i] = c
	}
	return chores
}

// forecast says how many tasks a backlog makes, and the most that they can cost.
func forecast(list backlog.Backlog, repeats int, limits limit.Limits) string {
	made := len(list.Items) - repeats
	lines := []string{"No new task."}
	if made > 0 {
		lines[0] = fmt.Sprintf("Making %s, for at most $%.2f: each is stopped at $%g", count(made, "task"), float64(made)*limits.CostUSD, limits.CostUSD)
		if limits.UnpricedSteps > 0 {
			lines[0] += fmt.Sprintf(", or after %d steps of a model without a price", limits.UnpricedSteps)
		}
		lines[0] += "."
	}
	if repeats > 0 {
		lines = append(lines, fmt.Sprintf("Joining %s of an earlier run. A new --prompt-id would do them again.", count(repeats, "task")))
	}
	if list.Ticked > 0 {
		lines = append(lines, fmt.Sprintf("Skipping %s.", count(list.Ticked, "ticked item")))
	}
	if len(list.Ignored) > 0 {
		lines = append(lines, fmt.Sprintf("Skipping %s outside the list, from line %d on. No agent sees that text.", count(len(list.Ignored), "line"), list.Ignored[0]))
	}
	return strings.Join(lines, "\n")
}

// queue begins or joins a chore's task, and prints its id.
func (a *app) queue(c chore) error {
	if err := a.ctx.Err(); err != nil {
		return err
	}
	state, isClosed := a.tasks.Store.DeletedCopy(c.session)
	if r, _ := a.tasks.Store.FindTask(c.session); r != nil {
		state = r.Closing.State
		isClosed = r.IsClosed()
	}
	if isClosed {
		fmt.Fprintf(stderr, "%s  %s (already %s)\n", shortID(c.session), fitLine(c.firstLine, 50), cmp.Or(state, "closed"))
		return nil
	}
	session := c.session
	waiter, err := a.tasks.Delegate(context.WithoutCancel(a.ctx), c.Request)
	if err == nil {
		session = waiter.Session()
		waiter.Close()
	} else if session == "" || remedy.Of(err) != remedy.NewPromptID { // else only its spacing has changed
		return err
	}
	if stdoutIsTerminal() {
		fmt.Fprintf(stdout, "%s  %s\n", shortID(session), fitLine(c.firstLine, 60))
	} else {
		fmt.Fprintln(stdout, session)
	}
	if r, _ := a.tasks.Store.FindTask(session); c.session == "" && r != nil && r.LastPrompt() != nil {
		warn(r.LastPrompt().Warnings...)
	}
	return nil
}
