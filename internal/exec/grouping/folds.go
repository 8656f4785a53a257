package grouping

import (
	"math"

	"outcore/chunk"
	"outcore/internal/exec/strided"
)

// Kind is a way to fold the elements of a group.
type Kind string

// The kinds. They work in int64, uint64 or float64, and Product in complex128 too. Sum, Product, Or, Min and Max give
// that type, Mean and Variance give float64, and the others int64.
const (
	// Count has no elements: it counts the labels.
	Count   Kind = "count"
	Sum     Kind = "sum"
	Product Kind = "prod"
	// Or is the bitwise or of integers.
	Or Kind = "or"
	// Mean and Variance are NaN for an empty group.
	Mean     Kind = "mean"
	Variance Kind = "var"
	// Min and Max of an empty group are NaN, or the greatest and the least integer.
	Min Kind = "min"
	Max Kind = "max"
	// ArgMin and ArgMax count among the group's own elements, and are -1 if it has none to choose.
	ArgMin Kind = "argmin"
	ArgMax Kind = "argmax"
)

// Fold is a Kind and its options.
type Fold struct {
	Kind Kind
	// SkipNaN leaves NaNs out of Mean, Variance, Min, Max and their positions. Otherwise a NaN wins.
	SkipNaN bool
	// Correction is taken from the count that Variance divides by.
	Correction float64
}

// folder is the kernels of a fold for one type. An accumulator is a few words of eight bytes, and no smaller than a
// result.
type folder struct {
	wide, result chunk.DType
	identity     []byte
	// add folds each element into the accumulator at its slot.
	add func(acc []byte, slots []uint32, elements []byte)
	// merge folds in the accumulators of later elements.
	merge func(acc, later []byte)
	// finish overwrites the start of acc with the results. It is nil where the accumulators are the results.
	finish func(acc []byte)
}

func (f folder) bytes() int64 { return int64(len(f.identity)) }

func newFolder[A, T any](wide, result chunk.DType, identity A, add func([]A, []uint32, []T), merge func(acc, later A) A) folder {
	return folder{
		wide: wide, result: result, identity: strided.BytesOf([]A{identity}),
		add: func(acc []byte, slots []uint32, elements []byte) {
			add(strided.As[A](acc), slots, strided.As[T](elements))
		},
		merge: func(acc, later []byte) {
			into := strided.As[A](acc)
			for i, a := range strided.As[A](later) {
				into[i] = merge(into[i], a)
			}
		},
	}
}

func finishing[A, R any](f folder, result func(A) R) folder {
	f.finish = func(acc []byte) {
		results := strided.As[R](acc)
		for i, a := range strided.As[A](acc) {
			results[i] = result(a)
		}
	}
	return f
}

type (
	integer interface{ int64 | uint64 }
	ordered interface{ integer | float64 }
	number  interface{ ordered | complex128 }
)

// folder returns the kernels for elements of a type.
func (f Fold) folder(d chunk.DType) folder {
	switch {
	case f.Kind == Count: // it adds nothing through slots, and merges as a sum does
		return arithmeticFolder[int64](Sum, chunk.Int64)
	case f.Kind == Mean:
		return meanFolder(f.SkipNaN)
	case f.Kind == Variance:
		return varianceFolder(f.SkipNaN, f.Correction)
	case d.Kind() == chunk.Complex:
		return arithmeticFolder[complex128](f.Kind, chunk.Complex128)
	case d.Kind() == chunk.Unsigned:
		return integerFolder[uint64](f.Kind, chunk.Uint64, 0, math.MaxUint64)
	case d.Kind() != chunk.Float:
		return integerFolder[int64](f.Kind, chunk.Int64, math.MinInt64, math.MaxInt64)
	case f.Kind == Min || f.Kind == Max:
		return floatExtremeFolder(f.Kind == Max, f.SkipNaN)
	case f.Kind == ArgMin || f.Kind == ArgMax:
		return positionFolder[float64](chunk.Float64, f.Kind == ArgMax, f.SkipNaN)
	}
	return arithmeticFolder[float64](f.Kind, chunk.Float64)
}

func plus[T number](a, b T) T { return a + b }

func arithmeticFolder[T number](kind Kind, d chunk.DType) folder {
	if kind == Sum {
		return newFolder(d, d, 0, addSlots[T], plus[T])
	}
	return newFolder(d, d, 1, multiplySlots[T], func(a, b T) T { return a * b })
}

func addSlots[T number](acc []T, slots []uint32, xs []T) {
	for i, x := range xs[:len(slots)] {
		acc[slots[i]] += x
	}
}

func multiplySlots[T number](acc []T, slots []uint32, xs []T) {
	for i, x := range xs[:len(slots)] {
		acc[slots[i]] *= x
	}
}

