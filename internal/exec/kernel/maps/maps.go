// Package maps holds the vector kernels of elementwise functions and casts, and the Go twins of the elementary
// functions. A kernel gives its twin's bits at every level of the package cpu, wherever in a strip an element falls.
package maps

import (
	"sync"
	"unsafe"

	"outcore/chunk"
	"outcore/internal/exec/kernel/cpu"
)

//go:generate go run ./gen .

// Func computes as many results as dst holds.
type Func func(dst []byte, args [][]byte)

// Repeats is the length of a constant. A vector kernel takes an argument that has fewer elements than its result for
// this many copies of one value.
const Repeats = 256

const (
	maxArgs       = 4
	maxBlockBytes = 256
	// handover is how many elements a twin computes when a routine leaves a block to it.
	handover = 64
)

// vector is the routines of a function for one type.
type vector struct {
	name string
	of   chunk.DType
	layout
	avx2, avx512 routine
}

// layout is the sizes of a function's elements. Arguments that it does not have are of size 0.
type layout struct {
	result int
	args   [maxArgs]int
}

// routine computes a whole number of blocks. It stops at one that has a rare value, such as a huge angle, and returns
// how many elements are left. Each argument whose bit is set in constants is one block, which it reads repeatedly.
type routine struct {
	run   func(dst, a, b, c, d unsafe.Pointer, n int, constants uint) (left int)
	block int
}

// kernel is a routine with what it takes to compute any strip.
type kernel struct {
	layout
	routine
	twin Func
}

type signature struct {
	name string
	of   chunk.DType
}

// places returns where each kernel is in vectors.
var places = sync.OnceValue(func() map[signature]int {
	all := make(map[signature]int, len(vectors))
	for i, v := range vectors {
		all[signature{v.name, v.of}] = i
	}
	return all
})

func find(level cpu.Level, name string, of chunk.DType, twin Func) *kernel {
	i, found := places()[signature{name, of}]
	switch {
	case !found || level == cpu.Go:
		return nil
	case level == cpu.AVX2:
		return &kernel{vectors[i].layout, vectors[i].avx2, twin}
	}
	return &kernel{vectors[i].layout, vectors[i].avx512, twin}
}

// Vector returns the vector kernel of a function that NumPy has by that name, or nil if the level has none for the type.
// The twin computes the same in Go, and is called for rare values. The type of "where" is an unsigned integer.
func Vector(level cpu.Level, name string, of chunk.DType, twin Func) Func {
	k := find(level, name, of, twin)
	if k == nil {
		return nil
	}
	general := func(dst []byte, args [][]byte) {
		var all [maxArgs][]byte
		copy(all[:], args)
		k.compute(dst, &all)
	}
	if byConstant := find(level, name+"_by_constant", of, nil); byConstant != nil {
		return dividing(byConstant, of, general)
	}
	return general
}

// Cast returns the vector kernel that converts all of src, or nil if the level has none for the types.
func Cast(level cpu.Level, to, from chunk.DType, twin func(dst, src []byte)) func(dst, src []byte) {
	k := find(level, "to_"+to.String(), from, func(dst []byte, args [][]byte) { twin(dst, args[0]) })
	if k == nil {
		return nil
	}
	return func(dst, src []byte) { k.compute(dst[:len(src)/k.args[0]*k.result], &[maxArgs][]byte{src}) }
}

// scratch is room that would be allocated on each call if it were on the stack, as it is passed to a function value.
type scratch struct {
	blocks [1 + maxArgs][maxBlockBytes]byte
	args   [maxArgs][]byte
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// compute runs the routine over dst. It advances args past what it has read.
func (k *kernel) compute(dst []byte, args *[maxArgs][]byte) {
	n := len(dst) / k.result
	var constants uint
	for i, size := range k.args {
		if len(args[i]) < n*size {
			_ = args[i][k.block*size-1] // the routines check no bounds
			constants |= 1 << i
		}
	}
	advance := func(count int) {
		n, dst = n-count, dst[count*k.result:]
		for i, size := range k.args {
			if constants>>i&1 == 0 {
				args[i] = args[i][count*size:]
			}
		}
	}
	for n >= k.block {
		whole := n &^ (k.block - 1)
		left := k.run(start(dst), start(args[0]), start(args[1]), start(args[2]), start(args[3]), whole, constants)
		if left == 0 && whole == n {
			return
		}
		if advance(whole - left); left > 0 {
			count := min(n, handover)
			k.runTwin(dst, args, count)
			advance(count)
		}
	}
	if n > 0 {
		k.runTail(dst, args, n)
	}
}

func start(elements []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(elements)) }

func (k *kernel) runTwin(dst []byte, args *[maxArgs][]byte, n int) {
	s := scratches.Get().(*scratch)
	for i, size := range k.args {
		s.args[i] = args[i][:n*size]
	}
	k.twin(dst[:n*k.result], s.args[:])
	clear(s.args[:])
	scratches.Put(s)
}

// runTail pads the last elements to a block, so that they go through the same instructions as the rest.
func (k *kernel) runTail(dst []byte, args *[maxArgs][]byte, n int) {
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	var padded [maxArgs]unsafe.Pointer
	for i, size := range k.args {
		block := s.blocks[i][:k.block*size]
		clear(block[copy(block, args[i][:n*size]):])
		padded[i] = start(block)
	}
	results := s.blocks[maxArgs][:]
	if k.run(start(results), padded[0], padded[1], padded[2], padded[3], k.block, 0) > 0 {
		k.runTwin(dst, args, n)
		return
	}
	copy(dst[:n*k.result], results)
}
