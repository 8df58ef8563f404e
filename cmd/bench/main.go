// Bench measures the built bridge beside DSH's bare wire, on a real DSH with a scripted model.
//
//	go run ./cmd/bench [PATTERN]
//
// DSH_VERSION=0.1 measures on the classic wire, instead of on DSH 0.2.
//
// PATTERN is a regular expression that picks rows by their names. With the variable PEER set to
// the command of another stdio server (its words apart by spaces), that one is measured too, in the
// rows for which it has the tools. The figures are medians. Each trial has a new process, and the
// contestants take turns, so that the ratios hold on a machine whose speed varies.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"dshbridge/dsh/dshtest"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, strings.Join(os.Args[1:], " "), strings.Fields(os.Getenv("PEER")), os.Stdout, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "The benchmark failed:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, pattern string, peerCommand []string, out, progress io.Writer) error {
	picked, err := pick(pattern)
	if err != nil {
		return err
	}
	host, err := dshtest.Start(ctx)
	if err != nil {
		return err
	}
	defer host.Close()
	b, err := newBench(ctx, host, peerCommand, progress)
	if err != nil {
		return err
	}
	defer b.close()

	lines, failure := b.measureAll(ctx, picked)
	b.resting.Wait()
	fmt.Fprintf(out, "\nDSH %s on a scripted model; %s/%s, %d cores; medians.\n\n", dshtest.Chosen().Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	return errors.Join(failure, printComparison(out, lines, len(peerCommand) > 0), printGrowth(out, lines))
}

// measureAll stops at a failure, and still returns the lines before it.
func (b *bench) measureAll(ctx context.Context, rows []row) (lines []*line, err error) {
	for _, r := range rows {
		for _, s := range r.sizes {
			l := &line{row: r, size: s}
			began := time.Now()
			if err := b.measure(ctx, l); err != nil {
				return lines, fmt.Errorf("%s: %w", l.name(), err)
			}
			fmt.Fprintf(b.progress, "%6.1f s  %s\n", time.Since(began).Seconds(), l.name())
			lines = append(lines, l)
		}
	}
	return lines, nil
}

func pick(pattern string) ([]row, error) {
	wanted, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	var names []string
	picked := slices.DeleteFunc(slices.Concat(everydayRows(), resultSizeRows(), taskListRows(), includeRows(), checkRows(), landingRows(), cacheRows(), growthRows()), func(r row) bool {
		for _, s := range r.sizes {
			names = append(names, (&line{row: r, size: s}).name())
		}
		return !slices.ContainsFunc(names[len(names)-len(r.sizes):], wanted.MatchString)
	})
	if len(picked) == 0 {
		return nil, fmt.Errorf("no row matches %q. The rows are:\n%s", pattern, strings.Join(names, "\n"))
	}
	return picked, nil
}
