package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"dshbridge/internal/textfile"
)

type callCmd struct {
	Tool      string `arg:"" help:"Such as dsh_sessions. Followed by --help, its arguments are shown."`
	Arguments string `arg:"" optional:"" name:"json" help:"Its arguments, as a JSON object; - reads them from standard input."`
}

func (c callCmd) Run(a *app) (err error) {
	if c.Arguments == "-" {
		if c.Arguments, err = readInput(a.ctx); err != nil {
			return err
		}
	}
	if !utf8.ValidString(c.Arguments) {
		return fmt.Errorf("the JSON argument %w", textfile.ErrEncoding)
	}
	var arguments json.RawMessage
	if strings.TrimSpace(c.Arguments) != "" {
		if err := json.Unmarshal([]byte(c.Arguments), &arguments); err != nil {
			return fmt.Errorf(`the arguments are not JSON (%w). Quote them as in '{"session_id":"…"}', or give - and pipe them in`, err)
		}
	}
	a.Toolsets = allToolsets()
	result, err := a.server("").Call(a.ctx, nil, c.Tool, arguments)
	if err != nil {
		return err
	}
	fmt.Fprintln(stdout, result.Text())
	var verdict struct{ OK bool }
	if err := json.Unmarshal([]byte(result.Text()), &verdict); err != nil || !verdict.OK {
		return errReported
	}
	return nil
}
