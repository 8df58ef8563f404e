package main

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"dshbridge/dsh/dshtest"
)

func taskListRows() []row {
	needs := []string{"dsh_tasks"}
	return []row{
		{
			name: "list %s idle tasks, ms", sizes: []size{{20, "20", 7}, {200, "200", 7}}, needs: needs,
			prepare: (*bench).leaveIdleTasks, readsOnly: true, measure: listTasks,
		},
		{
			name: "list 200 idle tasks, % of git status in each", sizes: []size{{amount: 200, rounds: 5}}, needs: needs,
			prepare: (*bench).leaveIdleTasks, readsOnly: true, measure: listTasksBesideGit,
		},
		{
			name: "list %s queued tasks, ms", sizes: []size{{100, "100", 5}, {1000, "1,000", 5}}, needs: []string{"dsh_land"},
			prepare: (*bench).leaveQueuedTasks, readsOnly: true, measure: listQueuedTasks,
		},
	}
}

// idleTasks have a DSH of their own, since a list's time depends on all the sessions there.
type idleTasks struct {
	host   *dshtest.Host
	folder string
	copies []string
}

// leaveIdleTasks adds finished tasks that each changed a file in a copy of a checkout of 500.
func (b *bench) leaveIdleTasks(ctx context.Context, amount int) (_ string, err error) {
	if b.idle.host == nil {
		if b.idle.host, err = dshtest.Start(ctx); err != nil {
			return "", err
		}
		b.idle.folder = b.idle.host.Folder()
		if err := shell(ctx, b.idle.folder, "for i in $(seq 500); do echo $i > $i.txt; done; "+commitAll); err != nil {
			return "", err
		}
	}
	s, err := b.startServerOn(ctx, b.idle.host, b.commands[ours])
	if err != nil {
		return "", err
	}
	defer s.Close()
	for len(b.idle.copies) < amount {
		r, err := s.call(ctx, "dsh_delegate", object{"workspace_path": b.idle.folder, "isolate": true, "prompt": dshtest.Script(dshtest.Bash("echo more >> 1.txt"))})
		if err != nil {
			return "", err
		}
		b.idle.copies = append(b.idle.copies, r.WorkspacePath)
	}
	return "", nil
}

// queuedTasks wait behind one that never ends, on a DSH of their own.
type queuedTasks struct {
	host   *dshtest.Host
	folder string
	count  int // with that one
}

func (b *bench) leaveQueuedTasks(ctx context.Context, amount int) (_ string, err error) {
	if b.queued.host == nil {
		if b.queued.host, err = dshtest.Start(ctx); err != nil {
			return "", err
		}
		b.queued.folder = b.queued.host.Folder()
		if err := shell(ctx, b.queued.folder, "echo 1 > a; "+commitAll); err != nil {
			return "", err
		}
	}
	s, err := b.startServerOn(ctx, b.queued.host, slices.Concat(b.commands[ours], []string{"--jobs", "1"}))
	if err != nil {
		return "", err
	}
	defer s.Close()
	prompt := dshtest.Script(dshtest.Step{Text: "ok", DelayMs: int(time.Hour.Milliseconds())})
	for ; b.queued.count <= amount; b.queued.count++ {
		var r result
		if err := s.Call(ctx, "dsh_delegate", object{"workspace_path": b.queued.folder, "prompt": prompt, "timeout_s": 0}, &r); err != nil || r.Status != "running" {
			return "", fmt.Errorf("a task is %q: %s: %w", r.Status, r.Error, err)
		}
	}
	return "", nil
}

func listQueuedTasks(t *trial) error {
	if err := t.restart(t.server.bench.queued.host, "--max-result", "1000000"); err != nil {
		return err
	}
	return t.time(func() error {
		r, err := t.server.call(t.ctx, "dsh_tasks", object{})
		queued := 0
		for _, task := range r.Tasks {
			if task.Status == "queued" {
				queued++
			}
		}
		if err == nil && queued != t.amount {
			return fmt.Errorf("%d of %d tasks are listed as queued", queued, t.amount)
		}
		return err
	})
}

// listTasks is a new bridge's first call, as that of dshbridge tasks is.
func listTasks(t *trial) error {
	if err := t.restart(t.server.bench.idle.host, "--max-result", "1000000"); err != nil {
		return err
	}
	return t.time(func() error {
		r, err := t.server.call(t.ctx, "dsh_tasks", object{})
		whole := 0
		for _, task := range r.Tasks {
			if task.Status == "completed" && task.Files == 1 {
				whole++
			}
		}
		if err == nil && whole != t.amount {
			return fmt.Errorf("%d of %d tasks are listed with their status and file", whole, t.amount)
		}
		return err
	})
}

func listTasksBesideGit(t *trial) error {
	if err := listTasks(t); err != nil {
		return err
	}
	began := time.Now()
	for _, dir := range t.server.bench.idle.copies {
		if err := exec.CommandContext(t.ctx, "git", "-C", dir, "status", "--porcelain").Run(); err != nil {
			return err
		}
	}
	t.value *= 100 / milliseconds(time.Since(began))
	return nil
}
