package worktree

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"

	"dshbridge/tools/journal"
)

// childVariable holds the childJob of a test binary that runs as a child.
const childVariable = "WORKTREE_TEST_CHILD"

// A childJob is one call in a process of its own, which can be killed or measured.
type childJob struct {
	Tree  *Tree
	Dir   string
	Locks string
	Call  string
	Steps int // it stops for good after this many; never, if negative
}

func call(ctx context.Context, task *Tree, name string) (err error) {
	switch name {
	case "apply":
		_, err = task.Apply(ctx, Take{}, nil)
	case "undo":
		_, err = task.Undo(ctx)
	case "refresh":
		_, err = task.Refresh(ctx, nil)
	case "branch":
		_, err = task.Branch(ctx, Take{Branch: &BranchRequest{}}, nil)
	default:
		panic(name)
	}
	return err
}

func runChild(text string) {
	var job childJob
	if err := json.Unmarshal([]byte(text), &job); err != nil {
		panic(err)
	}
	job.Tree.Dir = job.Dir
	job.Tree.Locks = job.Locks
	journal.BeforeStep = func() error {
		if job.Steps == 0 {
			fmt.Println("stopped")
			_, _ = io.Copy(io.Discard, os.Stdin)
			os.Exit(1)
		}
		job.Steps--
		return nil
	}
	fmt.Println("ended:", call(context.Background(), job.Tree, job.Call))
	os.Exit(0)
}

const endedWell = "ended: <nil>\n"

func (f *fixture) child(task *Tree, call string, steps int) *exec.Cmd {
	f.Helper()
	job, err := json.Marshal(childJob{task, task.Dir, task.Locks, call, steps})
	must(f, err)
	child := exec.CommandContext(f.Context(), os.Args[0])
	child.Env = append(os.Environ(), childVariable+"="+string(job))
	return child
}

// stopBefore returns once a call has made some steps, or has succeeded with fewer.
func (f *fixture) stopBefore(task *Tree, call string, steps int) (kill func(), hasStopped bool) {
	f.Helper()
	child := f.child(task, call, steps)
	_, err := child.StdinPipe()
	must(f, err)
	out, err := child.StdoutPipe()
	must(f, err)
	must(f, child.Start())
	line, _ := bufio.NewReader(out).ReadString('\n')
	if line != endedWell {
		equal(f, "stopped\n", line)
	}
	return func() {
		_ = child.Process.Kill()
		_ = child.Wait()
	}, line != endedWell
}
