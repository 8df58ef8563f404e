package worktree

import (
	"context"
	"slices"

	"dshbridge/tools/journal"
)

// A batch is turns whose changes one undo takes out, or puts back.
type batch struct {
	turns  []turn
	redo   *journal.Set // which has put the first of them back, if any
	redone int          // how many those are
	undo   *journal.Set // which has taken them out, if they are out
}

// An undoState says where the work of a task in place is.
type undoState struct {
	inFolder batch
	out      []batch // the next to come back is first
}

// undoState plays the turns and the undos in their order. Work that was put back and is taken out
// again goes behind all other, so that further undos bring back each batch in turn.
func (t *Tree) undoState(log *turnLog) (state undoState, err error) {
	sets, err := t.journal().Done()
	turns := log.Turns
	for _, set := range slices.Backward(sets) {
		if set.Name <= log.Since {
			continue
		}
		for len(turns) > 0 && turns[0].After < set.Name {
			state.inFolder.turns = append(state.inFolder.turns, turns[0])
			turns = turns[1:]
		}
		state.play(set)
	}
	state.inFolder.turns = append(state.inFolder.turns, turns...)
	return state, err
}

func (s *undoState) play(set *journal.Set) {
	if set.Kind == kindRedo && len(s.out) > 0 {
		turns := s.out[0].turns
		s.inFolder = batch{turns: slices.Clone(turns), redo: set, redone: len(turns)}
		s.out = s.out[1:]
		return
	}
	taken := batch{turns: s.inFolder.turns, undo: set}
	if s.inFolder.redone == len(taken.turns) {
		s.out = append(s.out, taken)
	} else {
		s.out = slices.Insert(s.out, 0, taken)
	}
	s.inFolder = batch{}
}

// toUndoInPlace returns the sets that have put the work into the folder, or else an undo to take back.
func (t *Tree) toUndoInPlace(ctx context.Context) (newestFirst []*journal.Set, err error) {
	if !t.Tracked {
		return nil, nil
	}
	log, err := t.turnLog(ctx)
	if err != nil {
		return nil, err
	}
	if log.Open != nil { // or the undo would count as its work
		if _, err := t.endStretch(ctx, &log); err != nil {
			return nil, err
		}
	}
	if log.Migrated {
		log.Migrated = false
		if err := t.saveTurns(&log); err != nil {
			return nil, err
		}
	}
	state, err := t.undoState(&log)
	if err != nil {
		return nil, err
	}
	work := state.inFolder
	if len(work.turns) == 0 && len(state.out) > 0 {
		return []*journal.Set{state.out[0].undo}, nil
	}
	for _, turn := range slices.Backward(work.turns[work.redone:]) {
		set, err := t.journal().Load(turn.Record)
		if err != nil {
			return nil, err
		}
		newestFirst = append(newestFirst, set)
	}
	if work.redo != nil {
		newestFirst = append(newestFirst, work.redo)
	}
	return newestFirst, nil
}

// isUndoneInPlace reports whether an undo has taken the work out, and no turn has changed a file since.
func (t *Tree) isUndoneInPlace() bool {
	if t.lastSetName("") == "" {
		return false
	}
	log, _ := t.turnLog(context.Background()) // Undo says what is wrong with it
	state, _ := t.undoState(&log)
	return !log.isInTurn() && len(state.inFolder.turns) == 0 && len(state.out) > 0
}

// earlierUndos counts the batches beside the one that the last undo has moved.
func (t *Tree) earlierUndos(ctx context.Context) int {
	log, _ := t.turnLog(ctx) // which the undo has just read
	state, _ := t.undoState(&log)
	if state.inFolder.redo != nil {
		return len(state.out)
	}
	return max(len(state.out)-1, 0)
}

// lastSetName names the last set that was written to the checkout, if need be before another.
func (t *Tree) lastSetName(before string) string {
	sets, _ := t.journal().Done() // undoState fails on the same error
	for _, set := range sets {
		if before == "" || set.Name < before {
			return set.Name
		}
	}
	return ""
}
