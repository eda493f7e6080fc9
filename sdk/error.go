package sdk

import "errors"

// The codes with which a host function fails.
const (
	CodeNotFound    = "not_found"
	CodeDenied      = "denied" // no grant covers it
	CodeSyntax      = "syntax"
	CodeTooLarge    = "too_large"
	CodeIO          = "io"
	CodeUnsupported = "unsupported"
)

// An Error is a failure with a name. Host functions return one, and a hook may.
type Error struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Code + ": " + e.Message }

// NotFound reports whether err says that a file or a message does not exist.
func NotFound(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == CodeNotFound
}
