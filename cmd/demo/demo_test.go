package main

import (
	"strings"
	"testing"

	"dshbridge/dsh/dshtest"
)

func TestDemo(t *testing.T) {
	dshtest.Require(t)
	var out strings.Builder
	if err := run(t.Context(), &out); err != nil {
		t.Fatalf("%v\nafter:\n%s", err, &out)
	}
	for _, shown := range []string{"The model is scripted", "a cache hit of 9", "`echo 42 > ~/note.txt`", `"6 words"`, `"status":"passed"`, "the task's copy is back", "All 10 landed"} {
		if !strings.Contains(out.String(), shown) {
			t.Errorf("the demo does not show %s:\n%s", shown, &out)
		}
	}
}
