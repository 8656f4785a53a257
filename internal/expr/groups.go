package expr

import (
	"slices"

	"outcore/chunk"
)

func init() {
	declare[GroupCount]("group_count", 1)
	declare[GroupReduce]("group_reduce", 2)
	declare[GroupSort]("group_sort", 2)
}

// MaxGroups is the most groups that labels can name.
const MaxGroups = 1 << 40

// Groups is how a tensor is grouped by labels, which are integers or booleans with the shape of its axes from Axis on.
// A label that is negative, or not below Size, is in no group.
type Groups struct {
	Axis int   `json:"axis"`
	Size int64 `json:"size"`
}

// shape returns that of x with one axis of groups in the place of those that are labelled.
func (g Groups) shape(x, labels *Node) (chunk.Shape, bool) {
	end, kind := g.Axis+labels.Rank(), labels.DType.Kind()
	if kind == chunk.Float || kind == chunk.Complex || g.Size < 0 || g.Size > MaxGroups || labels.Rank() == 0 {
		return nil, false
	} else if g.Axis < 0 || g.Axis > x.Rank() || end > x.Rank() || !slices.Equal(x.Shape[g.Axis:end], labels.Shape) {
		return nil, false
	}
	return slices.Concat(x.Shape[:g.Axis], chunk.Shape{g.Size}, x.Shape[end:]), true
}

// GroupCount is the int64 number of its input's labels that name each of Size groups.
type GroupCount struct {
	Size int64 `json:"size"`
}

func (c GroupCount) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	shape, ok := Groups{Size: c.Size}.shape(inputs[0], inputs[0])
	if !ok {
		return invalid("%v cannot be counted in %d groups", inputs[0], c.Size)
	}
	return chunk.Int64, shape, nil
}

// GroupReduce folds each group of its first input, by the labels that are its second.
type GroupReduce struct {
	Groups
	// Fold is one of these:
	//  - sum, prod, min or max, in the widest type of the elements' family. Of no elements, min and max are NaN, or the
	//    greatest and the least integer.
	//  - mean or var, as float64, which are NaN of no elements.
	//  - argmin or argmax, as int64 among the group's own elements, or -1. The labels have one axis.
	// Complex numbers have only sum and prod.
	Fold string `json:"fold"`
	// SkipNaN leaves out the NaNs, in a fold other than sum and prod.
	SkipNaN bool `json:"skip_nan,omitempty"`
	// Correction is taken from the count that var divides by.
	Correction Float `json:"correction,omitempty"`
}

func (r GroupReduce) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	x, labels := inputs[0], inputs[1]
	shape, ok := r.shape(x, labels)
	isReal := x.DType.Kind() != chunk.Complex
	switch {
	case !ok:
	case (r.Fold == "sum" || r.Fold == "prod") && !r.SkipNaN, (r.Fold == "min" || r.Fold == "max") && isReal:
		return widest(x.DType), shape, nil
	case (r.Fold == "mean" || r.Fold == "var") && isReal:
		return chunk.Float64, shape, nil
	case (r.Fold == "argmin" || r.Fold == "argmax") && isReal && labels.Rank() == 1:
		return chunk.Int64, shape, nil
	}
	return invalid("%.40s cannot fold %v in %d groups, by %v from axis %d", r.Fold, x, r.Size, labels, r.Axis)
}

// GroupSort orders an axis of its first input by the labels that are its second, and each group by its elements, with
// NaN last. The elements that are in no group come after all others.
type GroupSort struct{ Groups }

func (s GroupSort) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	x, labels := inputs[0], inputs[1]
	if _, ok := s.shape(x, labels); !ok || labels.Rank() != 1 || x.DType.Kind() == chunk.Complex {
		return invalid("%v cannot be sorted in %d groups, by %v along axis %d", x, s.Size, labels, s.Axis)
	}
	return x.DType, x.Shape, nil
}
