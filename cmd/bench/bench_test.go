package main

import (
	"io"
	"regexp"
	"strings"
	"testing"

	"dshbridge/dsh/dshtest"
)

// The figures are not judged here: only who takes part in which row.
func TestRowsLeaveOutWhoCannotTakePart(t *testing.T) {
	dshtest.Require(t)
	binary, err := dshtest.Binary(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	peerWithoutTurns := []string{binary, "stdio", "--toolsets", "plugins"}
	if err := run(t.Context(), "^start|approval", peerWithoutTurns, &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	shape := regexp.MustCompile(`\d[\d.]*`).ReplaceAllString(strings.Join(strings.Fields(out.String()), " "), "N")
	const want = "dshbridge bare wire ratio peer ratio " +
		"start to tool list, ms N - - N Nx " +
		"prompt to approval in hand, ms N N Nx - - " +
		"list pending approvals from a new bridge, ms N - - - -"
	if !strings.HasSuffix(shape, want) {
		t.Errorf("the table is\n%s\nand should have the shape\n%s", &out, want)
	}
}

func TestPatternThatPicksNothingListsTheRows(t *testing.T) {
	if _, err := pick("no such row"); err == nil || !strings.Contains(err.Error(), "300 sessions") {
		t.Errorf("got %v", err)
	}
}

func TestTheLongLogLoadsAndTakesATurn(t *testing.T) {
	const turns = 4
	ctx := t.Context()
	host := dshtest.New(t)
	b, err := newBench(ctx, host, nil, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	session, err := b.longLog(ctx, turns*piecesPerTurn)
	if err != nil {
		t.Fatal(err)
	}
	w, err := b.openWire(ctx)
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	if _, err := w.turn(ctx, session, shortTurn()); err != nil {
		t.Fatal(err)
	}
	if ends, err := host.Logged(ctx, session, "turn/end"); err != nil || len(ends) != turns+1 {
		t.Errorf("%d turns, %v", len(ends), err)
	}
}
