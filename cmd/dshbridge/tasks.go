package main

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"dshbridge/tools"
	"dshbridge/tools/supervise"
	"dshbridge/tools/task"
)

type tasksCmd struct {
	All  bool `help:"The closed ones too."`
	JSON bool `name:"json" help:"Print the result of dsh_tasks instead of a table."`
}

func (c tasksCmd) Run(a *app) error {
	query := task.Query{Folder: checkoutTop(), Closed: c.All}
	query.Offline = bool(a.StartDSH) && !a.dshIsRunning(a.ctx)
	list := a.tasks.List(a.ctx, query)
	if err := a.ctx.Err(); err != nil {
		return err
	}
	if c.JSON {
		fmt.Fprintln(stdout, tools.TasksJSON(query, list))
		return nil
	}
	switch {
	case len(list.Rows) > 0:
		screen := math.MaxInt
		if stdoutIsTerminal() {
			screen, _ = screenSize()
		}
		fmt.Fprint(stdout, taskTable(list.Rows, query.Folder == "", screen, time.Now()))
	case c.All:
		fmt.Fprintln(stdout, `No tasks here. To start one: dshbridge run "…"`)
	default:
		fmt.Fprintln(stdout, "No open tasks here. --all lists the closed ones too.")
	}
	if query.Offline && len(list.Rows) > 0 {
		warn("Statuses are as last seen: no DSH answers, and listing tasks does not start one.")
	}
	if list.DSHErr != nil {
		warn("Statuses are as last seen: " + list.DSHErr.Error())
	}
	warnOfUnread(list.RecordErr)
	for _, row := range list.Rows {
		if row.Warning != "" {
			warn(shortID(row.Session) + ": " + row.Warning)
		}
	}
	return nil
}

// warnOfUnread tells of the records that a list of tasks lacks.
func warnOfUnread(err error) {
	if err != nil {
		warn("Some tasks are left out: " + err.Error())
	}
}

// checkoutTop is the top of the git checkout that holds the current folder, or empty.
func checkoutTop() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
	}
	return ""
}

func taskTable(tasks []supervise.Row, withProject bool, screen int, now time.Time) string {
	table := [][]string{{"ID", "STATE", "STATUS", "WAITS FOR", "CHECK", "FILES", "COST", "AGE", "PROJECT", "TITLE"}}
	var total float64
	var unpriced int
	for _, t := range tasks {
		files := "-"
		if t.Files > 0 {
			files = fmt.Sprintf("%d +%d -%d", t.Files, t.Added, t.Removed)
		}
		cost := "-"
		if t.CostUSD != nil {
			total += *t.CostUSD
			cost = dollars(*t.CostUSD)
		} else {
			unpriced++
		}
		table = append(table, []string{
			shortID(t.Session), string(t.State), string(t.Status), cmp.Or(fitLine(t.WaitingFor.String(), 28), "-"), cmp.Or(string(t.Check), "-"),
			files, cost, age(now.Sub(time.UnixMilli(t.UpdatedAt))), fitLine(filepath.Base(t.Source), 20), t.Title,
		})
	}
	if !withProject {
		dropColumn(table, "PROJECT")
	}
	if !slices.ContainsFunc(tasks, func(t supervise.Row) bool { return t.WaitingFor.For != "" }) {
		dropColumn(table, "WAITS FOR")
	}
	summary := count(len(tasks), "task")
	if unpriced < len(tasks) {
		summary += ", at most " + dollars(total)
	}
	if 0 < unpriced && unpriced < len(tasks) {
		summary += fmt.Sprintf(" for the %d whose cost is known", len(tasks)-unpriced)
	}
	return columnsOf(table, screen) + summary + "\n"
}

func dropColumn(table [][]string, heading string) {
	column := slices.Index(table[0], heading)
	for i, row := range table {
		table[i] = slices.Delete(row, column, column+1)
	}
}

// columnsOf aligns a table, and cuts it to the screen so that no row can wrap into a forged one.
// Where that would leave too little of the last column, it gets a line of its own.
func columnsOf(table [][]string, screen int) string {
	const narrowest, indent = 12, "  "
	widths := make([]int, len(table[0])-1)
	for _, row := range table {
		for i := range widths {
			widths[i] = max(widths[i], textColumns(row[i])+2)
		}
	}
	var out strings.Builder
	for _, row := range table {
		line := ""
		for i, width := range widths {
			line += row[i] + strings.Repeat(" ", width-textColumns(row[i]))
		}
		if screen-1-textColumns(line) < narrowest {
			head, _ := cutAtColumn(line, screen-1)
			out.WriteString(strings.TrimRight(head, " ") + "\n")
			line = indent
		}
		line += fitLine(row[len(widths)], screen-1-textColumns(line))
		out.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return out.String()
}

func age(d time.Duration) string {
	switch {
	case d < time.Hour:
		return fmt.Sprintf("%dm", max(0, int(d.Minutes())))
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", int(d.Hours()))
	}
	return fmt.Sprintf("%dd", int(d.Hours()/24))
}
