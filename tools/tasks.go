package tools

import (
	"context"
	"strings"

	"dshbridge/mcp"
	"dshbridge/tools/internal/clip"
	"dshbridge/tools/supervise"
	"dshbridge/tools/task"
)

func (b *bridge) addTaskListTool() {
	add(b, mcp.Tool{
		Name: "dsh_tasks", Title: "List tasks", ReadOnly: true, Idempotent: true,
		Description: "List delegated tasks, those that need you first.",
	}, b.listTasks)
}

type tasksArgs struct {
	WorkspacePath string `json:"workspace_path,omitempty" help:"Only this project's"`
	All           bool   `json:"all,omitempty" help:"Closed ones too"`
	Limit         int    `json:"limit,omitempty" min:"0" help:"Most rows"`
}

type tasksResult struct {
	success
	Warning string          `json:"warning,omitempty"`
	Omitted int             `json:"omitted,omitempty"`
	Tasks   []supervise.Row `json:"tasks"`
}

func (b *bridge) listTasks(ctx context.Context, args tasksArgs) (r tasksResult, err error) {
	query := task.Query{Closed: args.All, Offline: b.wouldStartDSH(ctx)}
	if args.WorkspacePath != "" {
		if query.Folder, err = b.folder(args.WorkspacePath); err != nil {
			return r, err
		}
	}
	return tasksResultOf(query, b.Tasks.List(ctx, query), args.Limit, b.MaxResult), ctx.Err()
}

func tasksResultOf(query task.Query, list task.List, mostRows, mostBytes int) tasksResult {
	var warnings []string
	if query.Offline && len(list.Rows) > 0 {
		warnings = append(warnings, "Statuses are as last seen: no DSH answers, and listing tasks does not start one.")
	}
	if list.DSHErr != nil {
		warnings = append(warnings, "Statuses are as last seen: "+clip.Shorten(list.DSHErr.Error(), 300))
	}
	if list.RecordErr != nil {
		warnings = append(warnings, "Some tasks are left out: "+clip.Shorten(list.RecordErr.Error(), 300))
	}
	rows := orEmpty(list.Rows)
	if mostRows > 0 {
		rows = rows[:min(len(rows), mostRows)]
	}
	r := tasksResult{success: ok, Warning: strings.Join(warnings, " "), Omitted: len(list.Rows)}
	r.Tasks = clip.List(rows, mostBytes-clip.Size(r))
	r.Omitted -= len(r.Tasks)
	return r
}
