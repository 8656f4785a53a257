// Package fault tells a refusal, which is the request's fault, from a failure while running.
package fault

import (
	"errors"
	"fmt"
)

type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// Refuse marks err as a refusal. It keeps nil.
func Refuse(err error) error {
	if err == nil {
		return nil
	}
	return refusal{err}
}

// Refusef returns a refusal with a message as fmt.Errorf makes it.
func Refusef(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

// IsRefusal reports whether err is or wraps a refusal.
func IsRefusal(err error) bool { return errors.As(err, new(refusal)) }

// Contain is deferred to turn a panic into an error, so that a fault in one task or command is a message and does
// not end the process.
func Contain(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("internal error: %v", cause)
	}
}
