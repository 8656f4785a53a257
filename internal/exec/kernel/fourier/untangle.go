package fourier

import (
	"math/cmplx"

	"outcore/internal/exec/kernel/cpu"
)

// Untangle turns the transforms of lanes of n complex numbers, each of which is two neighbours of a real signal, into
// the n+1 elements of the signals' spectra, times scale. It works in place, and x has room for the added element.
// Roots has exp(-2 pi i k / 2n).
func Untangle(x, roots []complex128, n, lanes int, scale float64) {
	first, last := x[:lanes], x[n*lanes:][:lanes]
	for b, z := range first {
		first[b], last[b] = complex((real(z)+imag(z))*scale, 0), complex((real(z)-imag(z))*scale, 0)
	}
	if n > 1 {
		mirrors{low: x[lanes:], high: x[(n-1)*lanes:], roots: roots[1 : n/2+1], lanes: lanes, half: scale / 2}.untangle(cpu.Best())
	}
}

// mirrors are pairs of elements, k and n-k, that are made from the same terms. There is a pair for each root. The first
// pair's lanes start low and high, and each next pair is one element further in.
type mirrors struct {
	low, high, roots []complex128
	lanes            int
	half             float64
}

func (m mirrors) untangle(level cpu.Level) {
	if kernel := vectorUntangle(level); kernel != nil && m.lanes%vectorLength == 0 {
		kernel(&m)
		return
	}
	last := len(m.low) - len(m.high) // where high starts in low
	for k, w := range m.roots {
		low, high := m.low[k*m.lanes:][:m.lanes], m.low[last-k*m.lanes:][:m.lanes]
		for b, z := range low {
			mirror := cmplx.Conj(high[b])
			even, odd := z+mirror, turn((z-mirror)*w)
			low[b], high[b] = scaled(even+odd, m.half), scaled(cmplx.Conj(even)-cmplx.Conj(odd), m.half)
		}
	}
}
