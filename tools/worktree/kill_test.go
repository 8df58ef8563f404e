package worktree

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"dshbridge/tools/journal"
)

// applyAndHang runs in a child process, and stops for good before a chosen step.
func applyAndHang(store string) {
	left, _ := strconv.Atoi(os.Getenv("CHECKOUT_TEST_STEPS"))
	journal.BeforeStep = func() error {
		if left--; left < 0 {
			fmt.Println("stopped")
			_, _ = io.Copy(io.Discard, os.Stdin)
			os.Exit(1)
		}
		return nil
	}
	task := &Tree{Dir: store, Locks: os.Getenv("CHECKOUT_TEST_LOCKS")}
	err := json.Unmarshal([]byte(os.Getenv("CHECKOUT_TEST_TREE")), task)
	if err == nil {
		_, err = task.Apply(context.Background(), Take{}, nil)
	}
	fmt.Println("ended:", err)
	os.Exit(1)
}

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
		stored, err := json.Marshal(task)
		must(t, err)
		child := exec.CommandContext(t.Context(), os.Args[0])
		child.Env = append(os.Environ(), "CHECKOUT_TEST_STORE="+task.Dir, "CHECKOUT_TEST_LOCKS="+task.Locks,
			"CHECKOUT_TEST_TREE="+string(stored), "CHECKOUT_TEST_STEPS="+strconv.Itoa(steps))
		_, err = child.StdinPipe()
		must(t, err)
		out, err := child.StdoutPipe()
		must(t, err)
		must(t, child.Start())
		line, _ := bufio.NewReader(out).ReadString('\n')
		equal(t, "stopped\n", line)

		waiting, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		_, err = task.Apply(waiting, Take{}, nil)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("an apply ran beside another process's: %v", err)
		}

		must(t, child.Process.Kill())
		_ = child.Wait()
		f.apply(task)
		equal(t, want, f.contents(f.dir))
	}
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
