package task

import (
	"context"
	"fmt"
	"strings"

	"dshbridge/dsh"
	"dshbridge/tools/worktree"
)

// mostClashes is how many files a note names.
const mostClashes = 100

// Refresh merges the checkout's present files into a task's copy, for a prompt that is about to be
// sent, and returns the note for that prompt. For a repeat of a prompt it does nothing.
func (m *Manager) Refresh(ctx context.Context, prompt dsh.Prompt) (note string, err error) {
	t, unlock, err := m.lock(ctx, prompt.Session)
	if err != nil {
		return "", err
	}
	defer unlock()
	if m.requireFolder(prompt.Session, t) != nil {
		return "", nil // Send refuses, or joins
	}
	if t == nil || !t.Isolated {
		return "", invalid("refresh is for an isolated task, and session %s has no private copy of its own. Nothing was sent; leave refresh out.", prompt.Session)
	}
	if first, err := m.DSH.Join(ctx, prompt); err == nil {
		first.Close()
		return "", nil
	} else if dsh.CodeOf(err) != dsh.CodePromptNotFound {
		return "", err
	}
	if err := m.requireCopyIdle(ctx, t); err != nil {
		return "", fmt.Errorf("nothing was refreshed or sent: %w", err)
	}
	clashes, err := t.Refresh(ctx, nil)
	return refreshNote(clashes), err
}

func refreshNote(clashes []worktree.Clash) string {
	lines := []string{"The user's present files have been merged into this copy. Read a file again before you change it."}
	if len(clashes) > 0 {
		lines = append(lines, "Both sides changed these files. Merge each so that it keeps what both meant:")
	}
	for _, clash := range clashes[:min(len(clashes), mostClashes)] {
		if clash.Beside == "" {
			lines = append(lines, fmt.Sprintf("- %q has conflict markers; remove them", clash.Path))
		} else {
			lines = append(lines, fmt.Sprintf("- %q: the user's version is %q (empty if they deleted it); delete that afterwards", clash.Path, clash.Beside))
		}
	}
	if more := len(clashes) - mostClashes; more > 0 {
		lines = append(lines, fmt.Sprintf("- and %d more: search for conflict markers, and for *.checkout-version", more))
	}
	return strings.Join(lines, "\n")
}
