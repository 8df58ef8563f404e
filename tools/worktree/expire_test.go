package worktree

import (
	"os"
	"testing"
	"time"

	"dshbridge/tools/internal/disk"
)

func TestExpiry(t *testing.T) {
	defer func(old int64) { maxClosedBytes = old }(maxClosedBytes)
	f := setUp(t, committed)
	cases := []struct {
		state           State
		keepDays, hours int
		size            string
		stays           bool
	}{
		{Kept, 0, 9000, "900", true},
		{Applied, 7, 7*24 + 1, "0", false},
		{Discarded, 0, 0, "0", false},
		{Applied, 7, 1, "400", true},
		{Branched, 7, 30, "400", true},
		{Discarded, 7, 50, "400", false}, // past the size
	}
	var tasks []*Task
	for _, c := range cases {
		task := f.begin("", true)
		f.sh(task.Workdir, `dd if=/dev/zero of=big bs=1024 count=`+c.size)
		must(t, task.Close(Closing{State: c.state, KeepDays: c.keepDays}))
		closed := time.Now().Add(-time.Duration(c.hours) * time.Hour)
		must(t, os.Chtimes(task.path(stateFile), closed, closed))
		tasks = append(tasks, task)
	}
	maxClosedBytes = 1 << 20
	f.store.Expire(t.Context())
	for i, c := range cases {
		if disk.Exists(tasks[i].path()) != c.stays {
			t.Errorf("%+v went wrong", c)
		}
	}
	maxClosedBytes = 1
	f.store.Expire(t.Context())
	equal(t, []bool{true, false}, []bool{disk.Exists(tasks[3].path()), disk.Exists(tasks[4].path())})
}
