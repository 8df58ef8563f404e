package toolchain

import (
	"testing"

	"dshbridge/dsh/dshtest/need"
)

func TestGoStartsWarm(t *testing.T) {
	need.Programs(t, "go")
	b := newBench(t, map[string]string{"go.mod": "module shop\ngo 1.22\n", "shop.go": "package shop\n\nimport _ \"unicode/utf8\"\n"})
	b.run(b.task("a"), "go build")
	if got := b.run(b.task("b"), "go build -v"); got != "shop" {
		t.Errorf("the second task compiled %q", got)
	}
}
