package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"time"

	"dshbridge/dsh/dshtest"
)

// A turn of the long log streams so many pieces. DSH 0.1 logs an event for each, and DSH 0.2 keeps
// them inside the step's message.
const piecesPerTurn = 1000

// longLog returns a live session with so many pieces. Each costs DSH more than the one before, and
// 250,000 would take it many minutes. So it does two turns, and loads a stored log in which the
// second is repeated.
func (b *bench) longLog(ctx context.Context, pieces int) (string, error) {
	session := fmt.Sprintf("session-of-%d-pieces", pieces)
	if b.prepared[session] != "" {
		return session, nil
	}
	model, err := b.sharedSession(ctx, 2, dshtest.Script(dshtest.Step{Text: piece, Repeat: piecesPerTurn, Chunks: piecesPerTurn}))
	if err != nil {
		return "", err
	}
	log, err := b.host.Log(ctx, model)
	if err != nil {
		return "", err
	}
	for i := range log {
		log[i].Data = bytes.ReplaceAll(log[i].Data, []byte(model), []byte(session)) // DSH 0.2 refuses events that name another.
	}
	if err := b.store(session, repeatSecondTurn(log, pieces/piecesPerTurn)); err != nil {
		return "", err
	}
	b.prepared[session] = session
	return session, b.host.RPC(ctx, "session.rename", object{"sessionId": session, "title": session}, nil) // which loads it
}

func repeatSecondTurn(log []dshtest.Event, turns int) []dshtest.Event {
	second := log[1+slices.IndexFunc(log, func(e dshtest.Event) bool { return e.Type == "turn/end" }):]
	messageID := regexp.MustCompile(`"id":"[0-9a-f]{8}-`)
	for turn := 3; turn <= turns; turn++ {
		shift := len(log) - second[0].Seq
		for _, e := range second {
			e.Seq, e.SourceEventSeqs = e.Seq+shift, slices.Clone(e.SourceEventSeqs)
			for i := range e.SourceEventSeqs {
				e.SourceEventSeqs[i] += shift
			}
			e.Data = bytes.ReplaceAll(e.Data, []byte(`"turn":2`), fmt.Appendf(nil, `"turn":%d`, turn))
			e.Data = messageID.ReplaceAll(e.Data, fmt.Appendf(nil, `"id":"%08x-`, turn))
			log = append(log, e)
		}
	}
	return log
}

// store gives DSH a session in the benchmark's folder.
func (b *bench) store(session string, log []dshtest.Event) error {
	header := object{
		"type": "session", "version": 0, "id": session, "cwd": b.folder,
		"createdAt": time.Now().UnixMilli(), "delegationDepth": 0, "agentPreset": "standard",
	}
	if b.host.Remote {
		header["version"] = 4
		header["isSeeded"] = false
	}
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	if err := encoder.Encode(header); err != nil {
		return err
	}
	for _, event := range log {
		if err := encoder.Encode(event); err != nil {
			return err
		}
	}
	return b.host.StoreLog(lines.Bytes())
}
