package expr

import (
	"math"
	"slices"

	"outcore/chunk"
)

func init() {
	declare[Sort]("sort", 1)
	declare[TopK]("topk", 1)
	declare[Neighbours]("quantile_neighbours", 2)
}

// Sort orders an axis, with NaN last in both directions. It gives the elements, or their Positions, with ties in the
// order of their positions.
type Sort struct {
	Axis       int  `json:"axis"`
	Descending bool `json:"descending,omitempty"`
	Positions  bool `json:"positions,omitempty"`
}

func (s Sort) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	x := inputs[0]
	if x.DType.Kind() == chunk.Complex {
		return invalid("complex numbers have no order")
	} else if s.Positions {
		return chunk.Int64, x.Shape, checkAxes(x, s.Axis)
	}
	return x.DType, x.Shape, checkAxes(x, s.Axis)
}

// TopK is the first K of a stable Sort.
type TopK struct {
	Sort
	K int64 `json:"k"`
}

func (t TopK) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	d, shape, err := t.Sort.result(inputs)
	if err != nil {
		return 0, nil, err
	} else if t.K < 0 || t.K > shape[t.Axis] {
		return invalid("k is %d, and axis %d has %d elements", t.K, t.Axis, shape[t.Axis])
	}
	return d, shape.With(t.Axis, t.K), nil
}

// Neighbours is, along the last axis, the two elements around each of some quantiles of its first input. The second
// input is an int64 for each lane, with a last axis of length 1: how many of the lane's least elements count.
type Neighbours struct {
	Fractions []float64 `json:"fractions"`
	// Method is NumPy's. With "nearest" the first of a pair is the nearest element, and with "linear" the second is the
	// next even where the quantile falls on the first.
	Method string `json:"method"`
}

// MaxQuantiles is the most quantiles that a program may ask for at once. Neighbours takes one fraction more, which
// shows whether a lane has a NaN.
const MaxQuantiles = 1024

func (q Neighbours) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	x, counts, last := inputs[0], inputs[1], inputs[0].Rank()-1
	switch {
	case last < 0 || x.Shape[last] == 0 || x.DType.Kind() == chunk.Complex:
		return invalid("%v has no quantiles", x)
	case counts.DType != chunk.Int64 || !slices.Equal(counts.Shape, x.Shape.With(last, 1)):
		return invalid("quantiles need an int64 count for each lane")
	case len(q.Fractions) == 0 || len(q.Fractions) > MaxQuantiles+1 || slices.Min(q.Fractions) < 0 || slices.Max(q.Fractions) > 1:
		return invalid("quantiles need 1 to %d fractions from 0 to 1", MaxQuantiles+1)
	}
	return x.DType, x.Shape.With(last, 2*int64(len(q.Fractions))), nil
}

// Ranks returns the ranks of the pairs in a lane of which count elements count.
func (q Neighbours) Ranks(count int64) (ranks []int64) {
	last := float64(max(count, 1) - 1)
	for _, fraction := range q.Fractions {
		place := last * fraction
		below, above := math.Floor(place), math.Ceil(place)
		switch q.Method {
		case "nearest":
			below = math.RoundToEven(place)
		case "linear":
			above = min(below+1, last)
		}
		ranks = append(ranks, int64(below), int64(above))
	}
	return ranks
}
