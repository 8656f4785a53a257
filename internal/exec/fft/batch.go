package fft

import (
	"math/cmplx"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/kernel/fourier"
	"outcore/internal/exec/strided"
)

// batch transforms a few lanes at a time. An inverse transform is the forward one between two conjugations.
//
// A real signal of even length is read as a complex one of half the length, whose real parts are its even elements and
// whose imaginary parts are its odd ones. The spectra of those two are then told apart by their symmetry, and combined.
type batch struct {
	Transform
	plan        *fourier.Plan
	roots       []complex128 // of the whole length, for a halved signal
	data, other []complex128 // the lanes, interleaved; and a buffer as large
	lanes       int
}

func newBatch(f Transform, arena *exec.Arena, lanes int64) *batch {
	take := func(n int) []complex128 { return strided.As[complex128](arena.Take(16 * int64(n))) }
	n := f.points()
	size := (fourier.Span(n) + 1) * int(lanes)
	b := &batch{Transform: f, data: take(size), other: take(size)}
	b.plan = fourier.New(n, take(fourier.Tables(n)), b.other)
	if f.halved() {
		b.roots = take(n + 1)
		fourier.Roots(b.roots, 2*n)
	}
	return b
}

// spare returns the buffer that does not hold the lanes. It has room for them in any type, and transform may read it.
func (b *batch) spare() []byte { return strided.BytesOf(b.other) }

// transform loads some lanes, which lie one after another, and transforms them.
func (b *batch) transform(d chunk.DType, elements []byte, lanes int) {
	b.lanes = lanes
	if d == chunk.Float32 || d == chunk.Complex64 {
		load[float32, complex64](b, elements)
	} else {
		load[float64, complex128](b, elements)
	}
	if result := b.plan.Forward(b.data, b.other, lanes); &result[0] != &b.data[0] {
		b.data, b.other = b.other, b.data
	}
}

// store writes the results, one lane after another.
func (b *batch) store(d chunk.DType, results []byte) {
	if d == chunk.Float32 || d == chunk.Complex64 {
		store[float32, complex64](b, results)
	} else {
		store[float64, complex128](b, results)
	}
}

type (
	float         interface{ float32 | float64 }
	complexNumber interface{ complex64 | complex128 }
)

func load[F float, C complexNumber](b *batch, elements []byte) {
	n, bins := b.points(), int(b.Length/2+1)
	for lane := range b.lanes {
		data := b.data[lane:]
		switch {
		case b.Real && b.Inverse:
			loadSpectrum(b, data, strided.As[C](elements)[lane*bins:][:bins])
		case b.Real && !b.halved():
			for k, x := range strided.As[F](elements)[lane*n:][:n] {
				data[k*b.lanes] = complex(float64(x), 0)
			}
		case b.Inverse:
			for k, z := range strided.As[C](elements)[lane*n:][:n] {
				data[k*b.lanes] = cmplx.Conj(complex128(z))
			}
		default:
			for k, z := range strided.As[C](elements)[lane*n:][:n] {
				data[k*b.lanes] = complex128(z)
			}
		}
	}
}

// loadSpectrum loads the conjugate of what has to be transformed to give the real signal of a spectrum. The imaginary
// parts of its first and its middle element are left out, as no real signal has them.
func loadSpectrum[C complexNumber](b *batch, data []complex128, spectrum []C) {
	n := b.points()
	first := real(complex128(spectrum[0]))
	if !b.halved() {
		data[0] = complex(first, 0)
		for k := 1; k < len(spectrum); k++ {
			data[k*b.lanes], data[(n-k)*b.lanes] = cmplx.Conj(complex128(spectrum[k])), complex128(spectrum[k])
		}
		return
	}
	middle := real(complex128(spectrum[n]))
	data[0] = complex(first+middle, middle-first)
	for k := 1; k < n; k++ {
		z, mirror := cmplx.Conj(complex128(spectrum[k])), complex128(spectrum[n-k])
		data[k*b.lanes] = z + mirror + turn((z-mirror)*b.roots[k])
	}
}

// turn multiplies by -i.
func turn(z complex128) complex128 { return complex(imag(z), -real(z)) }

func store[F float, C complexNumber](b *batch, results []byte) {
	n, imagScale := b.points(), b.Scale
	if b.Inverse {
		imagScale = -b.Scale
	} else if b.halved() {
		fourier.Untangle(b.data, b.roots, n, b.lanes, b.Scale)
	}
	for lane := range b.lanes {
		data := b.data[lane:]
		switch {
		case b.halved() && !b.Inverse:
			for k, spectrum := 0, strided.As[C](results)[lane*(n+1):][:n+1]; k <= n; k++ {
				spectrum[k] = C(data[k*b.lanes])
			}
		case b.Real && b.Inverse && !b.halved():
			for k, signal := 0, strided.As[F](results)[lane*n:][:n]; k < n; k++ {
				signal[k] = F(real(data[k*b.lanes]) * b.Scale)
			}
		default:
			count := n
			if b.Real && !b.Inverse {
				count, data[0] = n/2+1, complex(real(data[0]), 0)
			}
			for k, all := 0, strided.As[C](results)[lane*count:][:count]; k < count; k++ {
				all[k] = C(complex(real(data[k*b.lanes])*b.Scale, imag(data[k*b.lanes])*imagScale))
			}
		}
	}
}
