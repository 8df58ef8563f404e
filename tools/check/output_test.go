package check

import (
	"strings"
	"testing"
)

func TestOutputIsPlainAndBounded(t *testing.T) {
	for output, want := range map[string]string{
		"\x1b[1;31mred\x1b[0m\x1b(B\x1b[2K\x1b[?25l\tx\n":        "red\tx\n",
		"\x1b]8;;http://a\x1b\\link\x1b]8;;\x1b\\\x1b]0;title\a": "link",
		"10%\r50%\rdone\r\nnext\x00\a\x1b":                       "done\nnext",
		"\x1b]never closed\nkept":                                "\nkept",
		strings.Repeat("é", maxOutput) + "x":                     strings.Repeat("é", maxOutput/2-1) + "x",
	} {
		if got := plainTail(output); got != want {
			t.Errorf("%.40q gave %.40q, want %.40q", output, got, want)
		}
	}
}
