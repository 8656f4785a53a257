package neighbourhood

import (
	"errors"
	"math"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/elementwise"
	"outcore/internal/exec/kernel/cpu"
	"outcore/internal/exec/kernel/taps"
	"outcore/internal/exec/strided"
)

// pass computes a box of results at the start of a block, in the place of the elements that they come from.
type pass func(box chunk.Shape)

// runFunc computes some consecutive results.
type runFunc func(at, count int64)

// epsilon is the size up to which SciPy takes a weight, or the difference between two, to be zero.
const epsilon = 0x1p-52

var errEmptyFootprint = errors.New("the footprint of a filter is all false; it must select an element")

// compile returns the pass of a step over a block, given the elements of its kernel. It hands its results to round.
func (s Step) compile(t *exec.Task, kernel []byte, b block, round runFunc) (pass, error) {
	offsets := slices.Collect(Offsets(s.Kernel.Shape, flatStrides(b.shape)))
	var run runFunc
	switch s.Kernel.DType {
	case chunk.Float64:
		sum, first := wholeSum(s, strided.As[float64](kernel), offsets)
		run = summing(taps.Vector(cpu.Best(), sum), b.work, b.work[8*first:], b.work)
	case chunk.Int64:
		sum, first := wholeSum(s, strided.As[int64](kernel), offsets)
		run = summing(sum.Plain, b.work, b.work[8*first:], b.work)
	default:
		offsets = selected(kernel, offsets)
		rank, err := s.rankAmong(int64(len(offsets)), b.dtype)
		switch {
		case err != nil:
			return nil, err
		case len(offsets) == 0:
			return func(box chunk.Shape) { strided.Fill(b.array(b.dtype, box), s.identity()) }, nil
		case rank == 0:
			run = extreme(Min, b, offsets, b.work, false)
		case rank == len(offsets)-1:
			run = extreme(Max, b, offsets, b.work, false)
		default:
			return ranking(t, s.Kernel.Shape, b, offsets, rank), nil
		}
	}
	return func(box chunk.Shape) {
		for at, count := range b.runs(box) {
			run(at, count)
			round(at, count)
		}
	}, nil
}

// identity is the least or the greatest of no booleans, as in an erosion or a dilation by an empty structure.
func (s Step) identity() []byte {
	if s.Kind == Min {
		return []byte{1}
	}
	return []byte{0}
}

// selected keeps the offsets at which a footprint is true.
func selected(footprint []byte, offsets []int64) []int64 {
	kept := offsets[:0]
	for i, offset := range offsets {
		if footprint[i] != 0 {
			kept = append(kept, offset)
		}
	}
	return kept
}

// terms returns the taps of some weights, in their order.
func terms[T float64 | int64](s Step, weights []T, offsets []int64) (list []taps.Tap[T]) {
	for i, weight := range weights {
		if s.Kind != SparseDot || math.Abs(float64(weight)) > epsilon {
			list = append(list, taps.Tap[T]{A: offsets[i], Weight: weight})
		}
	}
	return list
}

// wholeSum returns the sum of a kernel's products and the offset of its first term. The terms are in the order in which
// SciPy adds them, because a result that is truncated to an integer may depend on its last bit.
func wholeSum[T float64 | int64](s Step, weights []T, offsets []int64) (_ *taps.Sum[T], first int64) {
	sum, all := &taps.Sum[T]{}, terms(s, weights, offsets)
	if len(all) == 0 {
		return sum, 0
	}
	if s.Kind == Mean {
		sum.Divisor = T(len(all))
	}
	lead, last := 0, len(all)-1
	if s.Kind == Dot && len(all) <= longestPart { // a longer one may be summed in parts, and so always goes in order
		lead, sum.Pairing = last, pairingOf(weights)
	}
	if sum.Pairing != taps.Single {
		lead = last / 2
		for i := range lead {
			all[i].B = all[last-i].A
		}
		all = all[:lead+1]
	}
	sum.First, first = all[lead].Weight, all[lead].A
	sum.Taps = slices.Delete(all, lead, lead+1)
	return sum, first
}