func integerFolder[T integer](kind Kind, d chunk.DType, least, greatest T) folder {
	switch kind {
	case Or:
		return newFolder(d, d, 0, orSlots[T], func(a, b T) T { return a | b })
	case Min:
		return newFolder(d, d, greatest, minSlots[T], func(a, b T) T { return min(a, b) })
	case Max:
		return newFolder(d, d, least, maxSlots[T], func(a, b T) T { return max(a, b) })
	case ArgMin, ArgMax:
		return positionFolder[T](d, kind == ArgMax, false)
	}
	return arithmeticFolder[T](kind, d)
}

func orSlots[T integer](acc []T, slots []uint32, xs []T) {
	for i, x := range xs[:len(slots)] {
		acc[slots[i]] |= x
	}
}

func minSlots[T integer](acc []T, slots []uint32, xs []T) {
	for i, x := range xs[:len(slots)] {
		acc[slots[i]] = min(acc[slots[i]], x)
	}
}

func maxSlots[T integer](acc []T, slots []uint32, xs []T) {
	for i, x := range xs[:len(slots)] {
		acc[slots[i]] = max(acc[slots[i]], x)
	}
}

func isNaN[T ordered](x T) bool { return x != x } // only a NaN differs from itself

// beats reports whether x takes the place of the best element so far.
func beats[T ordered](x, best T, greatest, skipNaN bool) bool {
	switch {
	case isNaN(best):
		return skipNaN
	case isNaN(x):
		return !skipNaN
	case greatest:
		return x > best
	}
	return x < best
}

// unseen is the bits of the NaN that stands for no element. Any NaN that is met is kept with other bits.
const unseen = math.MaxUint64

func floatExtremeFolder(greatest, skipNaN bool) folder {
	add := func(acc []float64, slots []uint32, xs []float64) {
		for i, x := range xs[:len(slots)] {
			best := &acc[slots[i]]
			if math.Float64bits(*best) != unseen && !beats(x, *best, greatest, skipNaN) {
				continue
			}
			if *best = x; isNaN(x) {
				*best = math.NaN()
			}
		}
	}
	return newFolder(chunk.Float64, chunk.Float64, math.Float64frombits(unseen), add, func(a, b float64) float64 {
		if math.Float64bits(a) == unseen || math.Float64bits(b) != unseen && beats(b, a, greatest, skipNaN) {
			return b
		}
		return a
	})
}

// found is the best of count elements, and its position among them, or -1.
type found[T ordered] struct {
	count, position int64
	best            T
}

func positionFolder[T ordered](d chunk.DType, greatest, skipNaN bool) folder {
	add := func(acc []found[T], slots []uint32, xs []T) {
		for i, x := range xs[:len(slots)] {
			a := &acc[slots[i]]
			if skipped := skipNaN && isNaN(x); !skipped && (a.position < 0 || beats(x, a.best, greatest, skipNaN)) {
				a.position, a.best = a.count, x
			}
			a.count++
		}
	}
	f := newFolder(d, chunk.Int64, found[T]{position: -1}, add, func(a, b found[T]) found[T] {
		if b.position >= 0 && (a.position < 0 || beats(b.best, a.best, greatest, skipNaN)) {
			a.position, a.best = a.count+b.position, b.best
		}
		a.count += b.count
		return a
	})
	return finishing(f, func(a found[T]) int64 { return a.position })
}

type total struct {
	sum   float64
	count int64
}

func meanFolder(skipNaN bool) folder {
	add := func(acc []total, slots []uint32, xs []float64) {
		for i, x := range xs[:len(slots)] {
			if !isNaN(x) || !skipNaN {
				a := &acc[slots[i]]
				a.sum, a.count = a.sum+x, a.count+1
			}
		}
	}
	f := newFolder(chunk.Float64, chunk.Float64, total{}, add, func(a, b total) total { return total{a.sum + b.sum, a.count + b.count} })
	return finishing(f, func(a total) float64 { return a.sum / float64(a.count) })
}

// moments is a running mean, and the sum of squared distances from it. Welford's update and Chan's merge keep them in
// one pass without cancellation.
type moments struct{ count, mean, squares float64 }

func varianceFolder(skipNaN bool, correction float64) folder {
	add := func(acc []moments, slots []uint32, xs []float64) {
		for i, x := range xs[:len(slots)] {
			if !isNaN(x) || !skipNaN {
				a := &acc[slots[i]]
				distance := x - a.mean
				a.count++
				a.mean += distance / a.count
				a.squares += float64(distance * (x - a.mean))
			}
		}
	}
	f := newFolder(chunk.Float64, chunk.Float64, moments{}, add, func(a, b moments) moments {
		if a.count == 0 {
			return b
		} else if b.count == 0 {
			return a
		}
		distance, share := b.mean-a.mean, b.count/(a.count+b.count)
		return moments{a.count + b.count, a.mean + float64(distance*share), a.squares + b.squares + float64(distance*distance*a.count*share)}
	})
	return finishing(f, func(a moments) float64 {
		if a.count == 0 || skipNaN && a.count <= correction {
			return math.NaN()
		}
		return a.squares / max(a.count-correction, 0)
	})
}
