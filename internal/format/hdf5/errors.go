package hdf5

import "fmt"

// A structure is parsed field by field, many calls deep, and any field may be wrong. So the parsers panic with a failure,
// and each exported function turns that into its error.

type failure struct{ error }

func fail(err error) { panic(failure{err}) }

func check(err error) {
	if err != nil {
		fail(err)
	}
}

func damaged(what string, args ...any) {
	fail(fmt.Errorf("it is damaged: "+what, args...))
}

// unsupported refuses a feature by its name, which is in the plural.
func unsupported(what string, args ...any) {
	fail(fmt.Errorf(what+" are not supported", args...))
}

// catch is deferred to end a panic with an error. One that is no failure is still the file's doing, and must not end a worker.
func catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case failure:
		*err = cause.error
	default:
		*err = fmt.Errorf("it is malformed: %v", cause)
	}
}
