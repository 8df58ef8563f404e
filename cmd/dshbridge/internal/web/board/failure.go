package board

import (
	"strings"

	"dshbridge/tools/remedy"
)

// A failure is an error as the page gets it. The page picks its advice and its buttons by the remedy.
type failure struct {
	Message string        `json:"message"`
	Remedy  remedy.Remedy `json:"remedy,omitempty"`
	Files   []string      `json:"files,omitempty"`
	Other   string        `json:"other,omitempty"`  // the task that is in the way
	Output  string        `json:"output,omitempty"` // the end of a check that failed
}

func failureOf(err error) *failure {
	cause := remedy.From(err)
	inWords := func(argument string) string { return strings.ReplaceAll(argument, "_", " ") }
	return &failure{Message: cause.Text(inWords), Remedy: cause.Remedy, Files: cause.Files, Other: cause.Other}
}
