package lookup

import (
	"math"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/elementwise"
	"outcore/internal/exec/exchange"
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/strided"
	"outcore/internal/exec/view"
)

// Interpolate returns, at each element of x, the line through some points. All are float64. The places rise, and the
// values have two more after them: the results before the first place and after the last.
func Interpolate(b *exec.Builder, name string, places, values, x *exec.Node) (*exec.Node, error) {
	count := places.Shape[0]
	if Fits(b.Budget, 8*(3*count+2)) {
		keys := elementwise.Apply(b, "", elementwise.Each(func(place float64) float64 { return math.Float64frombits(uint64(keyOf(place))) }), places)
		return held(b, name, chunk.Float64, view.Concat(b, []*exec.Node{keys, places, values}, 0), x, interpolate), nil
	}

	// Each element finds the points on either side of it by a search and two gathers, all through exchanges.
	flat, key := view.Flatten(b, x), elementwise.Each(keyOf)
	ranks, err := Search(b, name, kernel.NotAbove, elementwise.Apply(b, "", key, places), elementwise.Apply(b, "", key, flat))
	if err != nil {
		return nil, err
	}
	ranks = b.Spill(ranks)
	before, after := view.Slice(b, values, 0, count, 1, 1), view.Slice(b, values, 0, count+1, 1, 1)
	join := elementwise.Pairwise(func(place, value float64) point { return point{place, value} })
	end := func(value *exec.Node) *exec.Node {
		return elementwise.Apply(b, "", elementwise.Each(func(value float64) point { return point{math.NaN(), value} }), value)
	}
	points := view.Concat(b, []*exec.Node{
		end(before), elementwise.Apply(b, "", join, places, view.Slice(b, values, 0, 0, 1, count)), end(after),
	}, 0)
	var sides []*exec.Node
	for side := range int64(2) {
		table := view.Slice(b, points, 0, side, 1, count+1)
		if g, possible := exchange.PlanGather(b.Budget, table, 0, ranks.Shape[0]); possible {
			sides = append(sides, g.Take(b, table, ranks))
		} else {
			sides = append(sides, view.Take(b, table, 0, ranks, view.Indices{}))
		}
	}
	line := elementwise.Custom(chunk.Float64, 3, func(dst []byte, args [][]byte) {
		ys, xs, lefts, rights := strided.As[float64](dst), strided.As[float64](args[0]), strided.As[point](args[1]), strided.As[point](args[2])
		for i := range ys {
			ys[i] = between(xs[i], lefts[i], rights[i])
		}
	})
	return view.Reshape(b, elementwise.Apply(b, name, line, flat, sides[0], sides[1]), x.Shape), nil
}

// point is a value at a place. The two that stand for all before and all after the others have NaN for a place.
type point struct{ place, value float64 }

// keyOf returns an integer that is ordered as a float is, with NaN last.
func keyOf(x float64) int64 {
	if math.IsNaN(x) {
		return math.MaxInt64
	}
	bits := int64(math.Float64bits(x))
	return (bits&math.MaxInt64 ^ bits>>63) - bits>>63
}

// between returns the value at x of the line through two points, with NumPy's choices where that is not finite.
func between(x float64, left, right point) float64 {
	slope := (right.value - left.value) / (right.place - left.place)
	y := float64(slope*(x-left.place)) + left.value
	switch {
	case x == left.place:
		return left.value
	case !math.IsNaN(y):
		return y
	case math.IsNaN(x):
		return x
	case math.IsNaN(left.place):
		return left.value
	case math.IsNaN(right.place):
		return right.value
	}
	if y = float64(slope*(x-right.place)) + right.value; math.IsNaN(y) && left.value == right.value {
		return left.value
	}
	return y
}

// interpolate is the answers from a table of the places' keys, the places, and the values.
func interpolate(answers, elements, table []byte) {
	count := len(table) / 8 / 3
	keys, places, values := strided.As[int64](table)[:count], strided.As[float64](table)[count:], strided.As[float64](table)[2*count:]
	var sought, ranks [256]int64
	for xs, ys := strided.As[float64](elements), strided.As[float64](answers); len(xs) > 0; {
		some := xs[:min(len(xs), len(sought))]
		for i, x := range some {
			sought[i] = keyOf(x)
		}
		kernel.NotAbove.Ranks(ranks[:], sought[:len(some)], keys)
		for i, x := range some {
			left, right, rank := point{math.NaN(), values[count]}, point{math.NaN(), values[count+1]}, int(ranks[i])
			if rank > 0 {
				left = point{places[rank-1], values[rank-1]}
			}
			if rank < count {
				right = point{places[rank], values[rank]}
			}
			ys[i] = between(x, left, right)
		}
		xs, ys = xs[len(some):], ys[len(some):]
	}
}
