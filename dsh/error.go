package dsh

import (
	"encoding/json"
	"errors"
	"fmt"
)

// Codes of the failures that the bridge itself finds. DSH's own codes pass through unchanged.
const (
	CodeUnreachable = "unreachable"
	CodeLogin       = "login-required"
	CodeProtocol    = "unexpected-reply"
	CodeNotPending  = "not-pending"
	CodeInvalid     = "invalid-argument"
	// CodeUnsupported says that this DSH has no such call.
	CodeUnsupported = "unsupported-version"

	CodeNoTurn         = "no-turn"
	CodePromptNotFound = "prompt-not-found"
	CodePromptIDTaken  = "prompt-id-taken"
	CodeArchived       = "session-archived"
	CodeNoModel        = "model-unavailable"
	CodeNoKey          = "key-missing"
)

// ErrUnconfirmed is wrapped by the error of a decision that was sent, and may have taken effect.
var ErrUnconfirmed = errors.New("the decision was sent, but not confirmed")

// Error is a failure that says what happened and what to do.
type Error struct {
	Code    string
	Message string          // what happened
	Remedy  string          // what to do about it, if anything is known to help
	Details json.RawMessage // DSH's own
	Status  int             // the HTTP status, if DSH answered with a bare one
	// InDoubt says that the request may have been carried out although no answer came.
	InDoubt bool
}

func (e *Error) Error() string {
	if e.Remedy == "" {
		return e.Message
	}
	return e.Message + " " + e.Remedy
}

// WithRemedy sets the remedy, and returns the error.
func (e *Error) WithRemedy(format string, args ...any) *Error {
	e.Remedy = fmt.Sprintf(format, args...)
	return e
}

// Errorf makes an Error.
func Errorf(code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// CodeOf is the code of an Error, and empty for any other error.
func CodeOf(err error) string {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return ""
}

func inDoubt(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.InDoubt
}

// Unreachable is the failure of a DSH that is down or silent.
func Unreachable(url, reason string) *Error {
	return Errorf(CodeUnreachable, "DSH web not reachable at %s (%s).", url, reason).
		WithRemedy("Start it with `dsh web`, or set DSH_BASE_URL to where it runs.")
}

// IsUnknownSession reports whether DSH said, on either wire, that it has no such session.
func IsUnknownSession(err error) bool {
	code := CodeOf(err)
	return code == "session-not-found" || code == "session/not-found"
}

// IsUnsupported reports whether a request failed because this DSH has no such call.
func IsUnsupported(err error) bool { return CodeOf(err) == CodeUnsupported }

// IsMismatch reports whether this DSH lacks a call, or has it in a shape that the bridge does not
// know. A call that only adds detail is then done without.
func IsMismatch(err error) bool {
	switch CodeOf(err) {
	case CodeUnsupported, CodeProtocol, "gateway/arguments-invalid", "gateway/input-invalid", "gateway/signature-invalid":
		return true
	}
	return false
}

// unlessMismatch is for a call that only adds detail.
func unlessMismatch(err error) error {
	if IsMismatch(err) {
		return nil
	}
	return err
}
