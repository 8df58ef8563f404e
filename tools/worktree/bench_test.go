package worktree

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"dshbridge/tools/internal/disk"
)

// BenchmarkLargeCheckout reports median times for 20,000 files: of a private copy and of a landing's
// trial over that of git clone --shared, and of a look at the changes and of the looks that a check
// needs over that of git status.
func BenchmarkLargeCheckout(b *testing.B) {
	for _, objects := range []string{"loose", "packed"} {
		b.Run(objects, func(b *testing.B) {
			f := setUp(b, "")
			files := map[string]string{".gitignore": "build/\n*.log\n"}
			for i := range 20_000 {
				files[fmt.Sprintf("d%d/e%d/f%d.txt", i/1000, i/20, i)] = strings.Repeat(fmt.Sprintf("a line of file %d\n", i), 100)
			}
			must(b, disk.WriteFiles(f.dir, files))
			f.sh(f.dir, `git init -q; git config gc.auto 0; git add .; git commit -qm start`)
			if objects == "packed" {
				f.sh(f.dir, `git gc -q`)
			}
			f.sh(f.dir, `sleep 1; echo mine >> d0/e0/f0.txt; echo mine > new.txt; git status`)

			times := map[string][]time.Duration{}
			measure := func(name string, run func()) {
				start := time.Now()
				run()
				times[name] = append(times[name], time.Since(start))
			}
			git := func(args ...string) { must(b, exec.CommandContext(b.Context(), "git", args...).Run()) }
			for b.Loop() {
				var task *Tree
				clone := b.TempDir()
				measure("clone", func() { git("clone", "-q", "--shared", f.dir, clone) })
				measure("copy", func() { task = f.begin("", true) })
				for _, dir := range []string{clone, task.Workdir} {
					f.sh(dir, `sleep 1; for n in d1/e50/f100?.txt; do echo x >> $n; done; rm d0/e0/f1.txt; echo x > added.txt`)
				}
				for _, round := range []string{"first ", "", "", "", "", ""} {
					measure(round+"status", func() { git("-C", clone, "status", "--porcelain") })
					measure(round+"changes", func() { equal(b, 12, len(f.inspect(task).Files)) })
				}
				measure("check", func() {
					must(b, task.BeginCommand(b.Context(), "check"))
					_, err := task.EndCommand(b.Context())
					must(b, err)
					f.inspect(task)
				})
				measure("trial", func() { must(b, f.try(task, Take{}, CopyOptions{}).requireCheckout(b.Context())) })
				measure("removal", func() { must(b, RemoveTrial(f.trialDir())) })
			}
			median := func(name string) float64 {
				slices.Sort(times[name])
				return times[name][len(times[name])/2].Seconds()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median("copy")/median("clone"), "copy/clone")
			b.ReportMetric(median("trial")/median("clone"), "trial/clone")
			b.ReportMetric(median("removal")/median("clone"), "removal/clone")
			b.ReportMetric(median("check")/median("status"), "check/status")
			b.ReportMetric(median("changes")/median("status"), "changes/status")
			b.ReportMetric(median("first changes")/median("first status"), "first-changes/status")
			b.ReportMetric(1000*median("clone"), "clone-ms")
			b.ReportMetric(1000*median("status"), "status-ms")
		})
	}
}

// BenchmarkCheckedTurn reports what the looks around one check take in a small project.
func BenchmarkCheckedTurn(b *testing.B) {
	f := setUp(b, committed)
	task := f.begin("", true)
	f.sh(task.Workdir, `echo x | tee -a a c`)
	for b.Loop() {
		must(b, task.BeginCommand(b.Context(), "check"))
		_, err := task.EndCommand(b.Context())
		must(b, err)
		f.inspect(task)
	}
}
