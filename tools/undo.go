package tools

import "context"

type undoResult struct {
	success
	SessionID string `json:"sessionId"`
	Warning   string `json:"warning,omitempty"`
	KeptAt    string `json:"workspacePath,omitempty"`
	Next      string `json:"next,omitempty"`
	fileList
}

func (b *bridge) undoTask(ctx context.Context, args sessionArgs) (undoResult, error) {
	undone, err := b.Tasks.Undo(ctx, args.SessionID)
	if err != nil {
		f := failureOf(err)
		f.SessionID = args.SessionID
		return undoResult{}, f
	}
	r := undoResult{success: ok, SessionID: args.SessionID, Warning: undone.Warning, KeptAt: undone.KeptAt, fileList: fileList{Files: orEmpty(undone.Files)}}
	r.cut(b.MaxResult / 2)
	switch {
	case undone.Branch != "":
		r.Next = "The branch " + undone.Branch + " stays. The copy is back, until dsh_close_session."
	case undone.KeptAt != "":
		r.Next = "The copy is back, until dsh_close_session."
	case undone.Redone:
		r.Next = "The task's changes are back in its folder."
	default:
		r.Next = "A second undo puts the changes back."
	}
	if undone.Earlier > 0 {
		r.Next += " Work that an earlier undo took out is still out: each two further undos bring back the next."
	}
	return r, nil
}
