package worktree

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"dshbridge/tools/journal"
)

const stepsOfEveryKind = 8

// everyKindOfStep returns a task to apply, and what the checkout should then hold.
func everyKindOfStep(t *testing.T) (*fixture, *Tree, map[string]string) {
	f := setUp(t, `mkdir d e; echo x > d/f; echo x > e/f;`+committed)
	task := f.begin("", true)
	f.sh(task.Workdir, `edit 2s/2/task/ long; rm -r a d e; mkdir a; echo x > a/f; echo x > d; chmod +x b; ln -s b l`)
	f.sh(f.dir, `edit s/19/user/ long`)
	want := f.contents(task.Workdir)
	want["long"] = "---------- " + f.sh(f.dir, `sed 2s/2/task/ long`)
	return f, task, want
}

func TestKilledApplyIsFinishedByTheNext(t *testing.T) {
	for steps := range stepsOfEveryKind {
		f, task, want := everyKindOfStep(t)
		kill, hasStopped := f.stopBefore(task, "apply", steps)
		equal(t, true, hasStopped)

		waiting, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		_, err := task.Apply(waiting, Take{}, nil)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("an apply ran beside another process's: %v", err)
		}

		kill()
		equal(t, steps > 0, task.IsInterrupted())
		f.apply(task)
		equal(t, false, task.IsInterrupted())
		equal(t, want, f.contents(f.dir))
	}
}

func TestKilledRefreshAddsNothingToTheChanges(t *testing.T) {
	f := setUp(t, committed)
	task := f.begin("", true)
	f.sh(task.Workdir, `edit 2s/2/task/ long`)
	for steps := 0; ; steps++ {
		f.sh(f.dir, fmt.Sprintf(`echo user >> long; echo user > new%d`, steps))
		kill, hasStopped := f.stopBefore(task, "refresh", steps)
		kill()
		if !hasStopped {
			equal(t, true, steps > 4)
			return
		}
		f.sh(task.Workdir, `rm -f .dshbridge-apply-*/.gitignore`)
		equal(t, false, strings.Contains(f.changes(task), ".dshbridge"))
		f.recoverFromKill(task)
		equal(t, "M long +1 -1", f.changes(task))
		equal(t, "", f.sh(task.Workdir, `find . -name '.dshbridge-apply-*'`))
		f.refresh(task)
	}
}

func TestKilledBranchIsMadeOnce(t *testing.T) {
	for steps := range 3 {
		f := setUp(t, committed)
		task := f.begin("", true)
		f.sh(task.Workdir, `echo 2 >> a`)
		kill, hasStopped := f.stopBefore(task, "branch", steps)
		equal(t, steps < 2, hasStopped)
		kill()
		f.branch(task, BranchRequest{})
		equal(t, "  dsh/task\none\n2\n", f.sh(f.dir, `git fsck --no-dangling; git branch --list 'dsh/*'; git show dsh/task:a`))
	}
}

// A kill after a write's last step leaves its staging folder, and nothing pending.
func TestStagingIsClearedAfterTheLastStep(t *testing.T) {
	f, task, want := everyKindOfStep(t)
	f.apply(task)
	f.sh(f.dir, `d=.dshbridge-apply-`+task.id()+`; mkdir $d; echo old > $d/old0`)
	equal(t, true, task.IsInterrupted())
	equal(t, "", f.recoverFromKill(task))
	equal(t, want, f.contents(f.dir))
}

func TestFailedApplyIsUndone(t *testing.T) {
	f, task, want := everyKindOfStep(t)
	before, original := f.contents(f.dir), journal.BeforeStep
	t.Cleanup(func() { journal.BeforeStep = original })
	for steps := range stepsOfEveryKind {
		journal.BeforeStep = func() error {
			if steps--; steps < 0 {
				return errors.New("disk full")
			}
			return nil
		}
		_, err := task.Apply(t.Context(), Take{}, nil)
		failsWith(t, err, "nothing was applied: disk full")
		equal(t, before, f.contents(f.dir))
	}
	journal.BeforeStep = original
	f.apply(task)
	equal(t, want, f.contents(f.dir))
}

func TestEditDuringApplyIsKept(t *testing.T) {
	f, task, _ := everyKindOfStep(t)
	want, original := f.contents(f.dir), journal.BeforeStep
	t.Cleanup(func() { journal.BeforeStep = original })
	journal.BeforeStep = func() error {
		f.sh(f.dir, `echo late > long`)
		return nil
	}
	_, err := task.Apply(t.Context(), Take{}, nil)
	failsWith(t, err, "long changed meanwhile")
	want["long"] = "---------- late\n"
	equal(t, want, f.contents(f.dir))
}
