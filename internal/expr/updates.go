package expr

import (
	"slices"

	"outcore/chunk"
)

func init() {
	declare[Overlay]("overlay", 2)
	declare[Scatter]("scatter", 3)
}

// Overlay is its first input with a region replaced by its second, which has as many axes. The region starts at Origin,
// and goes forward by Steps.
type Overlay struct {
	Origin []int64 `json:"origin"`
	Steps  []int64 `json:"steps"`
}

func (o Overlay) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	x, patch := inputs[0], inputs[1]
	if patch.DType != x.DType || patch.Rank() != x.Rank() || len(o.Origin) != x.Rank() || len(o.Steps) != x.Rank() || patch.Shape.Size() == 0 {
		return invalid("%v cannot be laid over %v", patch, x)
	}
	place := View{Origin: o.Origin}
	for axis, step := range o.Steps {
		place.Dims = append(place.Dims, Dim{patch.Shape[axis], axis, step})
	}
	if slices.ContainsFunc(o.Steps, func(step int64) bool { return step < 1 }) || !place.within(x.Shape) {
		return invalid("the overlay steps backward, or reaches outside the shape %v", x.Shape)
	}
	return x.DType, x.Shape, nil
}

// Scatter is its first input with the rows at some indices, along an axis, replaced by those of its third. The second
// holds the indices, as for Take. Of equal ones the last wins.
type Scatter struct {
	Axis int `json:"axis"`
}

func (s Scatter) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	d, rows, err := Take{Axis: s.Axis}.result(inputs)
	if err != nil {
		return 0, nil, err
	} else if values := inputs[2]; values.DType != d || !slices.Equal(values.Shape, rows) || rows.Size() == 0 {
		return invalid("scatter needs some rows of %v %v, and has %v", d, rows, values)
	}
	return d, inputs[0].Shape, nil
}
