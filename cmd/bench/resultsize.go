package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"dshbridge/dsh/dshtest"
)

const (
	longTaskSteps = 120
	longTaskWaits = 25
)

func resultSizeRows() []row {
	const name = "bytes read for a task of 120 steps in 25 waits, "
	once, needs := []size{{rounds: 1}}, []string{"dsh_delegate.verbose"}
	return []row{
		{name: name + "full", sizes: once, needs: needs, measure: bytesRead()},
		{name: name + "brief", sizes: once, needs: needs, measure: bytesRead("--brief")},
	}
}

// bytesRead adds up the text of all the results that a caller gets for a task which narrates each step.
// The task holds still at even distances, so that each wait but the last finds it running.
func bytesRead(flags ...string) func(*trial) error {
	return func(t *trial) error {
		host := t.server.bench.host
		folder := host.Folder()
		if err := shell(t.ctx, folder, "echo held > .gitignore; "+commitAll); err != nil {
			return err
		}
		if err := t.restart(host, flags...); err != nil {
			return err
		}
		t.value = 0
		task, err := t.read("dsh_delegate", object{"workspace_path": folder, "isolate": false, "prompt": longTask(), "timeout_s": 0}, "running")
		held := filepath.Join(folder, "held")
		for i := 1; err == nil && i < longTaskWaits; i++ {
			for _, err = os.Stat(held); err != nil && t.ctx.Err() == nil; _, err = os.Stat(held) {
				sleep(t.ctx, 5*time.Millisecond)
			}
			if _, err = t.read("dsh_wait_turn", object{"session_id": task.SessionID, "timeout_s": 0}, "running"); err == nil {
				err = os.Remove(held)
			}
		}
		if err == nil {
			_, err = t.read("dsh_wait_turn", object{"session_id": task.SessionID}, "completed")
		}
		return err
	}
}

func longTask() string {
	steps := make([]dshtest.Step, longTaskSteps)
	for i := range steps {
		steps[i] = dshtest.Bash(fmt.Sprintf("echo 'step %d of the work' >> notes.txt", i+1))
		if i%(longTaskSteps/(longTaskWaits-1)) == 3 {
			steps[i] = dshtest.Bash("touch held; while [ -e held ]; do sleep 0.01; done")
		}
		steps[i].Text = "That went as expected. Now I will look at the next file, see how it uses the old function, and change it to the new one."
	}
	steps[len(steps)-1] = dshtest.Say("I replaced every use of the old function, and noted each step in notes.txt. The tests pass.")
	return dshtest.Script(steps...)
}

// read adds the size of a result's text to the trial's value.
func (t *trial) read(tool string, args object, status string) (r result, err error) {
	var text json.RawMessage
	if err = t.server.Call(t.ctx, tool, args, &text); err == nil {
		err = json.Unmarshal(text, &r)
	}
	if t.value += float64(len(text)); err == nil && r.Status != status {
		err = fmt.Errorf("want a task that is %s, got %s", status, text)
	}
	return r, err
}
