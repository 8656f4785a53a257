package expr

import "outcore/chunk"

func init() {
	declare[Take]("take", 2)
	declare[Count]("count", 1)
	declare[Expand]("expand", 2)
}

// Take is the elements of its first input at the indices, along an axis, that its second holds: int64 along one axis.
// A negative index counts from the end, and the job fails at one that is out of bounds.
type Take struct {
	Axis int `json:"axis"`
	// Spread, if not zero, is about how far apart neighbouring indices lie at most. It only guides the planner.
	Spread int64 `json:"spread,omitempty"`
}

func (t Take) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	x, indices := inputs[0], inputs[1]
	if err := checkAxes(x, t.Axis); err != nil {
		return 0, nil, err
	} else if indices.DType != chunk.Int64 || indices.Rank() != 1 {
		return invalid("take needs indices of int64 along one axis")
	} else if x.Shape[t.Axis] == 0 && indices.Shape[0] > 0 {
		return invalid("there is nothing to take from an empty axis")
	}
	return x.DType, x.Shape.With(t.Axis, indices.Shape[0]), nil
}

// Count is the sum of some counts, which are integers or booleans along one axis, as one int64. It is NegativeCount or
// CountOverflow if they have none.
type Count struct{}

// What Count gives for counts that cannot be expanded.
const (
	NegativeCount = -1
	CountOverflow = -2
)

func areCounts(x *Node) bool {
	return x.Rank() == 1 && x.DType.Kind() != chunk.Float && x.DType.Kind() != chunk.Complex
}

func (Count) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	if !areCounts(inputs[0]) {
		return invalid("counts must be integers or booleans along one axis")
	}
	return chunk.Int64, chunk.Shape{1}, nil
}

// Expand repeats each element of its first input, along an axis, by its own count in the second. With counts of bool it
// is a mask. Total must be their Count.
type Expand struct {
	Axis  int   `json:"axis"`
	Total int64 `json:"total"`
}

func (e Expand) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	x, counts := inputs[0], inputs[1]
	if err := checkAxes(x, e.Axis); err != nil {
		return 0, nil, err
	} else if !areCounts(counts) || counts.Shape[0] != x.Shape[e.Axis] {
		return invalid("expand needs an integer or a boolean for each of %d elements", x.Shape[e.Axis])
	}
	return x.DType, x.Shape.With(e.Axis, e.Total), nil
}
