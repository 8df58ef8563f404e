package supervise

import (
	"fmt"
	"strconv"
	"strings"

	"dshbridge/tools/store"
	"dshbridge/tools/worktree"
)

// briefing is what the agent is told after its first prompt. It is empty if there is nothing to say.
func briefing(r *store.Record, check string) string {
	var parts []string
	if r.Tree.Isolated {
		about := fmt.Sprintf("Your folder is a private copy of %q. Work here: a path into the original means the same file in the copy.", r.Tree.Source)
		if len(r.Tree.NotCopied) > 0 {
			about += " The copy lacks " + quoted(r.Tree.NotCopied) + "."
		}
		if submodules := r.Tree.Submodules(); len(submodules) > 0 {
			about += " Edits in the submodules " + quoted(submodules) + " are not handed back."
		}
		parts = append(parts, about)
	}
	if len(r.Settings.Protect) > 0 {
		parts = append(parts, "Change no file that matches "+quoted(r.Settings.Protected)+".")
	}
	if check != "" {
		when := "When your turn ends"
		if r.Settings.CheckOptional {
			when = "If you change any file, then when your turn ends"
		}
		parts = append(parts, when+", this is run in your folder and must pass. You may run it yourself.\n"+fenced("check", check))
	}
	return strings.Join(parts, "\n\n")
}

// FollowUpMark joins a prompt's id and a round into the id of a follow-up, by which that is sent once.
const FollowUpMark = "/dshbridge-check-"

// followUp is the next message of a prompt. The note says what is wrong.
func followUp(r *store.Record, prompt *store.Prompt, subject, note string) store.Message {
	round := prompt.Rounds() + 1
	return store.Message{
		ID:   prompt.ID() + FollowUpMark + strconv.Itoa(round),
		Text: fmt.Sprintf("%s (follow-up %d of %d).", subject, round, r.Settings.Rounds),
		Note: note + "\nYour earlier report is kept, so end by saying only what you changed now.",
	}
}

func failureNote(verdict *store.Verdict, check string) string {
	note := "Why: " + verdict.Reason + ". Mend the cause, never the check."
	if check != "" {
		note += "\n" + fenced("check", check)
	}
	if verdict.Output != "" {
		note += "\nIts output ended:\n" + fenced("", verdict.Output)
	}
	return note
}

// RefreshNote tells the agent that its copy has been refreshed, and which files clash.
func RefreshNote(clashes []worktree.Clash) string {
	const most = 100
	lines := []string{"The user's present files have been merged into this copy. Read a file again before you change it."}
	if len(clashes) > 0 {
		lines = append(lines, "Both sides changed these files. Merge each so that it keeps what both meant:")
	}
	for _, clash := range clashes[:min(len(clashes), most)] {
		if clash.Beside == "" {
			lines = append(lines, fmt.Sprintf("- %q has conflict markers; remove them", clash.Path))
		} else {
			lines = append(lines, fmt.Sprintf("- %q: the user's version is %q (empty if they deleted it); delete that afterwards", clash.Path, clash.Beside))
		}
	}
	if len(clashes) > most {
		lines = append(lines, fmt.Sprintf("- and %d more: search for conflict markers, and for *.checkout-version", len(clashes)-most))
	}
	return strings.Join(lines, "\n")
}

// fenced puts text in a block with a tag, which nothing in the text can end.
func fenced(tag, text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + tag + "\n" + strings.TrimRight(text, "\n") + "\n" + fence
}

// quoted keeps names on one line, so that none can pass for a part of the note.
func quoted(names []string) string {
	list := make([]string, len(names))
	for i, name := range names {
		list[i] = strconv.Quote(name)
	}
	return strings.Join(list, ", ")
}
