package folds

import (
	"outcore/chunk"
	"outcore/internal/exec/kernel/cpu"
	"outcore/internal/exec/strided"
)

func isNaN[T number](x T) bool { return x != x } // only a NaN differs from itself

func add[T, A number](acc []A, xs []T) {
	acc = acc[:len(xs)]
	for i, x := range xs {
		if isNaN(x) { // of two NaNs the element's stays, whichever operand the compiler puts first
			acc[i] = 0
		}
		acc[i] += A(x)
	}
}

func addBools[A number](acc []A, xs []byte) {
	acc = acc[:len(xs)]
	for i, x := range xs {
		acc[i] += A(truth(x))
	}
}

// truth returns 1 for any byte but 0.
func truth(x byte) int64 { return (int64(x) + 255) >> 8 }

func addNumbers[T, A number](acc []A, xs []T) {
	acc = acc[:len(xs)]
	for i, x := range xs {
		if !isNaN(x) {
			acc[i] += A(x)
		}
	}
}

func countNumbers[T number](acc []int64, xs []T) {
	acc = acc[:len(xs)]
	for i, x := range xs {
		if !isNaN(x) {
			acc[i]++
		}
	}
}

func keepLeast[T number](acc, xs []T) {
	acc = acc[:len(xs)]
	for i, x := range xs {
		if x < acc[i] || isNaN(x) {
			acc[i] = x
		}
	}
}

func keepGreatest[T number](acc, xs []T) {
	acc = acc[:len(xs)]
	for i, x := range xs {
		if x > acc[i] || isNaN(x) {
			acc[i] = x
		}
	}
}

func keepLeastNumber[T number](acc, xs []T) {
	acc = acc[:len(xs)]
	for i, x := range xs {
		if x < acc[i] || isNaN(acc[i]) {
			acc[i] = x
		}
	}
}

func keepGreatestNumber[T number](acc, xs []T) {
	acc = acc[:len(xs)]
	for i, x := range xs {
		if x > acc[i] || isNaN(acc[i]) {
			acc[i] = x
		}
	}
}

// multiply goes strictly in order. Factors that are regrouped can overflow where their product does not.
func multiply[T, A number](accBytes, elements []byte, d Dims, _ int64) {
	acc, xs := strided.As[A](accBytes), strided.As[T](elements)
	group := int64(0)
	for ; d.Inner == 1 && group+4 <= d.Outer; group += 4 {
		multiplyFourRows(acc[group:], xs[group*d.Length:], d.Length)
	}
	for ; group < d.Outer; group++ {
		rows := xs[group*d.Length*d.Inner:][:d.Length*d.Inner]
		if d.Inner == 1 {
			product := acc[group]
			for _, x := range rows {
				product *= A(x)
			}
			acc[group] = product
			continue
		}
		for products := acc[group*d.Inner:][:d.Inner]; len(rows) > 0; rows = rows[d.Inner:] {
			for i, x := range rows[:len(products)] {
				products[i] *= A(x)
			}
		}
	}
}

// multiplyFourRows overlaps four chains of multiplications.
func multiplyFourRows[T, A number](acc []A, xs []T, length int64) {
	p, q, r, s := acc[0], acc[1], acc[2], acc[3]
	first, second, third, fourth := xs[:length], xs[length:][:length], xs[2*length:][:length], xs[3*length:][:length]
	for i, x := range first {
		p, q, r, s = p*A(x), q*A(second[i]), r*A(third[i]), s*A(fourth[i])
	}
	acc[0], acc[1], acc[2], acc[3] = p, q, r, s
}

func multiplyComplex(accBytes, elements []byte, d Dims, _ int64) {
	acc, xs := strided.As[complex128](accBytes), strided.As[complex128](elements)
	for row := range d.Outer * d.Length {
		products := acc[row/d.Length*d.Inner:][:d.Inner]
		for i, x := range xs[row*d.Inner:][:d.Inner] {
			products[i] *= x
		}
	}
}

// byteSum is a vector kernel that adds up a multiple of vectorBytes.
type byteSum func(src *byte, n int64) int64

// byteSummer returns the function that adds up elements of one byte.
func byteSummer(level cpu.Level, d chunk.DType) func(elements []byte) int64 {
	kernel := byteSums[d]
	return func(elements []byte) (total int64) {
		if whole := int64(len(elements)) &^ (vectorBytes - 1); level >= cpu.AVX2 && whole > 0 {
			total, elements = kernel(&elements[0], whole), elements[whole:]
		}
		switch d {
		case chunk.Bool:
			for _, x := range elements {
				total += truth(x)
			}
		case chunk.Int8:
			for _, x := range elements {
				total += int64(int8(x))
			}
		default:
			for _, x := range elements {
				total += int64(x)
			}
		}
		return total
	}
}
