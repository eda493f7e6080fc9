package sdk

import (
	"errors"

	"github.com/harness/harness/internal/abi"
)

// The codes with which a host function fails.
const (
	CodeNotFound    = "not_found"
	CodeDenied      = "denied" // no grant covers it
	CodeSyntax      = "syntax"
	CodeTooLarge    = "too_large"
	CodeIO          = "io"
	CodeUnsupported = "unsupported"
)

// An Error is a failure with a name. Host functions return an *Error, and a hook may:
//
//	&sdk.Error{Code: "bad_catalog", Message: "it has no servers"}
type Error = abi.Error

// NotFound reports whether err says that a file or a message does not exist.
func NotFound(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == CodeNotFound
}
