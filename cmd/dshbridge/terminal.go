package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"dshbridge/dsh"
	"dshbridge/tools/turn"
)

// A terminal is the person at the shell, who is shown progress and asked for decisions. It writes to standard error.
type terminal struct {
	overwrites, interactive bool // each line of progress replaces the last; a person can answer
	keys                    keyboard

	mu         sync.Mutex
	shown      int               // the width of the line of progress
	logged     map[string]string // the last activity of each subject
	unanswered atomic.Bool       // the last form that was shown
}

func newTerminal() *terminal {
	return &terminal{overwrites: stderrIsTerminal(), interactive: stderrIsTerminal() && isTerminal(os.Stdin), logged: map[string]string{}}
}

// Progress keeps to one line on a terminal. A log gets a line for each new message.
func (t *terminal) Progress(message string) { t.show("", message, message) }

// showTurn is Progress for a running prompt. A log gets a line for each new call of the agent's.
func (t *terminal) showTurn(prefix string, running dsh.Turn, waitingFor string) {
	message := fmt.Sprintf("turn %d, step %d", running.Number, max(1, running.Step))
	subject := running.Session
	activity := fmt.Sprint(running.Number, len(running.Calls))
	switch {
	case waitingFor != "":
		message = "waiting for " + waitingFor
		subject += " waits" // so that a log does not repeat the last call afterwards
		activity = fmt.Sprint(running.Number, waitingFor)
	case running.Number == 0:
		message = "queued"
	case len(running.Calls) > 0:
		message += ": " + turn.CallLine(running.Calls[len(running.Calls)-1])
	}
	t.show(subject, activity, prefix+message)
}

// show puts a message on the line of progress, or into a log if its subject has a new activity.
func (t *terminal) show(subject, activity, message string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.overwrites {
		columns, _ := screenSize()
		line := fitLine(message, columns-1) // A line that wraps cannot be overwritten.
		t.clearLocked()
		t.shown = textColumns(line)
		fmt.Fprint(stderr, line)
	} else if activity != t.logged[subject] {
		t.logged[subject] = activity
		fmt.Fprintln(stderr, oneLine(message))
	}
}

// clear removes the line of progress.
func (t *terminal) clear() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.clearLocked()
}

func (t *terminal) clearLocked() {
	if t.shown > 0 {
		eraseLine(t.shown)
		t.shown = 0
	}
}

func (t *terminal) say(text string) {
	t.clear()
	fmt.Fprintln(stderr, text)
}

func (*terminal) CanSample() bool { return false }

func (*terminal) Sample(context.Context, string, string) (string, error) {
	return "", errors.ErrUnsupported
}
