package elementwise

import (
	"unsafe"

	"outcore/chunk"
	"outcore/internal/exec/kernel/cpu"
	"outcore/internal/exec/kernel/maps"
	"outcore/internal/exec/strided"
)

// Kernel computes a strip of results from strips of its arguments.
type Kernel struct {
	Result chunk.DType
	arity  int
	run    maps.Func
	// takesConstants says that an argument which is all one value may be given as only maps.Repeats copies of it.
	takesConstants bool `fingerprint:"-"` // it depends on the processor
}

// Run computes as many results as dst holds. It may be one of the arguments.
func (k Kernel) Run(dst []byte, args [][]byte) { k.run(dst, args) }

// vectorised returns the vector kernel that k is the twin of, or k if there is none.
func (k Kernel) vectorised(level cpu.Level, name string, of chunk.DType) Kernel {
	if vector := maps.Vector(level, name, of, k.run); vector != nil {
		k.run, k.takesConstants = vector, true
	}
	return k
}

// domainError is what a kernel panics with for an argument that has no result.
type domainError struct{ error }

func unary[D, T any](loop func(d []D, a []T)) Kernel {
	return Kernel{Result: TypeOf[D](), arity: 1, run: func(dst []byte, args [][]byte) {
		loop(strided.As[D](dst), strided.As[T](args[0]))
	}}
}

func binary[D, A, B any](loop func(d []D, a []A, b []B)) Kernel {
	return Kernel{Result: TypeOf[D](), arity: 2, run: func(dst []byte, args [][]byte) {
		loop(strided.As[D](dst), strided.As[A](args[0]), strided.As[B](args[1]))
	}}
}

// Each returns the kernel of a function of one element.
func Each[D, T any](f func(T) D) Kernel {
	return unary(func(d []D, a []T) {
		for i := range d {
			d[i] = f(a[i])
		}
	})
}

// Pairwise returns the kernel of a function of two elements.
func Pairwise[D, A, B any](f func(A, B) D) Kernel {
	return binary(func(d []D, a []A, b []B) {
		for i := range d {
			d[i] = f(a[i], b[i])
		}
	})
}

func same[T any]() Kernel { return unary(func(d, a []T) { copy(d, a) }) }

func zeros[D, T any]() Kernel { return unary(func(d []D, _ []T) { clear(d) }) }

func swapped(k Kernel) Kernel {
	return Kernel{Result: k.Result, arity: 2, run: func(dst []byte, args [][]byte) {
		args[0], args[1] = args[1], args[0]
		k.run(dst, args)
	}}
}

// Where returns the kernel that picks its second argument where its first is true, and else its third.
func Where(d chunk.DType) Kernel { return whereAt(cpu.Best(), d) }

func whereAt(level cpu.Level, d chunk.DType) Kernel {
	word, _ := chunk.DTypeOf(chunk.Unsigned, d.Size())
	return Kernel{Result: d, arity: 3, run: map[int64]maps.Func{
		1: where[uint8], 2: where[uint16], 4: where[uint32], 8: where[uint64], 16: where[[2]uint64],
	}[d.Size()]}.vectorised(level, "where", word)
}

func where[T any](dst []byte, args [][]byte) {
	d, choices := strided.As[T](dst), [2][]T{strided.As[T](args[2]), strided.As[T](args[1])}
	for i, condition := range args[0] {
		d[i] = choices[min(condition, 1)][i]
	}
}

// TypeOf returns the element type that a Go type stands for. Any other type of 16 bytes travels as Complex128.
func TypeOf[T any]() chunk.DType {
	var value T
	kind := chunk.Complex
	switch any(value).(type) {
	case bool:
		kind = chunk.Boolean
	case int8, int16, int32, int64:
		kind = chunk.Signed
	case uint8, uint16, uint32, uint64:
		kind = chunk.Unsigned
	case float32, float64:
		kind = chunk.Float
	}
	d, _ := chunk.DTypeOf(kind, int64(unsafe.Sizeof(value)))
	return d
}
