// Package fault classifies errors, so that one place can choose an errno, and
// lets an error carry its remedy.
package fault

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// Kind is what an error means to the person reading the mount.
type Kind uint8

const (
	// Damaged is the kind of every unclassified error, so that a failure can
	// never pass for a name that does not exist.
	Damaged Kind = iota
	// Unavailable is an outage, which may pass.
	Unavailable
	// NotFound is a definite "no such name".
	NotFound
	// Invalid is a name or setting that cannot be understood.
	Invalid
	// Denied is a refused credential or path.
	Denied
	// Unsupported is a feature that bergfs cannot read.
	Unsupported
	// TooLarge is a file past a limit that the user can raise or avoid.
	TooLarge
	// Stale is a file whose size was just corrected: look it up again.
	Stale
)

// ErrNoEntry is the plain miss, which needs no explanation and is not logged.
var ErrNoEntry error = NotFound.Errorf("no such file or directory")

// Error is a cause with a kind and, optionally, a remedy.
type Error struct {
	kind   Kind
	cause  error
	remedy string
}

// Errorf formats an error of this kind. The outermost kind in a chain wins.
func (k Kind) Errorf(format string, args ...any) *Error {
	return &Error{kind: k, cause: fmt.Errorf(format, args...)}
}

// WithRemedy says what the user can do about the error.
func (e *Error) WithRemedy(format string, args ...any) *Error {
	return &Error{kind: e.kind, cause: e.cause, remedy: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.cause.Error() }
func (e *Error) Unwrap() error { return e.cause }

// KindOf classifies a non-nil error.
func KindOf(err error) Kind {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.kind
	}
	return Damaged
}

// Is reports whether err is an error of the given kind.
func Is(err error, kind Kind) bool { return err != nil && KindOf(err) == kind }

// Remedy returns the outermost remedy in err's chain, or "".
func Remedy(err error) string {
	for {
		e, ok := errors.AsType[*Error](err)
		if !ok {
			return ""
		}
		if e.remedy != "" {
			return e.remedy
		}
		err = e.cause
	}
}

// Panic is a recovered panic.
type Panic struct {
	Value any
	Stack []byte
}

func (p *Panic) Error() string { return fmt.Sprintf("panic: %v", p.Value) }

// Recover, when deferred, turns a panic into an error. Every goroutine that
// touches a table's bytes defers it, so that a panic fails one request.
func Recover(err *error) {
	if value := recover(); value != nil {
		*err = &Panic{Value: value, Stack: debug.Stack()}
	}
}
