// Package taps computes weighted sums of shifted copies of a line, which is the inner loop of a linear filter.
//
// Each product is rounded before it is added, and the terms are added in their order. A sum therefore has the same
// bits on every processor, and the bits that SciPy gives if the terms are in its order.
package taps

import "outcore/internal/exec/kernel/cpu"

//go:generate go run ./gen taps_amd64.s

// Pairing says what a tap's weight multiplies.
type Pairing int

// The pairings. The last two halve the products of a symmetric or an antisymmetric filter.
const (
	Single     Pairing = iota // the element at A
	Added                     // the element at A plus that at B
	Subtracted                // the element at A minus that at B
)

// Tap is one term. A and B count elements from the place of the result, and are not negative.
type Tap[T float64 | int64] struct {
	A, B   int64
	Weight T
}

// Sum is a filter. Its result at i is (first[i]*First + the terms of the taps) / Divisor.
type Sum[T float64 | int64] struct {
	First   T
	Taps    []Tap[T]
	Pairing Pairing
	Divisor T // or 0 for none
}

// Plain fills dst in Go. First and src may overlap dst if they do not start before it.
func (s *Sum[T]) Plain(dst, first, src []T) {
	var sums [64]T
	for at := 0; at < len(dst); at += len(sums) {
		acc := sums[:min(len(sums), len(dst)-at)]
		for i, x := range first[at:][:len(acc)] {
			acc[i] = x * s.First
		}
		for _, tap := range s.Taps {
			a, b := src[at+int(tap.A):][:len(acc)], src[at+int(tap.B):][:len(acc)]
			switch s.Pairing { // the conversions keep the compiler from fusing a product with its sum
			case Single:
				for i := range acc {
					acc[i] += T(a[i] * tap.Weight) //nolint:unconvert // it keeps the compiler from fusing
				}
			case Added:
				for i := range acc {
					acc[i] += T((a[i] + b[i]) * tap.Weight) //nolint:unconvert // it keeps the compiler from fusing
				}
			case Subtracted:
				for i := range acc {
					acc[i] += T((a[i] - b[i]) * tap.Weight) //nolint:unconvert // it keeps the compiler from fusing
				}
			}
		}
		if s.Divisor != 0 {
			for i := range acc {
				acc[i] /= s.Divisor
			}
		}
		copy(dst[at:], acc)
	}
}

// line is the argument of a kernel in assembly. Its count is a multiple of vectorLength, and it has a tap or more.
type line struct {
	dst, first, src *float64
	count           int64
	taps            *Tap[float64]
	tapCount        int64
	weight, divisor float64
}

const vectorLength = 8

// Vector returns what s.Plain does, with the instructions of a level.
func Vector(level cpu.Level, s *Sum[float64]) func(dst, first, src []float64) {
	kernel := assembly(level, s.Pairing)
	if kernel == nil || len(s.Taps) == 0 {
		return s.Plain
	}
	var reach int64
	for _, tap := range s.Taps {
		reach = max(reach, tap.A, tap.B)
	}
	l := &line{taps: &s.Taps[0], tapCount: int64(len(s.Taps)), weight: s.First, divisor: s.Divisor}
	return func(dst, first, src []float64) {
		whole := int64(len(dst)) &^ (vectorLength - 1)
		if whole > 0 {
			_, _ = first[whole-1], src[whole-1+reach] // the kernel checks no bounds
			l.dst, l.first, l.src, l.count = &dst[0], &first[0], &src[0], whole
			kernel(l)
		}
		s.Plain(dst[whole:], first[whole:], src[whole:])
	}
}
