// Package calls is the vocabulary of the front end that takes a program one call at a time, in JSON, as the Python
// package sends it.
//
// An argument or a result is null, a boolean, a string, a number (a float if it has a point or an exponent), a list, or
// an object of one of these forms:
//
//	{"value": 7}                             an earlier result; in a result, with its "dtype" and "shape"
//	{"array": "AQI=", "dtype": "int8", "shape": [2]}
//	{"tuple": [1, 2]}                        in a result, with the items' "names" if they have any
//	{"slice": [null, null, -1]}
//	{"dict": [KEY, VALUE, ...]}
//	{"float": "nan"}
//	{"complex": ["1.5", "-inf"]}
//	{"dtype": "float32"}
//	{"ellipsis": true}
package calls

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"outcore/chunk"
	"outcore/internal/expr"
)

// Session builds a logical graph one call at a time. Each tensor that it returns has a number, by which later calls refer
// to it. It is not safe for concurrent use. Package ops implements it.
type Session interface {
	// Input returns the input of a name, as a result.
	Input(name string) (result any, err error)
	// Call returns the result of a call. Its error is a *Needs if that depends on data that only a job can compute, and
	// else has an Exception.
	Call(ctx context.Context, c Call) (result any, err error)
	// Learn gives the bits of a value that a call needed.
	Learn(number, bits int64) error
	// Node returns the node of a value.
	Node(number int64) (*expr.Node, error)
	// Release ends the use of a value's number. Its nodes stay until Collect.
	Release(number int64)
	// Collect frees the nodes that no value is computed from, and returns the names of the inputs that stay.
	Collect() (inputs map[string]bool)
	// Footprint returns about the memory that the session takes.
	Footprint() int64
	// Signatures describes every function, in the order of their names.
	Signatures() []Signature
}

// Call applies a function to some arguments.
type Call struct {
	// Function is the name of one, an operator such as "+" or "+=", "getitem" or "setitem".
	Function string `json:"function"`
	// Method says that the function is called as a method of its first argument.
	Method    bool            `json:"method,omitempty"`
	Arguments json.RawMessage `json:"arguments,omitempty"` // a list
	Keywords  json.RawMessage `json:"keywords,omitempty"`  // an object
}

// Tensor is a result that later calls can refer to, until it is released.
type Tensor struct {
	Value int64       `json:"value"`
	DType chunk.DType `json:"dtype"`
	Shape chunk.Shape `json:"shape"`
}

// Needs is the error of a call that depends on the data. Each of its facts has one element of eight bytes, and the call
// can be repeated once the session has learnt them.
type Needs struct{ Facts []Tensor }

func (n *Needs) Error() string {
	return fmt.Sprintf("the call needs %d numbers that depend on the data", len(n.Facts))
}

// Signature describes a function.
type Signature struct {
	Name       string
	Parameters []Parameter
	// Method says that it is a method of a tensor too.
	Method bool
	// Variadic says that its first parameter takes all the arguments that have no name.
	Variadic bool
}

// Parameter is a parameter of a function.
type Parameter struct {
	Names             []string
	Optional, Keyword bool
	// Rest says that in a call as a method it takes all remaining arguments, as in x.reshape(2, 3).
	Rest bool
}

// Exception is the name of the exception that NumPy raises for some kind of fault.
type Exception string

// The exceptions.
const (
	AxisError           Exception = "AxisError"
	FileNotFoundError   Exception = "FileNotFoundError"
	IndexError          Exception = "IndexError"
	LinAlgError         Exception = "LinAlgError"
	MemoryError         Exception = "MemoryError"
	NotImplementedError Exception = "NotImplementedError"
	OverflowError       Exception = "OverflowError"
	TypeError           Exception = "TypeError"
	ValueError          Exception = "ValueError"
	ZeroDivisionError   Exception = "ZeroDivisionError"
)

type raised struct {
	error
	exception Exception
}

// Exception names the kind in an answer of the HTTP API.
func (r raised) Exception() string { return string(r.exception) }

func (r raised) Unwrap() error { return r.error }

// Errorf returns an error of this kind, with a message as fmt.Errorf makes it.
func (e Exception) Errorf(format string, args ...any) error {
	return raised{fmt.Errorf(format, args...), e}
}

// ExceptionOf returns the kind of an error, which is ValueError unless it was given another.
func ExceptionOf(err error) Exception {
	var r raised
	if errors.As(err, &r) {
		return r.exception
	}
	return ValueError
}
