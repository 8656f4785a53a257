package expr

import "outcore/chunk"

func init() {
	declare[OrderKey]("order_key", 1)
	declare[SearchSorted]("searchsorted", 2)
	declare[IsIn]("isin", 2)
	declare[Bin]("bin", 2)
	declare[Interpolate]("interp", 3)
	declare[CountTrue]("count_true", 1)
	declare[Nonzero]("nonzero", 1)
	declare[Permutation]("permutation", 0)
}

// OrderKey maps floats to signed integers of their size, in the order of a sort. The two zeros have one key, and all
// NaNs the greatest.
type OrderKey struct{}

func (OrderKey) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	if inputs[0].DType.Kind() != chunk.Float {
		return invalid("only floats have order keys, and this is %v", inputs[0])
	}
	d, _ := chunk.DTypeOf(chunk.Signed, inputs[0].Size())
	return d, inputs[0].Shape, nil
}

// lookedUp is the result of looking up each element of a second input in a first, which has one axis.
func lookedUp(name string, inputs []*Node, element, answer chunk.DType) (chunk.DType, chunk.Shape, error) {
	if inputs[0].Rank() != 1 || inputs[0].DType != element || inputs[1].DType != element {
		return invalid("%s needs %v, in a table of one axis", name, element)
	}
	return answer, inputs[1].Shape, nil
}

// SearchSorted is, for each int64 of its second input, how many of its first are below that, or with Right, not above
// it. The first input is in order.
type SearchSorted struct {
	Right bool `json:"right,omitempty"`
}

func (SearchSorted) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	return lookedUp("searchsorted", inputs, chunk.Int64, chunk.Int64)
}

// IsIn is whether each int64 of its second input is among its first, all of which lie from Low to High.
type IsIn struct {
	Low  int64 `json:"low"`
	High int64 `json:"high"`
}

func (i IsIn) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	if i.Low > i.High {
		return invalid("isin needs a low that is not above its high")
	}
	return lookedUp("isin", inputs, chunk.Int64, chunk.Bool)
}

// Bin is the int32 bin of each float64 of its second input, or -1. The first input is the edges, which rise about
// evenly. A bin includes its lower edge, and the last its upper edge too.
type Bin struct{}

// MaxEvenBins is the most bins that Bin takes.
const MaxEvenBins = 1 << 14

func (Bin) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	if bins := inputs[0].Shape.Size() - 1; bins < 1 || bins > MaxEvenBins {
		return invalid("bin needs the edges of 1 to %d bins", MaxEvenBins)
	}
	return lookedUp("bin", inputs, chunk.Float64, chunk.Int32)
}

// Interpolate is, at each element of its third input, the line through some points. The first input is their rising
// places. The second is their values, and then the two results for what lies before and after them all. All are float64.
type Interpolate struct{}

func (Interpolate) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	places, values := inputs[0], inputs[1]
	if count := places.Shape.Size(); count == 0 || values.DType != chunk.Float64 || values.Rank() != 1 || values.Shape[0] != count+2 {
		return invalid("interp needs at least one place, and two more values of float64")
	}
	return lookedUp("interp", []*Node{places, inputs[2]}, chunk.Float64, chunk.Float64)
}

// CountTrue is the Count of a mask of one axis that has elements. It leaves behind what a Nonzero of that mask reads, so
// the mask is computed once for both.
type CountTrue struct{}

func (CountTrue) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	if mask := inputs[0]; mask.DType != chunk.Bool || mask.Rank() != 1 || mask.Shape[0] == 0 {
		return invalid("count_true needs some booleans along one axis")
	}
	return chunk.Int64, chunk.Shape{1}, nil
}

// Nonzero is the int64 positions at which a mask of one axis is true. Total must be its Count.
type Nonzero struct {
	Total int64 `json:"total"`
}

func (z Nonzero) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	if mask := inputs[0]; mask.DType != chunk.Bool || mask.Rank() != 1 || z.Total > mask.Shape[0] {
		return invalid("nonzero needs at least %d booleans along one axis", z.Total)
	}
	return chunk.Int64, chunk.Shape{z.Total}, nil
}

// Permutation is the int64 from 0 up to Count, in an order that depends only on Count and Seed.
type Permutation struct {
	Count int64  `json:"count"`
	Seed  uint64 `json:"seed"`
}

func (p Permutation) result([]*Node) (chunk.DType, chunk.Shape, error) {
	return chunk.Int64, chunk.Shape{p.Count}, nil
}
