package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"dshbridge/dsh/dshtest"
)

func (d *demo) twoTurns() {
	created := d.call("dsh_create_session", "in an empty folder", object{"workspace_path": d.host.Folder()})
	d.expectOf(created, created.OK)
	d.session = created.SessionID
	d.show("%s, with permission %s", created.SessionID, created.Permission)

	first := d.turn("Remember the number 42.", "I will remember 42.")
	second := d.turn("Which number was it?", "It was 42.")
	// The first turn may already find DSH's instructions in the cache, from the earlier tasks.
	newlyCached := second.Usage.CacheReadTokens - first.Usage.CacheReadTokens
	d.expectOf(second, second.Turn == first.Turn+1 && second.CacheHitRate > 0.9 && newlyCached > first.Usage.InputTokens*9/10)
}

func (d *demo) turn(request, answer string) result {
	r := d.send(request, dshtest.Say(answer))
	d.expectOf(r, r.OK && r.AssistantText == answer)
	d.show("%s in %v: %q  %d new input tokens, %d cached: a cache hit of %.1f%%",
		r.Status, r.took, r.AssistantText, r.Usage.InputTokens, r.Usage.CacheReadTokens, 100*r.CacheHitRate)
	return r
}

func (d *demo) approval() {
	const command, answer = "echo 42 > ~/note.txt", "It is in ~/note.txt."
	note := filepath.Join(d.host.Root, "note.txt")

	r := d.send("Write it down in my home folder.", dshtest.Risky(command), dshtest.Say(answer))
	d.expectOf(r, r.Status == "awaiting-approval" && len(r.PendingApprovals) == 1)
	if d.err != nil {
		return
	}
	asked := r.PendingApprovals[0]
	d.expectOf(r, asked.Arguments.Command == command)
	_, err := os.Stat(note)
	d.expect(errors.Is(err, fs.ErrNotExist), "the command ran before it was allowed")
	d.show("%s: %s wants to run `%s`. There is no such file yet.", r.Status, asked.ToolName, asked.Arguments.Command)
	d.show("DSH's reason: %s", asked.Reason)

	r = d.call("dsh_respond_approval", "allowed-once", object{"session_id": d.session, "approval_id": asked.ApprovalID, "outcome": "allowed-once"})
	d.expectOf(r, r.OK && r.Accepted)
	r = d.call("dsh_wait_turn", "", object{"session_id": d.session})
	d.expectOf(r, r.OK && r.AssistantText == answer)
	written := d.read(note)
	d.expect(written == "42\n", "the command wrote %q", written)
	d.show("%s: %q  The file holds %q.", r.Status, r.AssistantText, written)
}
