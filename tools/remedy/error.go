package remedy

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"dshbridge/dsh"
	"dshbridge/dsh/companion"
)

// The codes of failures about tasks, beside those of package dsh.
const (
	CodeFailed        = "failed"
	CodeNoTask        = "no-task"
	CodeNotTracked    = "not-tracked"
	CodeClosed        = "closed"
	CodeBusy          = "busy"
	CodeConflict      = "conflict"
	CodeNotPassed     = "check-not-passed"
	CodeCheckoutMoved = "checkout-moved"
	CodeNotExpected   = "not-expected"
	CodeParent        = "parent-not-landed"
	CodeNoSupervisor  = "no-supervisor"
)

// An Error is a failure with its way out. It can be stored, so one process can report another's.
type Error struct {
	Code    string   `json:"code"`
	Remedy  Remedy   `json:"remedy,omitempty"`
	Message string   `json:"message"`
	Files   []string `json:"files,omitempty"`  // that conflict, or that moved
	Folder  string   `json:"folder,omitempty"` // where the task's own files can be read
	Other   string   `json:"other,omitempty"`  // the session of another task that is in the way

	format string
	values []any
}

// New makes an Error. In format, {name} stands for the argument of that name.
func New(code string, remedy Remedy, format string, values ...any) *Error {
	e := &Error{Code: code, Remedy: remedy, format: format, values: values}
	e.Message = e.Text(func(argument string) string { return argument })
	return e
}

// Invalid is the refusal of a request, whose text says what to change in it.
func Invalid(format string, values ...any) *Error {
	return New(dsh.CodeInvalid, "", format, values...)
}

func (e *Error) Error() string { return e.Message }

// Text is the message, with each argument named as its reader knows it.
func (e *Error) Text(spell func(argument string) string) string {
	if e.format == "" {
		return e.Message
	}
	parts := strings.Split(e.format, "{")
	for i := 1; i < len(parts); i++ {
		argument, rest, _ := strings.Cut(parts[i], "}")
		parts[i] = spell(argument) + rest
	}
	return fmt.Sprintf(strings.Join(parts, ""), e.values...)
}

// From gives any error the form of an Error.
func From(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	code := dsh.CodeOf(err)
	if e, ok := errors.AsType[*companion.Error](err); ok {
		code = e.Code
	}
	return &Error{Code: cmp.Or(code, CodeFailed), Remedy: Of(err), Message: err.Error()}
}
