package job

import (
	"errors"

	"outcore/internal/base/fault"
	"outcore/internal/lang"
)

// Fault is the cause of a job's failure, and the byte offset in its program at which that is.
type Fault struct {
	Cause string `json:"cause"`
	At    int    `json:"at"`
}

// Fail records why a job has failed.
func (r *Record) Fail(err error) {
	r.State, r.Error, r.Refused = Failed, err.Error(), fault.IsRefusal(err)
	if inProgram, ok := errors.AsType[*lang.Error](err); ok && inProgram.Program == r.Spec.Program && inProgram.Error() == r.Error {
		r.Fault = &Fault{inProgram.Err.Error(), inProgram.At}
	}
}

// Failure returns the error with which a job has failed.
func (r *Record) Failure() error {
	err := errors.New(r.Error)
	if f := r.Fault; f != nil && f.At >= 0 && f.At <= len(r.Spec.Program) {
		err = &lang.Error{Program: r.Spec.Program, At: f.At, Err: errors.New(f.Cause)}
	}
	if r.Refused {
		return fault.Refuse(err)
	}
	return err
}