// pairingOf tells whether weights are symmetric or antisymmetric about their middle one. Weights so small that any two
// are within epsilon are not.
func pairingOf[T float64 | int64](weights []T) taps.Pairing {
	symmetric, antisymmetric := len(weights)%2 == 1, len(weights)%2 == 1
	for i := range len(weights) / 2 {
		a, b := weights[i], weights[len(weights)-1-i]
		tolerance := epsilon * min(math.Abs(float64(a)), 1)
		symmetric = symmetric && math.Abs(float64(a-b)) <= tolerance
		antisymmetric = antisymmetric && math.Abs(float64(a+b)) <= tolerance
	}
	switch {
	case symmetric:
		return taps.Added
	case antisymmetric:
		return taps.Subtracted
	}
	return taps.Single
}

// summing applies a sum to runs of some buffers.
func summing[T any](sum func(dst, first, src []T), dst, first, src []byte) runFunc {
	to, lead, from := strided.As[T](dst), strided.As[T](first), strided.As[T](src)
	return func(at, count int64) { sum(to[at:at+count], lead[at:], from[at:]) }
}

// comparer returns a function that writes the lesser or the greater of each pair of elements.
func comparer(kind Kind, d chunk.DType) func(dst, a, b []byte) {
	name := "minimum"
	if kind == Max {
		name = "maximum"
	}
	if d == chunk.Bool {
		d = chunk.Uint8
	}
	kernel, _ := elementwise.Find(name, d)
	args := make([][]byte, 2)
	return func(dst, a, b []byte) {
		args[0], args[1] = a, b
		kernel.Run(dst, args)
	}
}

// extreme writes to dst the least or the greatest of the block's elements at some offsets, and of its own if they count.
func extreme(kind Kind, b block, offsets []int64, dst []byte, counts bool) runFunc {
	compare, size := comparer(kind, b.dtype), b.dtype.Size()
	strip := make([]byte, min(runBytes, b.shape.Size()*size))
	return func(at, count int64) {
		shifted := func(offset int64) []byte { return b.work[(at+offset)*size:][:count*size] }
		results := dst[at*size:][:count*size]
		best, rest := shifted(offsets[0]), offsets[1:]
		if counts {
			best, rest = results, offsets
		}
		for _, offset := range rest {
			compare(strip[:count*size], best, shifted(offset))
			best = strip[:count*size]
		}
		copy(results, best)
	}
}

// accumulator gathers the results of a kernel from those of its parts.
type accumulator struct {
	Step
	results, elements block
	begun             bool // a footprint has selected an element
}

func newAccumulator(s Step, results, elements block) *accumulator {
	if results.dtype == chunk.Bool {
		strided.Fill(results.array(results.dtype, results.shape), s.identity())
	} else {
		clear(results.work)
	}
	return &accumulator{Step: s, results: results, elements: elements}
}

// add takes in a box of results of the part of the kernel at some place.
func (a *accumulator) add(part []byte, place chunk.Region, box chunk.Shape) {
	offsets := slices.Collect(Offsets(place.Shape(), flatStrides(a.elements.shape)))
	var divisor int64
	isLast := true
	for axis, s := range place {
		isLast = isLast && s.Last() == a.Kernel.Shape[axis]-1
	}
	if a.Kind == Mean && isLast {
		divisor = a.Kernel.Shape.Size()
	}
	var run runFunc
	switch dst, src := a.results.work, a.elements.work; a.Kernel.DType {
	case chunk.Float64:
		sum := &taps.Sum[float64]{First: 1, Taps: terms(a.Step, strided.As[float64](part), offsets), Divisor: float64(divisor)}
		run = summing(taps.Vector(cpu.Best(), sum), dst, dst, src)
	case chunk.Int64:
		sum := &taps.Sum[int64]{First: 1, Taps: terms(a.Step, strided.As[int64](part), offsets), Divisor: divisor}
		run = summing(sum.Plain, dst, dst, src)
	default:
		if offsets = selected(part, offsets); len(offsets) == 0 {
			return
		}
		run, a.begun = extreme(a.Kind, a.elements, offsets, dst, a.begun), true
	}
	for at, count := range a.elements.runs(box) {
		run(at, count)
	}
}

// check refuses a footprint that has turned out to select nothing.
func (a *accumulator) check() error {
	if a.Kernel.DType == chunk.Bool && !a.begun && a.results.dtype != chunk.Bool {
		return errEmptyFootprint
	}
	return nil
}
