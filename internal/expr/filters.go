package expr

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"outcore/chunk"
)

func init() {
	declare[Filter]("filter", anyNumber)
	declare[Zoom]("zoom", 1)
	declare[Label]("label", 2)
	declare[LabelCount]("label_count", 2)
}

// Filter takes its first input through some steps, each of which slides a kernel over it and keeps its shape. The other
// inputs are the steps' kernels, which have the rank of the first and share one type. With weights, of float64 or
// int64, each step computes in that type and its result is converted to DType. With footprints, of bool, the input is
// of DType already.
type Filter struct {
	Steps []FilterStep `json:"steps"`
	DType chunk.DType  `json:"dtype"`
}

// FilterKind is what a step makes of the elements under its kernel.
type FilterKind string

// The kinds of step. The first three take weights. A NaN under the footprint of any other is its result.
const (
	FilterDot        FilterKind = "dot"        // the sum of the products with the weights
	FilterSparseDot  FilterKind = "sparse_dot" // the same, without the weights that are at most 2^-52 in size
	FilterMean       FilterKind = "mean"       // a dot, divided by the number of weights
	FilterMin        FilterKind = "min"
	FilterMax        FilterKind = "max"
	FilterRank       FilterKind = "rank"       // the element of a Rank, which counts from the end if it is negative
	FilterPercentile FilterKind = "percentile" // the element whose rank is a Percentile of their number, rounded down
)

// TakesWeights reports whether the kind's kernel is weights, and not a footprint.
func (k FilterKind) TakesWeights() bool {
	return k == FilterDot || k == FilterSparseDot || k == FilterMean
}

// FilterStep is one step of a Filter.
type FilterStep struct {
	Kind FilterKind `json:"kind"`
	// Centre is the place in the kernel that lies over the result.
	Centre []int64 `json:"centre"`
	// Mode is what lies beyond the edges, as in Pad. For the mode constant that is Outside, in the type computed in.
	Mode       string  `json:"mode"`
	Outside    Float   `json:"outside,omitzero"`
	Rank       int64   `json:"rank,omitempty"`
	Percentile float64 `json:"percentile,omitempty"`
}

func (f Filter) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	x, kernels := inputs[0], inputs[1:]
	if len(kernels) == 0 || len(kernels) != len(f.Steps) {
		return invalid("a filter needs a step or more, and a kernel for each")
	}
	if x.Rank() == 0 || x.DType.Kind() == chunk.Complex || f.DType.Kind() == chunk.Complex {
		return invalid("cannot filter %v", x)
	}
	d := kernels[0].DType
	if d == chunk.Bool && (x.DType != f.DType || x.DType == chunk.Float16 || x.DType == chunk.BFloat16) {
		return invalid("a filter with footprints cannot make %v of %v", f.DType, x.DType)
	}
	padded := slices.Clone(x.Shape)
	for i, step := range f.Steps {
		if kernels[i].DType != d {
			return invalid("the kernels of a filter must have one type")
		} else if err := step.check(x.Rank(), kernels[i]); err != nil {
			return 0, nil, err
		}
		for axis, n := range kernels[i].Shape {
			if padded[axis] > math.MaxInt64/2-n {
				return invalid("the kernels of a filter are too long along axis %d", axis)
			}
			padded[axis] += n - 1
		}
	}
	return f.DType, x.Shape, padded.Check(chunk.Float64)
}

func (s FilterStep) check(rank int, kernel *Node) error {
	takesFootprint := slices.Contains([]FilterKind{FilterMin, FilterMax, FilterRank, FilterPercentile}, s.Kind)
	areWeights := kernel.DType == chunk.Float64 || kernel.DType == chunk.Int64
	switch {
	case !(s.Kind.TakesWeights() && areWeights) && !(takesFootprint && kernel.DType == chunk.Bool):
		return fmt.Errorf("there is no filter %.40q with a kernel of %v", s.Kind, kernel.DType)
	case !slices.Contains([]string{"constant", "edge", "reflect", "symmetric", "wrap"}, s.Mode):
		return fmt.Errorf("a filter has no mode %.40q", s.Mode)
	case kernel.Rank() != rank || len(s.Centre) != rank:
		return fmt.Errorf("a filter's kernel and its centre must have %d axes, as its input has", rank)
	case s.Percentile < 0 || s.Percentile > 100:
		return errors.New("a filter's percentile must be from 0 to 100")
	}
	for axis, at := range s.Centre {
		if at < 0 || at >= kernel.Shape[axis] {
			return fmt.Errorf("the centre %v is outside a kernel of shape %v", s.Centre, kernel.Shape)
		}
	}
	return nil
}

// Zoom resamples an image of float64 to a Shape. Its input is the image with one more element at each end of each axis.
type Zoom struct {
	Shape chunk.Shape `json:"shape"`
	// Linear interpolates between the nearest elements. Without it a result is the nearest.
	Linear bool `json:"linear,omitempty"`
	// Grid lines up the outer edges of the image and the result, and not the centres of their outer elements.
	Grid bool `json:"grid,omitempty"`
	// Reflect takes a point before the centre of the first element to its mirror image in the image's edge. In an image
	// that is padded with its own mirror image, that changes only the rounding.
	Reflect bool `json:"reflect,omitempty"`
	// Outside, if not nil, is the result at a point beyond the centre of an outer element.
	Outside *Float `json:"outside,omitempty"`
}

// MaxImageRank is the most axes that Zoom and Label take. The neighbours of an element multiply with each.
const MaxImageRank = 8

func (z Zoom) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	x := inputs[0]
	if x.DType != chunk.Float64 || x.Rank() == 0 || x.Rank() > MaxImageRank || len(z.Shape) != x.Rank() || slices.Min(x.Shape) < 3 {
		return invalid("cannot zoom %v to %v", x, z.Shape)
	}
	return chunk.Float64, z.Shape, nil
}

// Label numbers the connected components of a mask from 1, in the C order of their first elements, and is 0 elsewhere.
// The second input says which of an element's neighbours it is connected to: a mask with a length of 3 on each axis. The
// job fails if that is not symmetric. The type is int32, or int64 for a mask that may have too many components for that.
type Label struct{}

func (Label) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	x, structure := inputs[0], inputs[1]
	switch {
	case x.DType != chunk.Bool || x.Shape.Size() == 0 || x.Rank() == 0 || x.Rank() > MaxImageRank:
		return invalid("label needs a mask of 1 to %d axes that is not empty", MaxImageRank)
	case structure.DType != chunk.Bool || !slices.Equal(structure.Shape, slices.Repeat(chunk.Shape{3}, x.Rank())):
		return invalid("the structure must have a length of 3 along each of %d axes, and has shape %v", x.Rank(), structure.Shape)
	}
	return LabelType(x.Shape), x.Shape, nil
}

// LabelType returns the type of the labels of a mask.
func LabelType(shape chunk.Shape) chunk.DType {
	if shape.Size() >= math.MaxInt32-1 {
		return chunk.Int64
	}
	return chunk.Int32
}

// LabelCount is the number of components that Label finds, as an int64 of rank 0.
type LabelCount struct{}

func (LabelCount) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	_, _, err := Label{}.result(inputs)
	return chunk.Int64, chunk.Shape{}, err
}
