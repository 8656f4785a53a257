// Package fourier computes discrete Fourier transforms of any length in time n log n, in memory that its caller owns.
//
// A transform works on several lanes at once, interleaved: element k of lane b is at k*lanes + b. The innermost loops
// then go over the lanes, with the same twiddle factors.
package fourier

import (
	"math"
	"math/cmplx"

	"outcore/internal/exec/kernel/cpu"
)

//go:generate go run ./gen passes_amd64.s

// Plan is the forward transform of one length.
type Plan struct {
	n       int
	radices []int
	roots   []complex128 // exp(-2 pi i k / n)
	level   cpu.Level

	// A length with a large prime factor is turned into a convolution, by Bluestein's method.
	padded        *Plan
	chirp, filter []complex128
}

// largestRadix is the largest prime whose butterflies cost less than a convolution does.
const largestRadix = 23

// factors returns the radices of a length, and false if it has a prime factor above the largest.
func factors(n int) (radices []int, smooth bool) {
	for ; n%4 == 0; n /= 4 {
		radices = append(radices, 4)
	}
	for p := 2; p <= largestRadix; p++ {
		for ; n%p == 0; n /= p {
			radices = append(radices, p)
		}
	}
	return radices, n == 1
}

// Span returns the elements that each lane takes in each of Forward's two buffers.
func Span(n int) int {
	if _, smooth := factors(n); smooth {
		return n
	}
	least := math.MaxInt // of the lengths that hold the convolution and have only small factors
	for _, span := range []int{1, 3, 5, 9, 15} {
		for span < 2*n-1 {
			span *= 2
		}
		least = min(least, span)
	}
	return least
}

// Tables returns the elements that a plan keeps.
func Tables(n int) int {
	if span := Span(n); span > n {
		return n + 2*span
	}
	return n
}

// New returns the plan of a length. It keeps tables, of Tables(n) elements, and overwrites Span(n) of scratch.
func New(n int, tables, scratch []complex128) *Plan {
	radices, smooth := factors(n)
	if smooth {
		Roots(tables[:n], n)
		return &Plan{n: n, radices: radices, roots: tables[:n], level: cpu.Best()}
	}
	span := Span(n)
	p := &Plan{n: n, padded: New(span, tables[n+span:], nil), chirp: tables[:n], filter: tables[n:][:span]}
	clear(p.filter)
	for k, square := 0, 0; k < n; k++ { // k*k modulo 2n
		p.chirp[k] = root(square, 2*n)
		weight := cmplx.Conj(p.chirp[k]) / complex(float64(span), 0)
		p.filter[k], p.filter[(span-k)%span] = weight, weight
		square = (square + 2*k + 1) % (2 * n)
	}
	copy(p.filter, p.padded.Forward(p.filter, scratch, 1)[:span])
	return p
}

// root returns exp(-2 pi i k / n), for k from 0 up to n. It is exact on the axes.
func root(k, n int) complex128 {
	quarter := (8*k + n) / (2 * n) // the nearest
	sin, cos := math.Sincos(math.Pi / 2 * float64(4*k-quarter*n) / float64(n))
	switch quarter % 4 {
	case 1:
		return complex(-sin, -cos)
	case 2:
		return complex(-cos, sin)
	case 3:
		return complex(sin, cos)
	}
	return complex(cos, -sin)
}

// Roots fills a table with exp(-2 pi i k / n). In a long one, most are the product of two that were computed directly.
func Roots(table []complex128, n int) {
	const direct = 4096
	for k := range table {
		if k < direct || k%direct == 0 {
			table[k] = root(k, n)
		} else {
			table[k] = table[k-k%direct] * table[k%direct]
		}
	}
}

// Forward transforms the lanes at the start of x, and returns the buffer, x or y, at whose start the result is. Each has
// room for Span(n) elements of each lane.
func (p *Plan) Forward(x, y []complex128, lanes int) []complex128 {
	if p.padded != nil {
		return p.convolve(x, y, lanes)
	}
	// Stockham's passes sort as they go. After each, there are radix times as many transforms, each that much shorter.
	length, count := p.n, 1
	for _, radix := range p.radices {
		length /= radix
		pass := pass{x: x, y: y, length: length, run: count * lanes, roots: p.roots, stride: count}
		pass.apply(radix, p.level)
		x, y, count = y, x, count*radix
	}
	return x
}

func (p *Plan) convolve(x, y []complex128, lanes int) []complex128 {
	weigh(x, p.chirp, lanes, false)
	clear(x[p.n*lanes : p.padded.n*lanes])
	if spectrum := p.padded.Forward(x, y, lanes); &spectrum[0] != &x[0] {
		x, y = y, x
	}
	weigh(x, p.filter, lanes, true) // the inverse transform is the forward one between two conjugations
	x = p.padded.Forward(x, y, lanes)
	for k, w := range p.chirp {
		row := x[k*lanes:][:lanes]
		for b, z := range row {
			row[b] = cmplx.Conj(z) * w
		}
	}
	return x
}

// weigh multiplies element k of each lane by weights[k], and then may conjugate it.
func weigh(x, weights []complex128, lanes int, conjugate bool) {
	for k, w := range weights {
		row := x[k*lanes:][:lanes]
		for b, z := range row {
			if row[b] = z * w; conjugate {
				row[b] = cmplx.Conj(row[b])
			}
		}
	}
}
