//go:build unix

package worktree

import (
	"fmt"
	"runtime"
	"syscall"
	"testing"

	"dshbridge/internal/diskuse"
)

// largeFileLife takes one file of a task's through every call that writes. Fill is a shell function
// that gives the file $1 new content.
func largeFileLife(f *fixture, fill string, run func(task *Tree, call string)) {
	f.sh(f.dir, fill+`fill edited; fill users; git add .; git commit -qm large`)
	task := f.begin("", true)
	f.sh(task.Workdir, fill+`fill edited; fill added`)
	f.sh(f.dir, fill+`fill users; cp edited ../original`)
	inCopy := `copy='` + task.Workdir + `';`

	run(task, "refresh")
	f.sh(f.dir, inCopy+`cmp users "$copy/users"`)
	run(task, "branch")
	f.sh(f.dir, inCopy+`git show dsh/task:edited | cmp - "$copy/edited"`)
	run(task, "apply")
	f.sh(f.dir, inCopy+`cmp edited "$copy/edited"; cmp added "$copy/added"`)
	run(task, "undo")
	f.sh(f.dir, `cmp edited ../original; test ! -e added`)
}

func TestLargeFilesAreNeverInMemory(t *testing.T) {
	const size = 16 << 20
	fill := fmt.Sprintf(`fill() { head -c 5000 /dev/urandom > $1; dd if=/dev/null of=$1 bs=1 seek=%d; };`, size)
	f := setUp(t, committed+fill+`fill ../probe`)
	hasHoles := diskuse.Of(t.Context(), f.dir+"/../probe") < size/2
	largeFileLife(f, fill, func(task *Tree, name string) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		must(t, call(t.Context(), task, name))
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated >= size {
			t.Errorf("%s allocated %d bytes for files of %d", name, allocated, size)
		}
		if used := diskuse.Of(t.Context(), f.dir, task.path(editsDir)); hasHoles && used > size/2 {
			t.Errorf("after %s, sparse files take %d bytes", name, used)
		}
	})
}

func TestSizeIsWhatTheDiskHolds(t *testing.T) {
	f := setUp(t, `head -c 3000000 /dev/urandom > gone;`+committed+`git rm -q gone; git commit -qm gone`)
	task := f.begin("", true)
	f.sh(task.Workdir, `mkdir build; dd if=/dev/null of=build/sparse bs=1 seek=100000000`)
	if diskuse.Of(t.Context(), task.Workdir+"/build") > 1<<20 {
		t.Skip("the file system has no sparse files")
	}
	equal(t, 0, task.Size(t.Context())/2_000_000)
	f.sh(f.dir, `git gc -q`) // The task's links to the history are now the only ones.
	equal(t, 1, task.Size(t.Context())/2_000_000)
}

// BenchmarkLargeFile reports each call's peak memory with files of 300 MB, that of its largest git included.
func BenchmarkLargeFile(b *testing.B) {
	const fill = `fill() { head -c 300000000 /dev/urandom > $1; };`
	for name, rules := range map[string]string{"plain": ``, "text=auto": `echo '* text=auto' > .gitattributes;`} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				f := setUp(b, rules+committed+`git config core.compression 0; git config core.bigFileThreshold 1m`)
				largeFileLife(f, fill, func(task *Tree, call string) {
					child := f.child(task, call, -1)
					out, err := child.Output()
					must(b, err)
					equal(b, endedWell, string(out))
					peak := float64(child.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1000
					if runtime.GOOS == "darwin" { // which counts bytes
						peak /= 1000
					}
					b.ReportMetric(peak, call+"-MB")
				})
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}
